//! Written kernels, launched as random programs are and judged by the interpreter.

use wavesmith_isa::Target;
use wavesmith_random::{Case, Checker, Optimization, Outcome};

/// Defines `item`, its `record`, the `input` and `descriptors` pointers, and random words `u` and, by lane, `x`.
const PROLOGUE: &str = "entry:
    arguments:b64 = system.kernarg_ptr
    records:b64, input:b64, descriptors:b64 = load{space=constant align_log2=3} arguments
    words_at:b64 = ptradd arguments, 32:b64
    u = load{space=constant align_log2=2} words_at
    item = system.local_id_x
    wide_item:b64 = zext item
    record_offset:b64 = shl wide_item, 9
    record:b64 = ptradd records, record_offset
    noise_offset:b64 = shl wide_item, 2
    noise_start:b64 = ptradd input, 1024:b64
    noise_at:b64 = ptradd noise_start, noise_offset
    x = load{align_log2=2} noise_at
";

/// Wraps `body` into a kernel that runs on several waves, the last partly filled. What stands before a line
/// `; kernel` goes before it. Lines from `; repeat N` to `; end` are repeated, with `$` counting from 0 and
/// `$+` from 1.
pub fn kernel(text: &str) -> Case {
    let (declarations, body) = text.split_once("; kernel\n").unwrap_or(("", text));
    let mut parts = body.split("; repeat ");
    let mut body = parts.next().unwrap().to_owned();
    for part in parts {
        let (count, rest) = part.split_once('\n').unwrap();
        let (repeated, after) = rest.split_once("; end\n").unwrap();
        for index in 0..count.parse::<u32>().unwrap() {
            body += &repeated.replace("$+", &(index + 1).to_string()).replace('$', &index.to_string());
        }
        body += after;
    }
    let (slots, body): (String, String) =
        body.split_inclusive('\n').partition(|line| line.starts_with("    slot "));
    let pointers: String = [0, 8, 16, 24]
        .map(|offset| format!("arg {{offset={offset} size=8 align=8 kind=global_buffer}}\n"))
        .concat();
    let head = format!(
        "kernel \"main\" {{ieee=true max_workgroup_size=256}}\n{pointers}arg {{offset=32 size=64 align=4}}"
    );
    format!("; setup: group=150,1,1\n{declarations}{head}\n{slots}{PROLOGUE}{body}\nreturn\nend\n")
        .parse()
        .unwrap()
}

/// Runs on every generation in each wave size, with these register limits and optimisations. Successive runs
/// differ in their data, order of waves, direction of error, and CU mode. Gives the failures.
pub fn failures(mut case: Case, variants: &[(bool, Optimization)]) -> Vec<String> {
    let mut checker = Checker::default();
    let mut failures = Vec::new();
    for target in Target::representatives() {
        for (index, &(tight, optimization)) in variants.iter().enumerate() {
            case.setup.target = if index == 1 { target.with_cu_mode(true) } else { target };
            (case.setup.tight, case.setup.optimization) = (tight, optimization);
            case.setup.data += 1;
            match checker.check(&case) {
                Outcome::Passed(_) => {}
                Outcome::Undefined(error) => failures.push(format!("{}: {error}", case.setup)),
                Outcome::Failed(failure) => failures.push(format!("{}: {}", case.setup, failure.message)),
            }
        }
    }
    failures
}
