//! Rays against the nodes of `nodes`, one for each lane.

use wavesmith_isa::descriptor::bvh::{BoxSort, Bvh};
use wavesmith_isa::{Feature, Target};

use super::nodes::*;
use super::{LANES, NONE};
use crate::suites::lane_kernels::{Kernel, kernel_text};

const OPAQUE: u32 = 1 << 22;
const NOT_OPAQUE: u32 = 1 << 23;
const BOTH_FACES: u32 = 1 << 24;
const FLIP: u32 = 1 << 25;
const CULL_BACK: u32 = 1 << 26;
const CULL_FRONT: u32 = 1 << 27;
const CULL_OPAQUE: u32 = 1 << 28;
const CULL_NOT_OPAQUE: u32 = 1 << 29;
const SKIP_TRIANGLES: u32 = 1 << 30;

#[derive(Clone, Copy)]
struct Trial {
    bvh: Bvh,
    /// The high half of the pointer or the base.
    flags: u32,
    nodes: [u32; 2],
    extent: f32,
    mask: u32,
    origin: [f32; 3],
    direction: [f32; 3],
}

/// With its first results. Later ones do not matter.
type Stated = (Trial, Vec<Option<u32>>);

impl Trial {
    fn along_z(bvh: Bvh, node: u32) -> Trial {
        let (origin, direction) = ([0.5, 0.25, 0.0], [0.0, 0.0, 1.0]);
        Trial { bvh, flags: 0, nodes: [node, NONE], extent: 100.0, mask: 0xff, origin, direction }
    }

    fn gives(self, results: &[u32]) -> Stated {
        (self, results.iter().copied().map(Some).collect())
    }

    fn gives_floats(self, results: [f32; 4]) -> Stated {
        self.gives(&results.map(f32::to_bits))
    }

    fn misses(self) -> Stated {
        self.gives(&[f32::INFINITY, 1.0].map(f32::to_bits))
    }

    /// Gives the instance's pointer with these flags, these roots, and the ray in its space.
    fn enters(self, flags: u32, roots: u32) -> Stated {
        let ray = [1.0, 0.25, 1.0, 2.0 * self.direction[0], 0.0, 1.0].map(|it: f32| Some(it.to_bits()));
        (
            self,
            [
                &[
                    None,
                    None,
                    Some(0x7000),
                    Some(flags),
                    None,
                    None,
                    Some(0x12_3456),
                    Some(roots),
                    None,
                    None,
                ],
                &ray[..],
            ]
            .concat(),
        )
    }
}

fn single_nodes(target: Target, bvh: Bvh) -> Vec<Stated> {
    let [a, b, c] = CHILDREN;
    let [boxes, triangle] = [BOXES, TRIANGLES].map(|node| Trial::along_z(bvh, node));
    let of_type = |ty, x, y| Trial { nodes: [TRIANGLES | ty, NONE], origin: [x, y, 0.0], ..triangle };
    let (oblique, just_short) = ([0.25, 0.5, 1.0], 5f32.next_down());
    let with_id = Trial { bvh: Bvh { barycentrics: false, ..bvh }, ..triangle };
    let mut trials = vec![
        boxes.gives(&[b, c, a, NONE]),
        Trial::along_z(bvh, HALF_BOXES).gives(&[b, c, a, NONE]),
        Trial { bvh: Bvh { sort: None, ..bvh }, ..boxes }.gives(&[a, b, c, NONE]),
        Trial { origin: [0.0, 1.75, 0.0], direction: oblique, ..boxes }.gives(&[b, c, NONE, NONE]),
        Trial { origin: [5.0, 1.0, 0.0], ..boxes }.gives(&[NONE; 4]),
        Trial { origin: [0.0, 4.0, 3.5], ..boxes }.gives(&[c, a, NONE, NONE]),
        Trial { extent: just_short, ..boxes }.gives(&[b, c, NONE, NONE]),
        Trial { extent: just_short, bvh: Bvh { grow: 6, ..bvh }, ..boxes }.gives(&[b, c, a, NONE]),
        // The shader's own nodes are not fetched.
        Trial::along_z(bvh, 0xffff_fff7).gives(&[NONE; 4]),
        triangle.gives_floats([8.0, 4.0, 0.5, 1.0]),
        Trial { origin: [0.0, -0.75, 0.0], direction: oblique, ..triangle }
            .gives_floats([8.0, 4.0, 0.5, 1.0]),
        of_type(1, 1.5, 1.75).gives_floats([8.0, 4.0, 0.5, 1.0]),
        of_type(2, 2.5, 0.25).gives_floats([8.0, 4.0, 1.5, 1.0]),
        of_type(3, 1.5, -0.5).gives_floats([8.0, 4.0, 1.0, 2.0]),
        of_type(1, 0.5, 0.25).misses(),
        Trial { origin: [0.5, 0.25, 3.0], ..triangle }.misses(),
        with_id.gives(&[8f32.to_bits(), 4f32.to_bits(), TRIANGLE_ID, 1]),
    ];
    if target.has_feature(Feature::RayPointerFlags) {
        let sorted = |sort| Trial { bvh: Bvh { sort: Some(sort), ..bvh }, ..boxes };
        trials.extend([
            sorted(BoxSort::Largest).gives(&[c, b, a, NONE]),
            sorted(BoxSort::Midpoint).gives(&[b, a, c, NONE]),
            Trial { flags: CULL_OPAQUE, ..boxes }.gives(&[b, c, NONE, NONE]),
            Trial { flags: CULL_NOT_OPAQUE | SKIP_TRIANGLES, ..boxes }.gives(&[a, NONE, NONE, NONE]),
            Trial { flags: CULL_OPAQUE | OPAQUE, ..boxes }.gives(&[NONE; 4]),
            Trial { flags: FLIP | CULL_FRONT, ..triangle }.gives_floats([-8.0, -4.0, -0.5, -1.0]),
        ]);
        let culled =
            [CULL_FRONT, CULL_BACK | FLIP, CULL_OPAQUE, CULL_NOT_OPAQUE | NOT_OPAQUE, SKIP_TRIANGLES];
        trials.extend(culled.map(|flags| Trial { flags, ..triangle }.misses()));
        let kept = [CULL_BACK, CULL_FRONT | BOTH_FACES, CULL_NOT_OPAQUE, CULL_OPAQUE | NOT_OPAQUE];
        trials.extend(kept.map(|flags| Trial { flags, ..triangle }.gives_floats([8.0, 4.0, 0.5, 1.0])));
    }
    trials
}

fn pairs_of_nodes(bvh: Bvh) -> Vec<Stated> {
    let [a, b, c] = CHILDREN;
    let pair = |first, second| Trial { nodes: [first, second], ..Trial::along_z(bvh, first) };
    let (boxes, instance) = (pair(BOXES, MORE_BOXES), pair(INSTANCE, NONE));
    let [eight, four, half, one, minus_one] = [8.0, 4.0, 0.5, 1.0, -1.0].map(f32::to_bits);
    vec![
        boxes.gives(&[b, c, 0x135, a, NONE, NONE, NONE, NONE]),
        Trial { bvh: Bvh { wide_sort: false, ..bvh }, ..boxes }
            .gives(&[b, c, a, NONE, 0x135, NONE, NONE, NONE]),
        Trial { bvh: Bvh { triangles_first: true, ..bvh }, ..boxes }.gives(&[c, b, 0x135, a]),
        pair(TRIANGLES, BOXES).gives(&[eight, four, half, one, b, c, a, NONE]),
        pair(NONE, PROCEDURAL).gives(&[NONE, NONE, NONE, NONE, 0, one, minus_one, minus_one, NONE, 77]),
        Trial { direction: [0.25, 0.0, 1.0], ..instance }.enters(OPAQUE, 5),
        Trial { flags: NOT_OPAQUE | CULL_BACK, ..instance }.enters(NOT_OPAQUE | CULL_BACK, 5),
    ]
}

fn compressed_nodes(bvh: Bvh) -> Vec<Stated> {
    let [boxes, pair, instance] = [QUANTISED, PRIMITIVES, INSTANCE].map(|node| Trial::along_z(bvh, node));
    let [two, one, eighth, quarter, far] = [2.0, 1.0, 0.125, 0.25, f32::INFINITY].map(f32::to_bits);
    let (sign, geometries) = (1 << 31, [0x41 << 2, 0x42 << 2].map(Some));
    let second = [two, 0.625f32.to_bits(), eighth | sign, 0x80a << 1].map(Some);
    let halves = Trial { bvh: Bvh { compressed: false, ..bvh }, ..Trial::along_z(bvh, BOXES & !7 | 2) };
    vec![
        boxes.gives(&[0x201, 0x115, 0x125, 0x105, NONE, NONE, NONE, NONE]),
        Trial { mask: 1, ..boxes }.gives(&[0x201, 0x125, 0x105, NONE]),
        Trial { flags: CULL_OPAQUE, extent: 3.5, ..boxes }.gives(&[0x201, 0x115, NONE]),
        Trial { origin: [4.01, 1.0, 0.0], ..boxes }.gives(&[NONE; 8]),
        halves.gives(&[CHILDREN[2], CHILDREN[1], 0x135, CHILDREN[0], NONE]),
        pair.gives(&[two, eighth, quarter, 0x809 << 1, far]),
        Trial { flags: FLIP | NOT_OPAQUE, ..pair }.gives(&[two, eighth, quarter | sign, 0x809 << 1 | 1]),
        (
            Trial { origin: [1.5, 1.75, 0.0], ..pair },
            [&[Some(far), None, None, None], &second[..], &geometries].concat(),
        ),
        Trial::along_z(bvh, PRIMITIVES | 1).gives(&[
            0,
            one | sign,
            one,
            0x80f << 1,
            far,
            one,
            one,
            0,
            0x43 << 2 | 3,
        ]),
        Trial { direction: [0.25, 0.0, 1.0], ..instance }.enters(OPAQUE, 0xffff_ff05),
        (Trial { mask: 1, ..instance }, [&[None; 7][..], &[Some(NONE)]].concat()),
        (Trial { origin: [9.0, 1.0, 0.0], ..instance }, [&[None; 7][..], &[Some(NONE)]].concat()),
    ]
}

const TAKE_APART: &str = "%address = ptrtoint ptr addrspace(1) %buffer1 to i64
  %units = lshr i64 %address, 8
  %wide = insertelement <2 x i64> zeroinitializer, i64 %units, i32 0
  %placed = bitcast <2 x i64> %wide to <4 x i32>
  %own = shufflevector <32 x i32> %in0, <32 x i32> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %floats = bitcast <32 x i32> %in0 to <32 x float>
  %halves = bitcast <32 x i32> %in0 to <64 x half>
  %longs = bitcast <32 x i32> %in0 to <16 x i64>
  %pointer = extractelement <16 x i64> %longs, i32 2
  %base = and i64 %pointer, -4294967296
  %node = trunc i64 %pointer to i32
  %nodes = shufflevector <32 x i32> %in0, <32 x i32> poison, <2 x i32> <i32 4, i32 6>
  %extent = extractelement <32 x float> %floats, i32 7
  %masks = extractelement <32 x i32> %in0, i32 8
  %mask = trunc i32 %masks to i8
  %origin = shufflevector <32 x float> %floats, <32 x float> poison, <3 x i32> <i32 9, i32 10, i32 11>
  %direction = shufflevector <32 x float> %floats, <32 x float> poison, <3 x i32> <i32 12, i32 13, i32 14>
  %inverse = shufflevector <32 x float> %floats, <32 x float> poison, <3 x i32> <i32 15, i32 16, i32 17>
  %direction16 = shufflevector <64 x half> %halves, <64 x half> poison, <3 x i32> <i32 36, i32 38, i32 40>
  %inverse16 = shufflevector <64 x half> %halves, <64 x half> poison, <3 x i32> <i32 42, i32 44, i32 46>";

/// The dwords that `TAKE_APART` reads.
fn record(trial: &Trial) -> Vec<u32> {
    let vectors = [trial.direction, trial.direction.map(f32::recip)].concat();
    let mut words = trial.bvh.dwords().to_vec();
    words.extend([trial.nodes[0], trial.flags, trial.nodes[1], trial.extent.to_bits(), trial.mask]);
    words.extend(trial.origin.iter().chain(&vectors).map(|it| it.to_bits()));
    words.extend(vectors.iter().map(|&it| if it.is_finite() { half(it) } else { 0x7c00 }));
    words.resize(32, 0);
    words
}

/// `call` makes `%out`, of so many dwords, with `%descriptor`. That is `shared`, or each trial's own.
fn kernel(name: &str, call: &str, dwords: usize, shared: Option<Bvh>, trials: &[Stated]) -> Kernel {
    let fields = shared.map_or("%own".to_owned(), |bvh| {
        format!("<{}>", bvh.dwords().map(|word| format!("i32 {}", word as i32)).join(", "))
    });
    let body = format!("{TAKE_APART}\n  %descriptor = or <4 x i32> %placed, {fields}\n  {call}");
    let trials = trials.iter().filter(|it| shared.is_none_or(|bvh| bvh == it.0.bvh));
    let lanes = || trials.clone().cycle().take(LANES as usize);
    let stated =
        |results: &[Option<u32>], at: usize| results.get(at).copied().flatten().map_or((0, 0), |it| (it, !0));
    Kernel {
        name: format!(
            "{name} with {}",
            if shared.is_some() { "one descriptor" } else { "differing descriptors" }
        ),
        text: kernel_text(&["<32 x i32>", "i32"], &format!("<{dwords} x i32>"), &body),
        lanes: LANES,
        inputs: vec![lanes().flat_map(|it| record(&it.0)).collect(), memory()],
        expected: lanes().flat_map(|it| (0..dwords).map(|at| stated(&it.1, at))).collect(),
    }
}

/// An instance leaves four of its results undefined, and they are cleared.
fn wide_call(intrinsic: &str, nodes: &str) -> String {
    const ALL: &str = "{<10 x i32>, <3 x float>, <3 x float>}";
    let indices = |list: &[i32]| list.iter().map(|it| format!("i32 {it}")).collect::<Vec<_>>().join(", ");
    format!(
        "%all = call {ALL} @llvm.amdgcn.image.{intrinsic}.intersect.ray(i64 %base, float %extent, i8 %mask, \
         <3 x float> %origin, <3 x float> %direction, {nodes}, <4 x i32> %descriptor)
  %raw = extractvalue {ALL} %all, 0
  %type = and i32 %node, 7
  %enters = icmp eq i32 %type, 6
  %cleared = shufflevector <10 x i32> %raw, <10 x i32> zeroinitializer, <10 x i32> <{}>
  %ten = select i1 %enters, <10 x i32> %cleared, <10 x i32> %raw
  %from = extractvalue {ALL} %all, 1
  %towards = extractvalue {ALL} %all, 2
  %ray = shufflevector <3 x float> %from, <3 x float> %towards, <10 x i32> <{}>
  %bits = bitcast <10 x float> %ray to <10 x i32>
  %out = shufflevector <10 x i32> %ten, <10 x i32> %bits, <16 x i32> <{}>",
        indices(&[10, 10, 2, 3, 10, 10, 6, 7, 10, 10]),
        indices(&[0, 1, 2, 3, 4, 5, 0, 0, 0, 0]),
        indices(&Vec::from_iter(0..16)),
    )
}

pub fn kernels(target: Target) -> Vec<Kernel> {
    if !target.has_feature(Feature::Rays) {
        return Vec::new();
    }
    let newest = Bvh { nodes: memory().len() as u64 / 16, ..Bvh::whole_memory(target) };
    let plain = Bvh { compressed: false, triangles_first: false, ..newest };
    let mut kernels = Vec::new();
    let mut add = |name: &str, call: String, dwords, bvh, trials: &[Stated]| {
        kernels.extend([Some(bvh), None].map(|shared| kernel(name, &call, dwords, shared, trials)));
    };
    for (name, pointer) in [("bvh", "i32 %node"), ("bvh64", "i64 %pointer")] {
        let mut trials = single_nodes(target, plain);
        trials.retain(|it| name == "bvh64" || it.0.flags == 0);
        for (float, bits, suffix) in [("float", 32, ""), ("half", 16, "16")] {
            let call = format!(
                "%out = call <4 x i32> @llvm.amdgcn.image.bvh.intersect.ray.{}.v3f{bits}({pointer}, float %extent, \
                 <3 x float> %origin, <3 x {float}> %direction{suffix}, <3 x {float}> %inverse{suffix}, <4 x i32> %descriptor)",
                &pointer[..3]
            );
            add(&format!("{name} of {float}"), call, 4, plain, &trials);
        }
    }
    if target.has_feature(Feature::WideBvh) {
        add("dual", wide_call("bvh.dual", "<2 x i32> %nodes"), 16, plain, &pairs_of_nodes(plain));
        add("bvh8", wide_call("bvh8", "i32 %node"), 16, newest, &compressed_nodes(newest));
    }
    kernels
}
