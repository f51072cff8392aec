//! Refuses a layout that puts two things in one place, in user data or in a set.

use std::fmt;

use super::{Binding, DescriptorKind, Layout};
use crate::{Result, mismatch};

const ENTRY_BYTES: u64 = 4;

#[derive(Clone, Copy)]
enum Owner {
    Set(u32),
    PushConstants,
    Heap(&'static str),
    /// The set, the binding, and the words for a part of its elements.
    Binding(u32, u32, &'static str),
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Owner::Set(set) => write!(f, "the address of set {set}"),
            Owner::Heap(which) => write!(f, "the address of the {which} heap"),
            Owner::PushConstants => f.write_str("the push constants"),
            Owner::Binding(set, binding, part) => write!(f, "{part}set {set}, binding {binding}"),
        }
    }
}

/// Pieces of `bytes` bytes, `stride` apart, from `start` up to `end`.
#[derive(Clone, Copy)]
struct Strip {
    owner: Owner,
    start: u64,
    end: u64,
    bytes: u64,
    stride: u64,
    /// Several mutable bindings may be views of one heap.
    is_shared: bool,
}

impl Strip {
    fn entries(owner: Owner, first: u32, count: u32) -> Strip {
        let (start, bytes) = (ENTRY_BYTES * u64::from(first), ENTRY_BYTES * u64::from(count));
        Strip { owner, start, end: start + bytes, bytes, stride: bytes, is_shared: false }
    }

    fn is_array(&self) -> bool {
        self.end - self.start > self.bytes
    }

    /// `later` starts within this one's span. Two arrays can take turns only if they have one stride.
    fn meets(&self, later: &Strip) -> bool {
        let phase = (later.start - self.start) % self.stride;
        let fits_gap = phase >= self.bytes && phase + later.bytes <= self.stride;
        !(self.is_shared && later.is_shared || fits_gap && (!later.is_array() || later.stride == self.stride))
    }
}

/// Adds the descriptors of a binding that starts at byte `start`. An array without a count has at least one.
fn add_binding(strips: &mut Vec<Strip>, set: u32, binding: &Binding, start: u64) {
    use DescriptorKind::*;
    let (stride, is_shared) = (binding.element_bytes(), binding.kind == Mutable);
    let sampler = binding.immutable_sampler.is_none().then_some(Sampler.bytes());
    let (first, sampler) = match binding.kind {
        Sampler => (sampler, None),
        CombinedImageSampler => (Some(SampledImage.bytes()), sampler),
        // A heap of smaller descriptors.
        Mutable if stride == Sampler.bytes() => (Some(stride), None),
        kind => (Some(kind.bytes()), None),
    };
    let fmask = binding.fmask_offset.map(|offset| (offset, SampledImage.bytes()));
    let parts = [
        ("", first.map(|bytes| (0, bytes))),
        ("the sampler of ", sampler.map(|bytes| (binding.sampler_start(), bytes))),
        ("the FMASK of ", fmask),
    ];
    let Some(others) = binding.count.unwrap_or(1).checked_sub(1) else { return };
    for (part, place) in parts {
        let Some((offset, bytes)) = place else { continue };
        let (start, bytes, span) =
            (start + u64::from(offset), u64::from(bytes), u64::from(others) * u64::from(stride));
        let (owner, stride) =
            (Owner::Binding(set, binding.binding, part), if span == 0 { bytes } else { stride.into() });
        strips.push(Strip {
            owner,
            start,
            end: (start + bytes).saturating_add(span),
            bytes,
            stride,
            is_shared,
        });
    }
}

/// `unit` names a place, and gives its size in bytes.
fn check_strips(strips: &mut Vec<Strip>, (unit, unit_bytes): (&str, u64)) -> Result<()> {
    strips.sort_by_key(|strip| strip.start);
    let mut open: Vec<Strip> = Vec::new();
    for strip in strips.drain(..).filter(|strip| strip.bytes > 0) {
        open.retain(|earlier| earlier.end > strip.start);
        let Strip { owner, stride, bytes, .. } = strip;
        if stride < bytes {
            return mismatch(format!(
                "{owner}: its elements of {bytes} bytes overlap, as its stride is {stride}"
            ));
        } else if let Some(Strip { owner: earlier, .. }) = open.iter().find(|earlier| earlier.meets(&strip)) {
            let place = strip.start / unit_bytes;
            return mismatch(format!("in the layout, {earlier} and {owner} overlap from {unit} {place} on"));
        }
        open.push(strip);
    }
    Ok(())
}

pub(super) fn check(layout: &Layout) -> Result<()> {
    let (mut user_data, mut table) = (Vec::new(), Vec::new());
    for set in &layout.sets {
        user_data.push(Strip::entries(Owner::Set(set.set), set.entry, 1));
        for binding in &set.bindings {
            match binding.dynamic_entry {
                Some(entry) => add_binding(&mut user_data, set.set, binding, ENTRY_BYTES * u64::from(entry)),
                None => add_binding(&mut table, set.set, binding, binding.offset.into()),
            }
        }
        check_strips(&mut table, ("byte", 1))?;
    }
    if let Some(heaps) = layout.heaps {
        user_data.push(Strip::entries(Owner::Heap("resource"), heaps.resource_entry, 1));
        user_data.push(Strip::entries(Owner::Heap("sampler"), heaps.sampler_entry, 1));
    }
    let push = layout.push_constants;
    user_data
        .extend(push.map(|push| Strip::entries(Owner::PushConstants, push.entry, push.bytes.div_ceil(4))));
    check_strips(&mut user_data, ("entry", ENTRY_BYTES))
}
