//! The rasteriser, with a pipeline that passes positions and colours through.

use wavesmith_elf::Container;
use wavesmith_elf::pal::*;
use wavesmith_emulator::draw::*;
use wavesmith_emulator::resource::{Buffer, Compare, Dimension, Format, Image, Number};
use wavesmith_emulator::{Device, Error, PixelInput};
use wavesmith_isa::Opcode::*;
use wavesmith_isa::{Counter, ExportTarget, Inst, ModifierFlags as Flags, Modifiers, Operand};

use crate::assemble::*;

const SIZE: u32 = 4;
const FLOAT: Format = Format::uniform(1, 32, Number::Float);
/// A position, then the value to interpolate.
type Vertex = [f32; 5];

fn pipeline(last_export: Flags) -> Vec<u8> {
    let target = target("gfx900");
    let fetch = |opcode, def, offset| {
        op(opcode, def, [Operand::sgprs(0, 4), v(0), int(0)])
            .with_modifiers(Modifiers { flags: Flags::IDXEN, ..Modifiers::offset(offset) })
    };
    let vertex = [
        fetch(BufferLoadB128, Operand::vgprs(4, 4), 0),
        fetch(BufferLoadB32, v(8), 16),
        wait(target, Counter::Load, 0),
        export(ExportTarget::Position(0), [v(4), v(5), v(6), v(7)], Flags::DONE),
        export(ExportTarget::Parameter(0), [v(8); 4], Flags::empty()),
    ];
    let pixel = [
        op(SMovB32, Operand::M0, [s(0)]),
        Inst::with_imm(SNop, 0),
        op(VInterpP1F32, v(2), [v(0)]),
        op(VInterpP2LegacyF32, v(2), [v(1), v(2)]),
        export(ExportTarget::Mrt(0), [v(2), Operand::Off, Operand::Off, Operand::Off], last_export),
    ];
    let functions =
        vec![function(target, "_amdgpu_vs_main", &vertex), function(target, "_amdgpu_ps_main", &pixel)];
    let inputs = Some(PsInputs::from_bits(1 << PixelInput::PerspectiveCenter as u32));
    let registers = GraphicsRegisters {
        spi_shader_pos_format: Some([4, 0, 0, 0, 0]),
        spi_vs_out_config: Some(SpiVsOutConfig::default()),
        spi_ps_input_ena: inputs,
        spi_ps_input_addr: inputs,
        spi_ps_input_cntl: vec![SpiPsInputCntl::default()],
        spi_ps_in_control: Some(SpiPsInControl { num_interps: 1, ..SpiPsInControl::default() }),
        spi_shader_col_format: Some(SpiShaderColFormat::from_bits(1)),
        cb_shader_mask: Some(CbShaderMask::from_bits(1)),
        ..GraphicsRegisters::default()
    };
    let hardware_stages = vec![
        (Stage::Vs, HardwareStage::new(&functions[0], target, &[0, 1, 2, 3].map(UserData::Entry))),
        (Stage::Ps, HardwareStage::new(&functions[1], target, &[])),
    ];
    let pipeline = Pipeline { hardware_stages, graphics_registers: Some(registers), ..Pipeline::default() };
    object(target, Container::Pal(Box::new(pipeline)), functions)
}

fn filled(device: &mut Device, value: f32) -> Image {
    let address = device.memory.allocate(&value.to_le_bytes().repeat((SIZE * SIZE) as usize));
    Image { address, ..Image::new(Dimension::D2, FLOAT, [SIZE, SIZE, 1]) }
}

/// The rows of a picture in which each fragment adds its value to its pixel.
fn try_render(
    object: &[u8],
    topology: Topology,
    vertices: &[Vertex],
    adjust: impl Fn(&mut Device, &mut Draw),
) -> Result<Vec<[f32; 4]>, Error> {
    let mut device = Device::default();
    let program = device.load(object)?;
    let data = device
        .memory
        .allocate(&vertices.iter().flatten().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>());
    let generation = program.target().generation();
    let image = filled(&mut device, 0.0);
    let sum = BlendEquation { source: BlendFactor::One, destination: BlendFactor::One, op: BlendOp::Add };
    let mut draw = Draw {
        user_data: Buffer::structured(generation, data, size_of::<Vertex>() as u32, vertices.len() as u32)
            .encode(generation)
            .into(),
        color_targets: vec![Some(ColorTarget {
            blend: Some(Blend { color: sum, alpha: sum, constant: [0.0; 4] }),
            ..image.into()
        })],
        ..Draw::new(topology, vertices.len() as u32, [SIZE; 2])
    };
    adjust(&mut device, &mut draw);
    device.draw(&program, &draw)?;
    let pixels = device.memory.read(image.address, image.bytes())?.as_chunks().0.iter();
    let rounded: Vec<f32> =
        pixels.map(|&bytes| (f32::from_le_bytes(bytes) * 1024.0).round() / 1024.0).collect();
    Ok(rounded.as_chunks().0.to_vec())
}

fn render(topology: Topology, vertices: &[Vertex], adjust: impl Fn(&mut Device, &mut Draw)) -> Vec<[f32; 4]> {
    try_render(&pipeline(Flags::DONE | Flags::VALID_MASK), topology, vertices, adjust).unwrap()
}

/// A strip over the whole picture, from what its left and right edges have for z, w and the value.
fn screen(left: [f32; 3], right: [f32; 3]) -> [Vertex; 4] {
    [(-1.0, -1.0, left), (1.0, -1.0, right), (-1.0, 1.0, left), (1.0, 1.0, right)]
        .map(|(x, y, [z, w, value])| [x * w, y * w, z * w, w, value])
}

const FLAT: [f32; 3] = [0.5, 1.0, 1.0];

#[test]
fn triangles_that_share_an_edge_cover_each_pixel_once() {
    assert_eq!(render(Topology::TriangleStrip, &screen(FLAT, FLAT), |_, _| {}), [[1.0; 4]; 4]);
}

#[test]
fn interpolation_is_perspective_correct() {
    // At the fraction t of the width the value is 8 (t / 3) / (1 - t + t / 3).
    let expected =
        [0.125, 0.375, 0.625, 0.875f32].map(|t| (8.0 * t / (3.0 - 2.0 * t) * 1024.0).round() / 1024.0);
    assert_eq!(
        render(Topology::TriangleStrip, &screen([0.5, 1.0, 0.0], [0.5, 3.0, 8.0]), |_, _| {}),
        [expected; 4]
    );
}

#[test]
fn depth_clips_unless_it_is_clamped() {
    let slope = screen([-1.0, 1.0, 1.0], [1.0, 1.0, 1.0]);
    assert_eq!(render(Topology::TriangleStrip, &slope, |_, _| {}), [[0.0, 0.0, 1.0, 1.0]; 4]);
    assert_eq!(render(Topology::TriangleStrip, &slope, |_, draw| draw.depth_clip = false), [[1.0; 4]; 4]);
}

#[test]
fn the_depth_test_sees_the_bias() {
    let biased = |slope| {
        render(Topology::TriangleStrip, &screen([0.0, 1.0, 1.0], [1.0, 1.0, 1.0]), |device, draw| {
            draw.depth = Some(DepthTarget {
                image: filled(device, 0.5),
                compare: Compare::Less,
                write: true,
                bounds: None,
            });
            draw.depth_bias.slope = slope;
        })
    };
    assert_eq!(biased(0.0), [[1.0, 1.0, 0.0, 0.0]; 4]);
    assert_eq!(biased(1.0), [[1.0, 0.0, 0.0, 0.0]; 4]);
}

#[test]
fn faces_are_culled_by_their_winding() {
    let drawn = |cull| {
        render(Topology::TriangleStrip, &screen(FLAT, FLAT), |_, draw| {
            (draw.cull, draw.front_is_clockwise) = (cull, true)
        })
    };
    assert_eq!((drawn([false, true]), drawn([true, false])), (vec![[1.0; 4]; 4], vec![[0.0; 4]; 4]));
}

#[test]
fn a_restart_parts_a_strip() {
    let ends = [(-1.0, -0.75), (1.0, -0.75), (-1.0, 0.25), (0.0, 0.25)].map(|(x, y)| [x, y, 0.5, 1.0, 1.0]);
    let picture = render(Topology::LineStrip, &ends, |_, draw| draw.indices.insert(2, None));
    assert_eq!(picture, [[1.0; 4], [0.0; 4], [1.0, 1.0, 0.0, 0.0], [0.0; 4]]);
}

#[test]
fn polygon_modes_draw_corners_and_edges() {
    let corners = [(-0.75, -0.75), (0.75, -0.75), (-0.75, 0.75)].map(|(x, y)| [x, y, 0.5, 1.0, 1.0]);
    let drawn = |mode| render(Topology::Triangles, &corners, |_, draw| draw.polygon_mode = mode);
    assert_eq!(drawn(PolygonMode::Point), [[1.0, 0.0, 0.0, 1.0], [0.0; 4], [0.0; 4], [1.0, 0.0, 0.0, 0.0]]);
    let edges = drawn(PolygonMode::Line);
    assert_eq!([edges[0][1], edges[1][0], edges[1][2], edges[1][1], edges[3][3]], [1.0, 1.0, 1.0, 0.0, 0.0]);
}

#[test]
fn three_corners_make_a_rectangle_in_any_order() {
    let corners =
        [(-1.0, -1.0, 0.0), (-1.0, 0.0, 0.0), (0.0, -1.0, 4.0)].map(|(x, y, value)| [x, y, 0.5, 1.0, value]);
    for first in 0..3 {
        let turned = [0, 1, 2].map(|index| corners[(first + index) % 3]);
        let picture = render(Topology::Rectangles, &turned, |_, draw| draw.cull = [true; 2]);
        assert_eq!(picture, [[1.0, 3.0, 0.0, 0.0], [1.0, 3.0, 0.0, 0.0], [0.0; 4], [0.0; 4]]);
    }
}

#[test]
fn a_line_that_is_not_strict_has_one_pixel_in_each_column() {
    let ends = [(-1.0, -0.8), (0.8, 1.0)].map(|(x, y)| [x, y, 0.5, 1.0, 1.0]);
    let covered = |is_strict| {
        let picture = render(Topology::Lines, &ends, |_, draw| draw.strict_lines = is_strict);
        picture.as_flattened().iter().sum::<f32>()
    };
    assert_eq!((covered(false), covered(true)), (4.0, 7.0));
}

#[test]
fn a_masked_sample_is_not_covered() {
    assert_eq!(
        render(Topology::TriangleStrip, &screen(FLAT, FLAT), |_, draw| draw.sample_mask = 2),
        [[0.0; 4]; 4]
    );
}

#[test]
fn a_stage_has_its_own_wave_size_without_the_enables_of_the_stages() {
    let target = target("gfx1030");
    let body = [mov(v(1), float(1.0)), export(ExportTarget::Position(0), [v(1); 4], Flags::DONE)];
    let functions = vec![function(target, "_amdgpu_vs_main", &body)];
    let registers =
        GraphicsRegisters { spi_shader_pos_format: Some([4, 0, 0, 0, 0]), ..GraphicsRegisters::default() };
    let hardware_stages = vec![(Stage::Vs, HardwareStage::new(&functions[0], target, &[]))];
    let pipeline = Pipeline { hardware_stages, graphics_registers: Some(registers), ..Pipeline::default() };
    let mut device = Device::default();
    let program = device.load(&object(target, Container::Pal(Box::new(pipeline)), functions)).unwrap();
    assert_eq!(device.draw(&program, &Draw::new(Topology::Points, 64, [1; 2])).unwrap().waves, 2);
}

#[test]
fn the_last_export_must_be_done() {
    let result =
        try_render(&pipeline(Flags::VALID_MASK), Topology::TriangleStrip, &screen(FLAT, FLAT), |_, _| {});
    assert!(matches!(result, Err(Error::Contract(_))), "{result:?}");
}
