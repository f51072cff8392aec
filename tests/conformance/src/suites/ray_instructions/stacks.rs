//! Walks over a stack of eight entries. Each lane adds its own offset to the nodes, so a shared entry shows.

use wavesmith_isa::{Feature, Target};

use super::{LANES, NONE};
use crate::suites::lane_kernels::{Kernel, kernel_text};

const DONE: u32 = 0xffff_fffe;
const SKIP_FIRST_FOUR: u32 = 0xffff_fffd;
const SKIP_ALL: u32 = 0xffff_fff9;
/// As the last node: the leaf's range goes on with the next pair, goes on in the next node, or ends.
const NEXT_PAIR: u32 = 0xffff_fff8;
const NEXT_NODE: u32 = 0xffff_fff9;
const RANGE_END: u32 = 0xffff_fffb;
const RANGES: u16 = 1 << 9;
/// The flags of RDNA 4's word.
const HAS_OUTER: u32 = 1;
const HAS_LOST: u32 = 2;
const HAS_LEFT: u32 = 4;

/// The last node, the first of the nodes to push, and those that are popped. On RDNA 4 then the flags of the word.
type Step = (u32, &'static [u32], &'static [u32], u32);

const COUNTED: &[Step] = &[
    (NONE, &[0x15, 0x25, 0x35], &[0x15], 0),
    (DONE, &[1, 2, 3, 4], &[0x25], 0),
    (0x55, &[0x45, 0x55, 0x65, 0x75], &[0x65], 0),
    (NONE, &[], &[0x75], 0),
    (NONE, &[], &[0x35], 0),
    (NONE, &[], &[DONE], 0),
    // Nine entries, of which the first is lost.
    (NONE, &[0x10, 0x11, 0x12, 0x13], &[0x10], 0),
    (NONE, &[0x20, 0x21, 0x22, 0x23], &[0x20], 0),
    (NONE, &[0x30, 0x31, 0x32, 0x33], &[0x30], 0),
    (NONE, &[], &[0x31], 0),
    (NONE, &[], &[0x32], 0),
    (NONE, &[], &[0x33], 0),
    (NONE, &[], &[0x21], 0),
    (NONE, &[], &[0x22], 0),
    (NONE, &[], &[0x23], 0),
    (NONE, &[], &[0x11], 0),
    (NONE, &[], &[0x12], 0),
    (NONE, &[], &[NONE], 0),
    (NONE, &[], &[DONE], 0),
];

const INSTANCES: &[Step] = &[
    (NONE, &[0x16, 0x25], &[0x16], HAS_OUTER),
    (NONE, &[0x35, 0x45], &[0x35], HAS_OUTER),
    (NONE, &[1, 2, 3, SKIP_FIRST_FOUR], &[0x45], HAS_OUTER),
    (NONE, &[], &[0x25], HAS_LEFT),
    (0x65, &[0x55, 0x65, 0x75], &[0x75], 0),
    (0x95, &[0x55, 0x65], &[DONE], 0),
];

const OVERFLOW: &[Step] = &[
    (NONE, &[0x15, 0x25, 0x35, 0x45, 0x55, 0x65, 0x75, 0x85], &[0x15], 0),
    (NONE, &[1, 2, 3, 4, 5, 6, SKIP_ALL, 0x95], &[0x95], 0),
    (NONE, &[0xa5, 0xb5], &[0xa5], HAS_LOST),
    (NONE, &[], &[0xb5], HAS_LOST),
    (NONE, &[], &[0x25], HAS_LOST),
    (NONE, &[], &[0x35], HAS_LOST),
    (NONE, &[], &[0x45], HAS_LOST),
    (NONE, &[], &[0x55], HAS_LOST),
    (NONE, &[], &[0x65], HAS_LOST),
    (NONE, &[], &[0x75], HAS_LOST),
    (NONE, &[], &[NONE], HAS_LOST),
];

const LEAF_RANGES: &[Step] = &[
    (0x10, &[0x10, 0x20, 0x35], &[0x35], 0),
    (NEXT_PAIR, &[1, 2, 3, 4, 5, 6, 7, 0x42], &[0x43], 0),
    (NEXT_PAIR, &[1, 2, 3, 4, 5, 6, 7, 0x43], &[0x48], 0),
    (NEXT_NODE, &[1, 2, 3, 4, 5, 6, 7, 0x48], &[0x50], 0),
    (RANGE_END, &[1, 2, 3, 4, 5, 6, 7, 0x50], &[DONE], 0),
];

const TWO_AT_ONCE: &[Step] = &[
    (NONE, &[0x15, 0x25, 0x31, 0x45, 0x56, 0x65], &[0x25, 0x15], 0),
    (NONE, &[], &[0x30, 0x31], 0),
    (NONE, &[], &[0x45, NONE], 0),
    (NONE, &[], &[0x56, NONE], HAS_OUTER),
    (NONE, &[], &[0x65, NONE], HAS_LEFT),
    (NONE, &[], &[DONE, NONE], 0),
];

fn in_lane(node: u32, lane: u32) -> u32 {
    if node | 7 == NONE { node } else { node + (lane << 8) }
}

fn kernel(target: Target, name: &str, form: &str, flags: u16, steps: &[Step]) -> Option<Kernel> {
    let offset = target.bvh_stack_offset(8)? | flags;
    let (pushed, popped) = (if form.contains("push8") { 8 } else { 4 }, steps[0].2.len());
    let has_flags = target.has_feature(Feature::WideBvh);
    let (node, result) = (format!("i{}", 32 * popped), format!("{{i{}, i32}}", 32 * popped));
    // Each 32 lanes take 8 entries of 128 bytes.
    let mut body = format!(
        "%lds = ptrtoint ptr addrspace(3) @stacks to i32
  %column = and i32 %lane, 31
  %upper = and i32 %lane, 32
  %block = shl i32 %upper, 3
  %slot = or i32 %column, %block
  %bytes = shl i32 %slot, 2
  %first_entry = add i32 %lds, %bytes
  %word0 = shl i32 %first_entry, {}\n",
        target.bvh_stack_shift()
    );
    let (input, output) = (format!("{{i32, [{pushed} x i32]}}"), format!("<{{{node}, i32}}>"));
    let [inputs, outputs] = [&input, &output].map(|it| format!("[{} x {it}]", steps.len()));
    for at in 0..steps.len() {
        let (next, so_far) =
            (at + 1, if at == 0 { "poison".to_owned() } else { format!("%flagged{}", at - 1) });
        let complete = if next == steps.len() { "%out".to_owned() } else { format!("%flagged{at}") };
        body += &format!(
            "  %last{at} = extractvalue {inputs} %in0, {at}, 0
  %list{at} = getelementptr {inputs}, ptr addrspace(1) %at0, i32 0, i32 {at}, i32 1
  %nodes{at} = load <{pushed} x i32>, ptr addrspace(1) %list{at}, align 4
  %both{at} = call {result} @llvm.amdgcn.ds.bvh.stack.{form}(i32 %word{at}, i32 %last{at}, <{pushed} x i32> %nodes{at}, i32 {offset})
  %node{at} = extractvalue {result} %both{at}, 0
  %word{next} = extractvalue {result} %both{at}, 1
  %flags{at} = lshr i32 %word{next}, 29
  %popped{at} = insertvalue {outputs} {so_far}, {node} %node{at}, {at}, 0
  {complete} = insertvalue {outputs} %popped{at}, i32 %flags{at}, {at}, 1\n"
        );
    }
    let all = || (0..LANES).flat_map(|lane| steps.iter().map(move |step| (lane, step)));
    let given = all().flat_map(|(lane, &(last, nodes, ..))| {
        [last]
            .into_iter()
            .chain(nodes.iter().copied())
            .chain([NONE; 8])
            .take(1 + pushed)
            .map(move |it| in_lane(it, lane))
    });
    let expected = all().flat_map(|(lane, &(_, _, nodes, flags))| {
        nodes.iter().map(move |&it| (in_lane(it, lane), !0)).chain([(flags, if has_flags { !0 } else { 0 })])
    });
    Some(Kernel {
        name: format!("stack {form} with {name}"),
        text: "@stacks = addrspace(3) global [512 x i32] poison\n".to_owned()
            + &kernel_text(&[&inputs], &outputs, &body),
        lanes: LANES,
        inputs: vec![given.collect()],
        expected: expected.collect(),
    })
}

pub fn kernels(target: Target) -> Vec<Kernel> {
    let walks: &[_] = match target.has_feature(Feature::WideBvh) {
        false => &[("an overflow", "rtn", 0, COUNTED)],
        true => &[
            ("instances", "push4.pop1.rtn", 0, INSTANCES),
            ("instances", "push8.pop1.rtn", 0, INSTANCES),
            ("an overflow", "push8.pop1.rtn", 0, OVERFLOW),
            ("ranges", "push8.pop1.rtn", RANGES, LEAF_RANGES),
            ("pairs", "push8.pop2.rtn", 0, TWO_AT_ONCE),
        ],
    };
    walks.iter().filter_map(|&(name, form, flags, steps)| kernel(target, name, form, flags, steps)).collect()
}
