//! Layouts that cannot be right are refused.

use wavesmith::vulkan::DescriptorKind::*;
use wavesmith::vulkan::{Binding, DescriptorKind, Layout, PushConstants, SetLayout, SpecValue};
use wavesmith::{ErrorKind, Options};

use crate::driver::compile;

/// The shader's own binding is in set 0, whose address is in entry 0. `others` are in set 1.
fn layout(entry: u32, others: &[Binding], push: (u32, u32)) -> Layout {
    let mut layout = Layout::default();
    layout.sets = vec![
        SetLayout::new(0, 0, vec![Binding::new(0, StorageBuffer, 0)]),
        SetLayout::new(1, entry, others.into()),
    ];
    layout.push_constants = Some(PushConstants::new(push.0, push.1));
    layout
}

/// `refusal` is a part of the message, or empty if the layout is good.
#[track_caller]
fn check(layout: Layout, is_indexed: bool, refusal: &str) {
    let mut options = Options::default();
    (options.pipeline.layout, options.specialization) =
        (Some(layout), vec![(0, SpecValue::Bool(is_indexed))]);
    match compile(include_bytes!("shaders/push.comp.spv"), &"gfx1030".parse().unwrap(), options) {
        Ok(_) => assert_eq!(refusal, ""),
        Err(error) => {
            assert!(!refusal.is_empty() && error.to_string().contains(refusal), "{error}");
            assert_eq!(error.kind(), ErrorKind::Options);
        }
    }
}

fn array(number: u32, kind: DescriptorKind, offset: u32, stride: u32, count: u32) -> Binding {
    let mut binding = Binding::new(number, kind, offset);
    (binding.stride, binding.count) = (Some(stride), Some(count));
    binding
}

#[test]
fn push_constants_cover_what_is_read() {
    check(layout(1, &[], (2, 8)), false, "");
    check(layout(1, &[], (2, 4)), false, "reads 8 bytes of push constants, and the layout has 4");
    check(layout(1, &[], (2, 24)), true, "");
    check(layout(1, &[], (2, 20)), true, "reads 24 bytes of push constants, and the layout has 20");
}

#[test]
fn entries_do_not_overlap() {
    let dynamic = |number, entry| {
        let mut binding = array(number, UniformBuffer, 0, 16, 2);
        binding.dynamic_entry = Some(entry);
        binding
    };
    check(layout(1, &[dynamic(0, 4), dynamic(1, 12)], (2, 8)), false, "");
    check(
        layout(0, &[], (2, 8)),
        false,
        "the address of set 0 and the address of set 1 overlap from entry 0",
    );
    check(layout(3, &[], (2, 8)), false, "the push constants and the address of set 1 overlap from entry 3");
    check(layout(1, &[dynamic(0, 4)], (2, 12)), false, "the push constants and set 1, binding 0");
    check(layout(1, &[dynamic(0, 4), dynamic(1, 11)], (2, 8)), false, "binding 0 and set 1, binding 1");
    check(layout(9, &[dynamic(0, 4)], (2, 8)), false, "binding 0 and the address of set 1");
}

#[test]
fn bindings_do_not_overlap() {
    let edited = |mut binding: Binding, edit: fn(&mut Binding)| {
        edit(&mut binding);
        binding
    };
    let combined = |stride| array(0, CombinedImageSampler, 0, stride, 2);
    let inline = |bytes| {
        let mut block = Binding::new(0, InlineUniformBlock, 0);
        block.count = bytes;
        block
    };
    let both = "binding 0 and set 1, binding 1";
    let cases: &[(&[Binding], &str)] = &[
        (&[Binding::new(0, StorageBuffer, 0), Binding::new(1, StorageBuffer, 0)], both),
        (&[Binding::new(0, SampledImage, 0), Binding::new(1, Sampler, 28)], both),
        (&[array(0, Sampler, 0, 16, 3), Binding::new(1, Sampler, 32)], both),
        (&[array(0, Sampler, 0, 16, 3), Binding::new(1, Sampler, 48)], ""),
        // Arrays that take turns, and one whose elements are all the same.
        (&[array(0, SampledImage, 0, 48, 1 << 20), array(1, Sampler, 32, 48, 1 << 20)], ""),
        (&[array(0, SampledImage, 0, 48, 4), array(1, Sampler, 36, 48, 4)], both),
        (&[array(0, SampledImage, 0, 48, 4), array(1, Sampler, 32, 32, 4)], both),
        (&[array(0, Sampler, 0, 0, 9), Binding::new(1, Sampler, 16)], ""),
        (&[array(0, SampledImage, 0, 16, 2)], "its elements of 32 bytes overlap"),
        // Views of one heap.
        (&[array(0, Mutable, 0, 32, 9), array(1, Mutable, 0, 32, 9)], ""),
        (&[combined(32)], "binding 0 and the sampler of set 1, binding 0"),
        (&[edited(combined(32), |it| it.immutable_sampler = Some([0; 4]))], ""),
        (&[edited(combined(96), |it| it.fmask_offset = Some(32))], "and the FMASK of set 1, binding 0"),
        (&[inline(Some(20)), Binding::new(1, Sampler, 20)], ""),
        (&[inline(Some(20)), Binding::new(1, Sampler, 16)], both),
        (&[inline(Some(18))], "its count is its bytes"),
        (&[inline(None)], "its count is its bytes"),
        // RADV's.
        (&[edited(combined(96), |it| (it.fmask_offset, it.sampler_offset) = (Some(32), Some(64)))], ""),
        (&[edited(Binding::new(0, StorageImage, 0), |it| it.fmask_offset = Some(32))], "have an FMASK"),
    ];
    for (bindings, refusal) in cases {
        check(layout(1, bindings, (2, 8)), false, refusal);
    }
}
