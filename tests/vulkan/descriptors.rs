//! Shaders are right with the descriptors that RADV and PAL write. Raw bits are from Mesa's register tables.

use wavesmith::vulkan::{Binding, DescriptorKind};
use wavesmith_emulator::resource::Dimension::*;
use wavesmith_emulator::resource::{AddressMode, Buffer, Filter, Format, Image, Number, Sampler};
use wavesmith_isa::{Feature, Generation};

use crate::driver::{Driver, drivers, representatives};

const QUERIES: &[u8] = include_bytes!("shaders/queries.comp.spv");
const GATHERS: &[u8] = include_bytes!("shaders/gathers.comp.spv");
const STORAGE: &[u8] = include_bytes!("shaders/storage.comp.spv");
const SAMPLES: &[u8] = include_bytes!("shaders/samples.comp.spv");

const FLOAT: Format = Format::uniform(1, 32, Number::Float);
const INT: Format = Format::uniform(1, 32, Number::Sint);

fn queried(driver: &mut Driver) -> Vec<Vec<u32>> {
    let generation = driver.generation();
    let wide = driver.counting(Image::new(D2, Format::uniform(2, 32, Number::Uint), [1; 3]), 9);
    let texels = Buffer { format: Some(FLOAT), ..Buffer::structured(generation, 0, 4, 77) };
    vec![
        driver.encode(Image { levels: 7, base_level: 1, ..Image::new(D2, FLOAT, [16383, 5, 1]) }),
        driver.encode(Image { base_layer: 2, ..Image::new(D2Array, FLOAT, [3, 16384, 2048]) }),
        driver.encode(Image { levels: 2, base_layer: 6, ..Image::new(Cube, FLOAT, [8, 8, 24]) }),
        driver.encode(Image { levels: 2, base_level: 1, ..Image::new(D3, FLOAT, [4, 6, 20]) }),
        driver.encode(Image { levels: 2, ..Image::new(D1Array, FLOAT, [10, 1, 3]) }),
        driver.encode(Image { samples: 4, ..Image::new(D2MultisampleArray, FLOAT, [7, 9, 2]) }),
        texels.encode(generation).into(),
        driver.encode(wide),
    ]
}

const ANSWERS: [[i32; 4]; 6] =
    [[2047, 1, 6, 77], [3, 16384, 2046, 0], [4, 4, 3, 0], [2, 3, 10, 0], [5, 3, 9, 1], [7, 9, 2, 4]];

#[test]
fn queries_describe_the_view() {
    for mut driver in drivers() {
        let bindings = queried(&mut driver);
        driver.expect(QUERIES, &bindings, ANSWERS);
        driver.pipeline.descriptors.null = false;
        driver.expect(QUERIES, &bindings, ANSWERS);
    }
}

#[test]
fn queries_see_through_pitches_and_sliced_views() {
    for mut driver in drivers() {
        let (sliced, has_pitch) = match driver.generation() {
            Generation::Gfx6
            | Generation::Gfx7
            | Generation::Gfx8
            | Generation::Gfx9
            | Generation::Cdna1
            | Generation::Cdna2
            | Generation::Cdna3 => continue,
            Generation::Gfx10 => (1, false),
            Generation::Gfx10_3 | Generation::Gfx11 => (1, true),
            Generation::Gfx12 => (1 << 4, true),
        };
        let (mut bindings, mut answers) = (queried(&mut driver), ANSWERS);
        // Slices 3 to 7 of level 1.
        bindings[3][4] = 7 | 3 << 16;
        bindings[3][5] |= sliced;
        answers[3][2] = 5;
        if has_pitch {
            bindings[1] = driver.encode(Image::new(D2, FLOAT, [3, 4, 1]));
            bindings[1][4] = 63;
            answers[1] = [3, 4, 1, 0];
        }
        driver.expect(QUERIES, &bindings, answers);
    }
}

#[test]
fn null_descriptors_give_zeros() {
    // RADV's, and PAL's, which is a 2D array.
    for null in [vec![0; 8], vec![0, 0, 0, 13 << 28, 0, 0, 0, 0]] {
        for mut driver in drivers() {
            let mut bindings = vec![null.clone(); 8];
            driver.expect(GATHERS, &bindings, [[0; 4]; 4]);
            driver.expect(STORAGE, &bindings, [[0; 4]]);
            driver.expect(SAMPLES, &bindings, [[0; 4], [0x10, 0, 0, 0]]);
            bindings[6] = vec![0; 4];
            driver.expect(QUERIES, &bindings, [[0; 4]; 6]);
        }
    }
}

fn gathered(driver: &mut Driver, cube_bits: u8) -> Vec<Vec<u32>> {
    let nearest = Sampler::new(Filter::Nearest).with_truncation();
    let in_texels = Sampler { unnormalized: true, address_modes: [AddressMode::ClampToEdge; 3], ..nearest };
    let cube = |number| Image::new(Cube, Format::uniform(4, cube_bits, number), [4, 4, 6]);
    let images = [
        (Image::new(D2, FLOAT, [4, 4, 1]), 0, nearest),
        (Image::new(D2, Format::uniform(1, 8, Number::Uint), [4, 4, 1]), 100, in_texels),
        (cube(Number::Uint), 150, nearest),
        (cube(Number::Sint), -100, nearest),
    ];
    let bind = |(image, first, sampler): (Image, i32, Sampler)| {
        let image = driver.counting(image, first);
        [driver.encode(image), sampler.encode(driver.generation()).into()].concat()
    };
    images.map(bind).into()
}

#[test]
fn gathers_take_the_four_middle_texels() {
    for (mut driver, bits) in drivers().map(|driver| (driver, 8)).chain(drivers().map(|driver| (driver, 16)))
    {
        let bindings = gathered(&mut driver, bits);
        assert_eq!(bindings[0][8] >> 27 & 1, 1);
        driver.expect(
            GATHERS,
            &bindings,
            [0, 100, 150, -100].map(|first| [9, 10, 6, 5].map(|at| first + at)),
        );

        driver.pipeline.descriptors.truncated_coordinates = false;
        assert!(driver.run::<4>(GATHERS, &bindings).unwrap_err().to_string().contains("TRUNC_COORD"));
    }
}

fn stored(driver: &mut Driver, storage: Image) -> Vec<Vec<u32>> {
    let sampled = driver.counting(Image { write_compression: true, ..Image::new(D2, INT, [4, 4, 1]) }, 100);
    let sampler = Sampler::new(Filter::Nearest).encode(driver.generation());
    vec![driver.encode(storage), [driver.encode(sampled), sampler.into()].concat()]
}

#[test]
fn reads_clear_write_compression_where_it_harms_them() {
    for mut driver in drivers() {
        let has_bug = ["gfx1032", "gfx1033", "gfx1035", "gfx10-3-generic"].contains(&driver.target.name());
        let image = driver.counting(Image { write_compression: true, ..Image::new(D2, INT, [4, 4, 1]) }, 0);
        let bindings = stored(&mut driver, image);
        let has_bit = match driver.generation() {
            Generation::Gfx6
            | Generation::Gfx7
            | Generation::Gfx8
            | Generation::Gfx9
            | Generation::Cdna1
            | Generation::Cdna2
            | Generation::Cdna3 => false,
            Generation::Gfx10 | Generation::Gfx10_3 | Generation::Gfx11 | Generation::Gfx12 => true,
        };
        assert_eq!(bindings[0][6] >> 20 & 1 == 1, has_bit);
        driver.expect(STORAGE, &bindings, [[9, 14, 109, 115]]);
        driver.expect(STORAGE, &bindings, [[18, 15, 109, 115]]);

        let careful = driver.compile(STORAGE).into_elf();
        driver.pipeline.descriptors.write_compression = false;
        assert_eq!(driver.compile(STORAGE).into_elf() != careful, has_bug, "{}", driver.target);
        let error = driver.run::<1>(STORAGE, &bindings).err();
        assert_eq!(error.is_some_and(|error| error.to_string().contains("WRITE_COMPRESS_ENABLE")), has_bug);
    }
}

#[test]
fn gfx9_reaches_a_slice_of_a_volume() {
    for mut driver in drivers().filter(|driver| driver.machine.has_feature(Feature::BaseSliceBug)) {
        let image = driver.counting(Image { base_layer: 2, ..Image::new(D3, INT, [4, 4, 3]) }, 0);
        let bindings = stored(&mut driver, image);
        driver.expect(STORAGE, &bindings, [[41, 46, 109, 115]]);
        driver.expect(STORAGE, &bindings, [[82, 47, 109, 115]]);
    }
}

/// A combined image and sampler, then an FMASK that reverses the samples, or a null one.
fn compressed(driver: &mut Driver, image: Image, has_fmask: bool) -> Vec<u32> {
    let (image, bits) = (driver.counting(image, 0), Image::fragment_bits(image.samples));
    let mask: u32 = (0..image.samples).map(|sample| (image.samples - 1 - sample) << (bits * sample)).sum();
    let fmask = image.fmask();
    let bytes = mask.to_le_bytes()[..fmask.format.bytes()].repeat(fmask.bytes() / fmask.format.bytes());
    let fmask = Image { address: driver.device.memory.allocate(&bytes), ..fmask };
    [driver.encode(image), vec![0; 4], if has_fmask { driver.encode(fmask) } else { vec![0; 8] }].concat()
}

#[test]
fn samples_go_through_the_fmask() {
    for (samples, has_fmask) in [(2, true), (4, true), (8, true), (4, false)] {
        for mut driver in drivers() {
            let bindings = [(D2Multisample, 1), (D2MultisampleArray, 2)].map(|(dimension, layers)| {
                let image = Image { samples: samples as u32, ..Image::new(dimension, INT, [2, 1, layers]) };
                compressed(&mut driver, image, has_fmask)
            });
            let is_used = has_fmask && driver.machine.has_feature(Feature::Fmask);
            let [first, second] = if is_used { [samples - 1, samples - 2] } else { [0, 1] };
            let colors = [samples + first, samples + second, 2 * samples + second, samples + 1];
            driver.expect(SAMPLES, &bindings, [colors, [first | second << 4, 0, 0, 0]]);
        }
    }
}

#[test]
fn a_layout_without_an_fmask_reads_none() {
    for mut driver in drivers() {
        driver.pipeline = driver.compile(SAMPLES).pipeline().unwrap().clone();
        let bindings = &mut driver.pipeline.layout.as_mut().unwrap().sets[0].bindings;
        bindings.iter_mut().for_each(|binding| binding.fmask_offset = None);
        let bindings = [D2Multisample, D2MultisampleArray].map(|dimension| {
            compressed(&mut driver, Image { samples: 2, ..Image::new(dimension, INT, [2, 1, 2]) }, true)
        });
        driver.expect(SAMPLES, &bindings, [[2, 3, 5, 3], [0x10, 0, 0, 0]]);
    }
}

#[test]
fn sparse_texel_buffers_report_residency() {
    const SPARSE: &[u8] = include_bytes!("shaders/sparse.comp.spv");
    for mut driver in drivers() {
        let address = driver.device.memory.allocate(&(0..16).collect::<Vec<u8>>());
        let format = Some(Format::uniform(4, 8, Number::Sint));
        let texels = Buffer { format, ..Buffer::structured(driver.generation(), address, 4, 4) };
        driver.expect(SPARSE, &[texels.encode(driver.generation()).into()], [[8, 9, 10, 11], [1, 5, 0, 0]]);
        assert!(driver.compile(SPARSE).assembly().unwrap().contains(" tfe"));
    }
}

#[test]
fn a_read_only_pointer_sees_stores_through_its_alias() {
    for mut driver in drivers() {
        let value = driver.device.memory.allocate(&7u32.to_le_bytes());
        let pointers = Buffer::raw(driver.device.memory.allocate(&value.to_le_bytes().repeat(2)), 16);
        let bindings = [pointers.encode(driver.generation()).into()];
        driver.expect(include_bytes!("shaders/aliases.comp.spv"), &bindings, [[7, 8, 0, 0]]);
    }
}

#[test]
fn robust_access_reads_no_sample_that_is_not_there() {
    const OUTSIDE: &[u8] = include_bytes!("shaders/outside.comp.spv");
    for has_fmask in [false, true] {
        for mut driver in representatives() {
            driver.pipeline.robust_image_access = true;
            let image = driver.counting(Image { samples: 4, ..Image::new(D2Multisample, INT, [2, 1, 1]) }, 1);
            let mut binding = compressed(&mut driver, image, has_fmask);
            binding[..8].copy_from_slice(&driver.encode(image));
            let is_used = has_fmask && driver.machine.has_feature(Feature::Fmask);
            let inside = if is_used { [4, 3, 2, 1] } else { [1, 2, 3, 4] };
            driver.expect(OUTSIDE, &[binding], [inside, [0; 4], [0; 4], [0; 4]]);
        }
    }
}

#[test]
fn an_inline_block_is_read_from_the_set() {
    const INLINE: &[u8] = include_bytes!("shaders/inline.comp.spv");
    for mut driver in representatives() {
        driver.pipeline = driver.compile(INLINE).pipeline().unwrap().clone();
        driver.pipeline.robust_buffer_access = true;
        let block = &mut driver.pipeline.layout.as_mut().unwrap().sets[0].bindings[1];
        *block = Binding::new(1, DescriptorKind::InlineUniformBlock, 36);
        block.count = Some(64);
        let rows = [[5, 6, 7, 8], [9, 10, 11, 12], [13, 14, 15, 16], [0; 4], [1, 2, 3, 4]];
        driver.expect(INLINE, &[(1..=20).collect()], rows);
    }
}
