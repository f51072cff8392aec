//! Descriptors and formats.

use wavesmith_emulator::resource::{
    AddressMode, Buffer, Compare, Dimension, Filter, Format, Image, Number, Sampler, Select, Storage,
};
use wavesmith_emulator::{Device, Fault, Sgpr, Vgprs, WaveLaunch};
use wavesmith_isa::Opcode::*;
use wavesmith_isa::{Counter, Dim, Generation, Modifiers, Operand, Processor};

use crate::assemble::*;

#[test]
fn raw_buffers_have_the_words_that_drivers_write() {
    let last_word = |processor: Processor| Buffer::raw(0, 0).encode(processor.generation())[3];
    assert_eq!(
        [Processor::Gfx900, Processor::Gfx1030, Processor::Gfx1100].map(last_word),
        [0x0002_7fac, 0x3101_6fac, 0x3001_6fac]
    );
}

#[test]
fn descriptors_read_back() {
    let format = Format::uniform(4, 8, Number::Srgb);
    let image = Image {
        address: 0x1234_5678_9a00,
        levels: 9,
        base_level: 2,
        base_layer: 3,
        select: Select::BGRA,
        ..Image::new(Dimension::D2Array, format, [4099, 300, 7])
    };
    let sampler = Sampler {
        lod_bias: -1.5,
        min_lod: 0.25,
        compare: Compare::Greater,
        address_modes: [AddressMode::ClampToBorder; 3],
        ..Sampler::new(Filter::Linear)
    };
    for &generation in Generation::ALL {
        assert_eq!(Image::decode(&image.encode(generation), generation), Some(image));
        assert_eq!(Sampler::decode(&sampler.encode(generation), generation), Some(sampler));
    }
}

#[test]
fn views_of_one_image_agree_on_where_a_texel_lies() {
    let whole =
        Image { levels: 4, ..Image::new(Dimension::D2Array, Format::uniform(1, 8, Number::Uint), [8, 8, 5]) };
    let part = Image { levels: 2, size: [8, 8, 3], storage: Storage::Dense { further_levels: 2 }, ..whole };
    // A layer takes 64 + 16 + 4 + 1 bytes.
    assert_eq!([whole, part].map(|view| view.texel_address(1, [3, 2, 2], 0)), [2 * 85 + 64 + 2 * 4 + 3; 2]);
}

#[test]
fn formats_convert() {
    let floats = |values: [f32; 4]| values.map(f32::to_bits);
    let cases = [
        (Format::uniform(4, 8, Number::Unorm), 0xff33_0000, floats([0.0, 0.0, 0.2, 1.0])),
        (Format::uniform(2, 16, Number::Snorm), 0x8001_7fff, floats([1.0, -1.0, 0.0, 1.0])),
        (Format::uniform(1, 16, Number::Sint), 0xfffe, [-2i32 as u32, 0, 0, 1]),
        (
            Format { bits: [11, 11, 10, 0], number: Number::Float },
            0x3c0 | 0x400 << 11 | 0x1c0 << 22,
            floats([1.0, 2.0, 0.5, 1.0]),
        ),
    ];
    for (format, texel, values) in cases {
        assert_eq!((format.unpack(texel), format.pack(values)), (values, texel), "{format:?}");
    }
    assert_eq!(Format::uniform(4, 8, Number::Srgb).pack(floats([0.5; 4])), 0x80bc_bcbc);
}

#[test]
fn a_derivative_needs_its_helper_lanes() {
    let (target, mut device) = (target("gfx1030"), Device::default());
    let image = Image::new(Dimension::D1, Format::uniform(1, 32, Number::Float), [1, 1, 1]);
    let image = Image { address: device.memory.allocate(&2f32.to_le_bytes()), ..image };
    let words = image
        .encode(target.generation())
        .into_iter()
        .chain(Sampler::new(Filter::Linear).encode(target.generation()));
    let launch = WaveLaunch {
        exec: 1,
        sgprs: words.map(Sgpr::Value).collect(),
        vgprs: Vgprs::Quads(vec![[0; 64]]),
        ..launch(target)
    };
    let mut run = |opcode| {
        let sample = op(ImageSample, v(2), [Operand::sgprs(0, 8), Operand::sgprs(8, 4), Operand::Off, v(1)]);
        let body = [
            op(opcode, target.exec(), [target.exec()]),
            mov(v(1), v(0)),
            sample.with_modifiers(Modifiers { dmask: 1, dim: Dim::D1, ..Modifiers::default() }),
            wait(target, Counter::Sample, 0),
            observe(v(2)),
        ];
        run_on(&mut device, target, &launch, function(target, "main", &body))
    };
    assert_eq!(run(SWqmB32).unwrap().exports[0].channels(0)[0].defined(), Some(2f32.to_bits()));
    assert!(matches!(run(SMovB32).unwrap_err().fault(), Some(Fault::Undefined { .. })));
}
