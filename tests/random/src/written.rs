//! Kernels that are written as text, and launched as random programs are.

use anyhow::{Context, Result};

use crate::Case;
use crate::layout::{POINTERS, UNIFORM_WORDS, WORDS_OFFSET};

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

/// Wraps IR text into a kernel that runs on several waves, the last partly filled.
///
/// What stands before a line `; kernel` goes before the kernel. Lines from `; repeat N` to `; end` are repeated,
/// with `$` counting from 0 and `$+` from 1.
pub fn kernel(text: &str) -> Result<Case> {
    let (declarations, body) = text.split_once("; kernel\n").unwrap_or(("", text));
    let (slots, body): (String, String) =
        expand(body)?.split_inclusive('\n').partition(|line| line.starts_with("    slot "));
    let mut head = String::from("kernel \"main\" {ieee=true max_workgroup_size=256}\n");
    for index in 0..POINTERS.len() {
        head += &format!("arg {{offset={} size=8 align=8 kind=global_buffer}}\n", 8 * index);
    }
    head += &format!("arg {{offset={WORDS_OFFSET} size={} align=4}}\n", 4 * UNIFORM_WORDS);
    format!("; setup: group=150,1,1\n{declarations}{head}{slots}{PROLOGUE}{body}\nreturn\nend\n").parse()
}

fn expand(text: &str) -> Result<String> {
    let mut parts = text.split("; repeat ");
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (count, rest) = part.split_once('\n').context("nothing follows `repeat`")?;
        let (repeated, after) = rest.split_once("; end\n").context("`repeat` has no `end`")?;
        for index in 0..count.parse::<u32>()? {
            expanded += &repeated.replace("$+", &(index + 1).to_string()).replace('$', &index.to_string());
        }
        expanded += after;
    }
    Ok(expanded)
}
