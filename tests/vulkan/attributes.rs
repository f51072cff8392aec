//! Vertex input, fixed and dynamic, against Vulkan's definitions of the formats.

use rustc_apfloat::ieee::{Half, Single};
use rustc_apfloat::{Float, FloatConvert};
use wavesmith::vulkan::{
    Format, Primitives, Rate, VertexAttribute, VertexBinding, VertexBuffer, VertexInput,
};
use wavesmith_emulator::Program;
use wavesmith_emulator::draw::{Draw, Topology};
use wavesmith_emulator::resource::Buffer;
use wavesmith_isa::Feature;

use crate::driver::{Driver, representatives};

const SHADERS: [&[u8]; 2] =
    [include_bytes!("shaders/attributes.vert.spv"), include_bytes!("shaders/nothing.frag.spv")];
const LOCATIONS: usize = 5;
/// The shader reads only the second and the fourth component here.
const PARTIAL: u32 = 4;
const VERTICES: u32 = 4;
const FIRST_VERTEX: u32 = 1;
const INSTANCES: std::ops::Range<u32> = 2..9;

fn formats() -> impl Iterator<Item = Format> {
    (0..200).filter_map(Format::of_vertex_attribute)
}

/// Each component's letter and width, from the lowest bits up.
fn components(format: Format) -> Vec<(char, usize)> {
    let name = format.to_string();
    let layout = name.split('_').next().unwrap();
    let widths = layout.split(char::is_alphabetic).skip(1).map(|width| width.parse().unwrap());
    let mut all = Vec::from_iter(layout.chars().filter(|letter| letter.is_alphabetic()).zip(widths));
    if name.contains("PACK") {
        all.reverse();
    }
    all
}

fn size(format: Format) -> usize {
    components(format).iter().map(|component| component.1).sum::<usize>() / 8
}

/// What a shader gets of the attribute at the start of `bytes`: four dwords, or all those of 64-bit components.
fn decode(format: Format, bytes: &[u8]) -> Vec<u32> {
    let (name, mut start) = (format.to_string(), 0);
    if name.contains("64") {
        return bytes[..size(format)].as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).collect();
    }
    let half = |bits: u64| -> u32 {
        let single: Single = Half::from_bits(bits.into()).convert(&mut false).value;
        single.to_bits() as u32
    };
    let mut channels = vec![0, 0, 0, if name.contains("INT") { 1 } else { 1f32.to_bits() }];
    for (letter, width) in components(format) {
        let bit = |at: usize| u64::from(bytes[(start + at) / 8] >> ((start + at) % 8) & 1) << at;
        let bits: u64 = (0..width).map(bit).sum();
        let (signed, most) = ((bits << (64 - width)) as i64 >> (64 - width), (1u64 << width) - 1);
        channels["RGBA".find(letter).unwrap()] = match name.split('_').nth(1).unwrap() {
            "UNORM" => (bits as f32 / most as f32).to_bits(),
            "SNORM" => (signed as f32 / (most / 2) as f32).max(-1.0).to_bits(),
            "USCALED" => (bits as f32).to_bits(),
            "SSCALED" => (signed as f32).to_bits(),
            "SINT" => signed as u32,
            "SFLOAT" if width == 16 => half(bits),
            "UFLOAT" => half(bits << (15 - width)),
            _ => bits as u32,
        };
        start += width;
    }
    channels
}

/// One attribute with a buffer of its own, which holds it `count` times.
#[derive(Clone, Copy, Debug)]
struct Stream {
    location: u32,
    format: Format,
    offset: u32,
    stride: u32,
    count: u32,
    divisor: Option<u32>,
}

impl Stream {
    fn new(location: u32, format: Format) -> Stream {
        Stream { location, format, offset: 0, stride: 32, count: 12, divisor: None }
    }

    /// It ends one byte short of another element.
    fn contents(&self) -> Vec<u8> {
        let end = (self.offset + self.count * self.stride.max(1)) as usize + size(self.format) - 1;
        let mut state = self.location + 1;
        let next = |_| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 24) as u8
        };
        (0..end).map(next).collect()
    }

    fn expected(&self, vertex: u32, instance: u32) -> Vec<u32> {
        let index = self.divisor.map_or(FIRST_VERTEX + vertex, |divisor| {
            INSTANCES.start + instance.checked_div(divisor).unwrap_or(0)
        });
        let (contents, start) = (self.contents(), (self.offset + index * self.stride) as usize);
        decode(self.format, contents.get(start..start + size(self.format)).unwrap_or(&[0; 32]))
    }
}

fn describe(streams: &[Stream]) -> VertexInput {
    let mut input = VertexInput::default();
    for (number, stream) in (0..).zip(streams) {
        let rate = if stream.divisor.is_some() { Rate::Instance } else { Rate::Vertex };
        input.bindings.push_mut(VertexBinding::new(number, rate)).divisor = stream.divisor;
        input.attributes.push(VertexAttribute::new(stream.location, number, stream.format, stream.offset));
    }
    input
}

fn load(driver: &mut Driver, input: VertexInput) -> Program {
    (driver.pipeline.vertex_input, driver.pipeline.primitives) = (Some(input), Primitives::Points);
    let output = driver.link(&SHADERS);
    driver.device.load(output.elf()).unwrap()
}

fn load_dynamic(driver: &mut Driver) -> Program {
    let mut input = VertexInput::default();
    input.dynamic = true;
    load(driver, input)
}

fn points() -> Draw {
    Draw {
        base_vertex: FIRST_VERTEX as i32,
        instances: INSTANCES,
        ..Draw::new(Topology::Points, VERTICES, [1, 1])
    }
}

/// The dwords that each vertex of each instance has read.
fn run(driver: &mut Driver, program: &Program, mut draw: Draw) -> Vec<Vec<u32>> {
    let (bytes, generation) = (16 * LOCATIONS * VERTICES as usize * INSTANCES.len(), driver.generation());
    let memory = &mut driver.device.memory;
    let result = memory.allocate(&vec![0xcd; bytes]);
    let set = Buffer::raw(result, bytes as u32).encode(generation).map(u32::to_le_bytes);
    draw.user_data =
        vec![memory.allocate_table(set.as_flattened()) as u32, FIRST_VERTEX, INSTANCES.start, VERTICES];
    driver.device.draw(program, &draw).unwrap_or_else(|error| panic!("{}: {error}", driver.target));
    let rows = driver.device.memory.read(result, bytes).unwrap().chunks(16 * LOCATIONS);
    rows.map(|row| row.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).collect()).collect()
}

/// Draws, and gives the table's mask of the locations that are loaded a component at a time.
fn check(driver: &mut Driver, program: &Program, streams: &[Stream]) -> u32 {
    let generation = driver.generation();
    let mut draw = points();
    let memory = &mut driver.device.memory;
    let buffers = Vec::from_iter(streams.iter().map(|stream| {
        let contents = stream.contents();
        VertexBuffer::new(memory.allocate(&contents), contents.len() as u64, stream.stride)
    }));
    if driver.pipeline.vertex_input.as_ref().unwrap().dynamic {
        draw.vertex_table = driver.target.vertex_table(&describe(streams), &buffers).unwrap().into();
    } else {
        let in_bytes = driver.machine.has_feature(Feature::RecordsInBytes);
        let descriptor = |(it, stream): (&VertexBuffer, &Stream)| Buffer {
            records: if in_bytes || it.stride == 0 { it.bytes as u32 } else { stream.count },
            ..Buffer::structured(generation, it.address, it.stride, 0)
        };
        draw.vertex_buffers = buffers.iter().zip(streams).map(descriptor).collect();
    }
    let (split, is_fixed) = (draw.vertex_table.get(1).copied().unwrap_or(0), draw.vertex_table.is_empty());
    let rows = run(driver, program, draw);
    for ((at, row), stream) in (0..).zip(&rows).flat_map(|row| streams.iter().map(move |it| (row, it))) {
        let found = row.iter().copied().skip(4 * stream.location as usize);
        for (dword, (found, expected)) in found.zip(stream.expected(at % VERTICES, at / VERTICES)).enumerate()
        {
            // With fixed input the shader's type, and not the format, says what kind of 1 an alpha is.
            let is_default = dword == 3 && is_fixed && components(stream.format).len() < 4;
            let expected = if is_default && size(stream.format) < 16 { 1 } else { expected };
            let is_nan = |bits| f32::from_bits(bits).is_nan() && stream.format.to_string().contains("FLOAT");
            let is_unread = stream.location + dword as u32 / 4 == PARTIAL && dword % 2 == 0;
            assert!(
                found == expected || is_unread || is_nan(found) && is_nan(expected),
                "{}, {stream:?}, row {at}, dword {dword}: {found:#x}, and not {expected:#x}",
                driver.target
            );
        }
    }
    split
}

#[test]
fn formats_have_vulkans_numbers() {
    let mut count = 0;
    for (number, format) in (0..200).filter_map(|it| Some((it, Format::of_vertex_attribute(it)?))) {
        assert_eq!(format.to_string(), format!("{:?}", ash::vk::Format::from_raw(number as i32)));
        assert_eq!(format.to_string().parse(), Ok(format));
        count += 1;
    }
    assert_eq!(count, 107);
}

#[test]
fn one_shader_reads_every_format() {
    for mut driver in representatives() {
        let program = load_dynamic(&mut driver);
        let three_bytes = Stream::new(2, "R8G8B8_UINT".parse().unwrap());
        for format in formats() {
            let both =
                [Stream::new(0, format), Stream::new(if size(format) > 16 { 3 } else { PARTIAL }, format)];
            let (name, split) = (format.to_string(), check(&mut driver, &program, &both));
            let widths = Vec::from_iter(components(format).iter().map(|it| it.1));
            let has_signed_alpha = widths.contains(&2) && name.contains("_S");
            let is_lacking = widths == [8; 3] || widths == [16; 3];
            assert_eq!(
                split != 0,
                is_lacking || has_signed_alpha && driver.machine.has_feature(Feature::UnsignedAlphaBug),
                "{name}"
            );

            // Aligned only to a component, and beside an attribute that is split on every processor.
            let unit = if name.contains("PACK") { 4 } else { widths[0].min(32) as u32 / 8 };
            let [first, second] = both.map(|it| Stream { offset: unit, stride: 32 + unit, ..it });
            let split = check(&mut driver, &program, &[first, second]);
            let has_bug = driver.machine.has_feature(Feature::TypedLoadAlignmentBug);
            assert!(split != 0 || !has_bug || unit == 4 || widths.len() == 1, "{name}");
            check(&mut driver, &program, &[first, second, three_bytes]);
        }
    }
}

#[test]
fn rates_and_ranges_come_from_the_draw() {
    for mut driver in representatives() {
        let program = load_dynamic(&mut driver);
        for format in ["R32G32_SFLOAT", "B8G8R8A8_SNORM", "R16G16B16_SINT", "R64G64B64_SFLOAT"] {
            let stream = Stream { offset: 64, ..Stream::new(1, format.parse().unwrap()) };
            for divisor in [None, Some(0), Some(1), Some(2), Some(3), Some(u32::MAX)] {
                for (stride, count) in [(32, 12), (32, 3), (32, 0), (0, 1), (0, 0)] {
                    let neighbour = Stream::new(0, "R32_UINT".parse().unwrap());
                    check(&mut driver, &program, &[Stream { divisor, stride, count, ..stream }, neighbour]);
                }
            }
        }
    }
}

#[test]
fn fixed_input_agrees() {
    for mut driver in representatives().filter(|it| it.target.wave_size() == it.target.wave_sizes().next()) {
        let short = Vec::from_iter(formats().filter(|&format| size(format) <= 16));
        for formats in short.chunks(4) {
            let streams = Vec::from_iter((0..).zip(formats).map(|(location, &it)| Stream::new(location, it)));
            let program = load(&mut driver, describe(&streams));
            check(&mut driver, &program, &streams);
        }
    }
}

#[test]
fn attributes_may_reach_beyond_their_stride() {
    for mut driver in representatives().filter(|it| it.target.wave_size() == it.target.wave_sizes().next()) {
        let stream =
            |location, name: &str, offset| Stream { offset, ..Stream::new(location, name.parse().unwrap()) };
        let streams = [
            stream(0, "R32G32B32A32_UINT", 0),
            stream(1, "R16G16B16A16_SINT", 40),
            Stream { divisor: Some(0), ..stream(2, "R32G32B32A32_UINT", 64) },
            // Its last vertices lie outside the buffer.
            Stream { count: 3, ..stream(3, "A2B10G10R10_UINT_PACK32", 36) },
        ];
        for is_dynamic in [false, true] {
            let program =
                if is_dynamic { load_dynamic(&mut driver) } else { load(&mut driver, describe(&streams)) };
            for stride in [0, 4, 32] {
                check(&mut driver, &program, &streams.map(|it| Stream { stride, ..it }));
            }
        }
    }
}

#[test]
fn null_buffers_read_zeros() {
    for mut driver in representatives() {
        let formats = ["R32G32B32A32_SFLOAT", "R8G8B8A8_UNORM", "A2B10G10R10_SNORM_PACK32", "R64G64_UINT"];
        let streams =
            Vec::from_iter((0..).zip(formats).map(|(at, name)| Stream::new(at, name.parse().unwrap())));
        for is_dynamic in [false, true] {
            let mut input = describe(&streams);
            input.dynamic = is_dynamic;
            let table = if is_dynamic {
                driver.target.vertex_table(&input, &[]).unwrap().into()
            } else {
                vec![0; 16]
            };
            let program = load(&mut driver, input);
            let rows = run(&mut driver, &program, Draw { vertex_table: table, ..points() });
            assert!(rows.iter().all(|row| row[..16] == [0; 16]), "{}", driver.target);
        }
    }
}

#[test]
fn what_a_table_cannot_hold_is_refused() {
    let target: wavesmith::Target = "gfx1030".parse().unwrap();
    let refusal = |streams: &[(u32, &str)], address, stride| {
        let streams = Vec::from_iter(streams.iter().map(|it| Stream::new(it.0, it.1.parse().unwrap())));
        let buffers = [VertexBuffer::new(address, 64, stride); 2];
        target.vertex_table(&describe(&streams), &buffers).unwrap_err().to_string()
    };
    assert!(refusal(&[(3, "R16G16_UINT")], 1, 4).contains("location 3 is R16G16_UINT, so its address"));
    assert!(refusal(&[(0, "R32_UINT")], 0, 6).contains("multiples of 4"));
    assert!(refusal(&[(0, "R32_UINT")], 0, 1 << 14).contains("limit of 16383"));
    assert!(refusal(&[(0, "R8G8B8A8_SRGB")], 0, 4).contains("no vertex format"));
    assert!(refusal(&[(0, "R64G64B64_UINT"), (1, "R8_UINT")], 0, 32).contains("cover location 1"));
    assert!(refusal(&[(31, "R64G64B64_UINT")], 0, 32).contains("limit of 32"));
}
