//! Reads the colour, depth and stencil targets, their tests and their blending, from their registers.

use anyhow::{Context, Result, ensure};
use wavesmith_emulator::draw::{
    Blend, BlendEquation, BlendFactor, BlendInput, BlendOp, ColorTarget, DepthTarget, Draw, StencilFace,
    StencilOp, StencilTarget,
};
use wavesmith_emulator::resource::{Compare, Dimension, Format, Image, Number, Select, Storage};
use wavesmith_isa::registers::*;
use wavesmith_isa::{Feature, Target};

use crate::contract::{choose, require};
use crate::packet::bits;

const COLOR_TARGETS: usize = 8;
/// The values of `CB_COLOR_CONTROL.MODE`: whether colours are written.
const COLOR_MODES: [Option<bool>; 2] = [Some(false), Some(true)];
const ROP_COPY: u32 = 0xcc;
const RESOURCE_3D: u32 = 2;
/// Before GFX9, sizes are in tiles of this many texels each way.
const TILE: u32 = 8;

pub fn read(target: Target, registers: &RegisterFile, draw: &mut Draw) -> Result<()> {
    if choose(registers, cb_color_control::MODE, &COLOR_MODES)? {
        draw.color_targets =
            (0..COLOR_TARGETS).map(|index| color(target, registers, index)).collect::<Result<_>>()?;
    }
    (draw.depth, draw.stencil) = (depth(registers)?, stencil(registers)?);
    Ok(())
}

/// One level of an image whose last is `max_level`.
fn view(image: Image, level: u32, max_level: u32) -> Image {
    let storage = Storage::Dense { further_levels: max_level.saturating_sub(level) };
    Image { levels: level + 1, base_level: level, storage, ..image }
}

fn color(target: Target, registers: &RegisterFile, index: usize) -> Result<Option<ColorTarget>> {
    let get = |field: Field| registers.get(field.at(index));
    let write_mask = bits(registers.get(CB_TARGET_MASK), 4 * index as u32, 4) as u8;
    if write_mask == 0 || get(cb_color_info::FORMAT) == 0 {
        return Ok(None);
    }
    let rop = if get(cb_blend_control::DISABLE_ROP3) == 0 {
        registers.get(cb_color_control::ROP3)
    } else {
        ROP_COPY
    };
    ensure!(rop >> 4 == rop & 0xf, "{} = {rop:#x} is not modelled", cb_color_control::ROP3);
    Ok(Some(ColorTarget {
        image: color_image(registers, index)?,
        write_mask,
        blend: (get(cb_blend_control::ENABLE) != 0).then(|| blend(target, registers, index)).transpose()?,
        // Vulkan numbers the rows of the truth table the other way round.
        logic_op: (rop != ROP_COPY).then_some((rop as u8).reverse_bits() & 0xf),
    }))
}

fn color_format(registers: &RegisterFile, index: usize) -> Result<(Format, [Select; 4])> {
    use Number::*;
    use Select::{One, W, X, Y, Z, Zero};
    let numbers = [Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Srgb, Float].map(Some);
    let number = choose(registers, cb_color_info::NUMBER_TYPE.at(index), &numbers)?;
    let field = cb_color_info::FORMAT.at(index);
    let format = Format::from_split_code(registers.get(field), number as u32);
    let format = format.with_context(|| format!("{field} = {:#x} is not modelled", registers.get(field)))?;
    let swaps = match format.channels() {
        1 => [Some(Select::IDENTITY), None, None, Some([Zero, Zero, Zero, X])],
        2 => [Select::IDENTITY, [X, Zero, Zero, Y], [Y, X, Zero, One], [Y, Zero, Zero, X]].map(Some),
        3 => [Some(Select::IDENTITY), None, Some([Z, Y, X, One]), None],
        _ => {
            require(registers, cb_color_attrib::FORCE_DST_ALPHA_1.at(index), 0)?;
            [Select::IDENTITY, Select::BGRA, [W, Z, Y, X], [Y, Z, W, X]].map(Some)
        }
    };
    Ok((format, choose(registers, cb_color_info::COMP_SWAP.at(index), &swaps)?))
}

fn color_image(registers: &RegisterFile, index: usize) -> Result<Image> {
    use cb_color_info::{COMPRESSION, DCC_ENABLE, ENDIAN, FAST_CLEAR};
    for field in [ENDIAN, FAST_CLEAR, COMPRESSION, DCC_ENABLE, cb_color_fdcc_control::FDCC_ENABLE] {
        require(registers, field.at(index), 0)?;
    }
    let get = |field: Field| registers.get(field.at(index));
    let either = |fields: [Field; 2]| registers.either(fields.map(|field| field.at(index)));
    let layers = get(cb_color_view::SLICE_MAX) + 1;
    let [width, height] = if registers.has(CB_COLOR_PITCH) {
        let pitch = (get(cb_color_pitch::TILE_MAX) + 1) * TILE;
        [pitch, (get(cb_color_slice::TILE_MAX) + 1) * TILE * TILE / pitch]
    } else {
        [cb_color_attrib2::MIP0_WIDTH, cb_color_attrib2::MIP0_HEIGHT].map(|field| get(field) + 1)
    };
    let (dimension, depth) = match either([cb_color_attrib::RESOURCE_TYPE, cb_color_attrib3::RESOURCE_TYPE]) {
        RESOURCE_3D => {
            (Dimension::D3, either([cb_color_attrib::MIP0_DEPTH, cb_color_attrib3::MIP0_DEPTH]) + 1)
        }
        _ => (Dimension::D2Array, layers),
    };
    let (format, select) = color_format(registers, index)?;
    let image = Image {
        address: registers.address([CB_COLOR_BASE.at(index), CB_COLOR_BASE_EXT.at(index)]),
        select,
        samples: 1 << get(cb_color_attrib::NUM_FRAGMENTS),
        base_layer: get(cb_color_view::SLICE_START),
        ..Image::new(dimension, format, [width, height, depth])
    };
    let level = either([cb_color_view::MIP_LEVEL, cb_color_view2::MIP_LEVEL]);
    Ok(view(image, level, either([cb_color_attrib2::MAX_MIP, cb_color_attrib3::MAX_MIP])))
}

fn blend(target: Target, registers: &RegisterFile, index: usize) -> Result<Blend> {
    use cb_blend_control::*;
    use {BlendFactor::*, BlendInput::*, BlendOp::*};
    let early = [
        Zero,
        One,
        Color(Source),
        OneMinusColor(Source),
        Alpha(Source),
        OneMinusAlpha(Source),
        Alpha(Destination),
        OneMinusAlpha(Destination),
        Color(Destination),
        OneMinusColor(Destination),
        SourceAlphaSaturate,
    ];
    let late = [
        Color(Constant),
        OneMinusColor(Constant),
        Color(SecondSource),
        OneMinusColor(SecondSource),
        Alpha(SecondSource),
        OneMinusAlpha(SecondSource),
        Alpha(Constant),
        OneMinusAlpha(Constant),
    ];
    let gap: &[_] = if target.has_feature(Feature::FewerBlendFactors) { &[] } else { &[None; 2] };
    let factors = [&early.map(Some)[..], gap, &late.map(Some)].concat();
    let equation = |[source, destination, op]: [Field; 3]| -> Result<_> {
        Ok(BlendEquation {
            source: choose(registers, source.at(index), &factors)?,
            destination: choose(registers, destination.at(index), &factors)?,
            op: choose(registers, op.at(index), &[Add, Subtract, Min, Max, ReverseSubtract].map(Some))?,
        })
    };
    let color = equation([COLOR_SRCBLEND, COLOR_DESTBLEND, COLOR_COMB_FCN])?;
    let is_separate = registers.is_set(SEPARATE_ALPHA_BLEND.at(index));
    Ok(Blend {
        color,
        alpha: if is_separate { equation([ALPHA_SRCBLEND, ALPHA_DESTBLEND, ALPHA_COMB_FCN])? } else { color },
        constant: [0, 1, 2, 3].map(|channel| f32::from_bits(registers.get(CB_BLEND_CONSTANT.at(channel)))),
    })
}

/// Depths and stencil values lie in two images of the same shape. `base` is where it is written and where it is read, low and high.
fn plane(registers: &RegisterFile, base: [Field; 4], format: Format) -> Result<Image> {
    use db_depth_view::*;
    require(registers, base[2], registers.get(base[0]))?;
    require(registers, base[3], registers.get(base[1]))?;
    let layers = (registers.get(SLICE_MAX_HI) << 11 | registers.get(SLICE_MAX)) + 1;
    let [width, height] = if registers.has(DB_DEPTH_SIZE) {
        [db_depth_size::PITCH_TILE_MAX, db_depth_size::HEIGHT_TILE_MAX]
            .map(|field| (registers.get(field) + 1) * TILE)
    } else {
        [db_depth_size_xy::X_MAX, db_depth_size_xy::Y_MAX].map(|field| registers.get(field) + 1)
    };
    let image = Image {
        address: registers.address([base[0], base[1]]),
        samples: 1 << registers.get(db_z_info::NUM_SAMPLES),
        base_layer: registers.get(SLICE_START),
        ..Image::new(Dimension::D2Array, format, [width, height, layers])
    };
    Ok(view(image, registers.either([MIPID, db_depth_view1::MIPID]), registers.get(db_z_info::MAXMIP)))
}

fn depth(registers: &RegisterFile) -> Result<Option<DepthTarget>> {
    use db_depth_control::*;
    let [tests, has_bounds] = [Z_ENABLE, DEPTH_BOUNDS_ENABLE].map(|field| registers.is_set(field));
    if !registers.is_set(db_z_info::FORMAT) || !(tests || has_bounds) {
        return Ok(None);
    }
    let formats = [
        None,
        Some(Format::uniform(1, 16, Number::Unorm)),
        None,
        Some(Format::uniform(1, 32, Number::Float)),
    ];
    let is_read_only = registers.either([db_depth_view::Z_READ_ONLY, db_depth_view1::Z_READ_ONLY]) != 0;
    Ok(Some(DepthTarget {
        image: plane(
            registers,
            [DB_Z_WRITE_BASE, DB_Z_WRITE_BASE_HI, DB_Z_READ_BASE, DB_Z_READ_BASE_HI],
            choose(registers, db_z_info::FORMAT, &formats)?,
        )?,
        compare: if tests { Compare::from_code(registers.get(ZFUNC)) } else { Compare::Always },
        write: tests && registers.is_set(Z_WRITE_ENABLE) && !is_read_only,
        bounds: has_bounds.then(|| {
            [DB_DEPTH_BOUNDS_MIN, DB_DEPTH_BOUNDS_MAX].map(|field| f32::from_bits(registers.get(field)))
        }),
    }))
}

fn stencil(registers: &RegisterFile) -> Result<Option<StencilTarget>> {
    if !registers.is_set(db_stencil_info::FORMAT) || !registers.is_set(db_depth_control::STENCIL_ENABLE) {
        return Ok(None);
    }
    let image = plane(
        registers,
        [DB_STENCIL_WRITE_BASE, DB_STENCIL_WRITE_BASE_HI, DB_STENCIL_READ_BASE, DB_STENCIL_READ_BASE_HI],
        Format::uniform(1, 8, Number::Uint),
    )?;
    let back = registers.get(db_depth_control::BACKFACE_ENABLE) as usize;
    Ok(Some(StencilTarget { image, faces: [stencil_face(registers, 0)?, stencil_face(registers, back)?] }))
}

/// `side` is 0 for the front and 1 for the back.
fn stencil_face(registers: &RegisterFile, side: usize) -> Result<StencilFace> {
    use StencilOp::*;
    use {
        db_stencil_control::*, db_stencil_opval::*, db_stencil_read_mask::*, db_stencil_ref::*,
        db_stencil_write_mask::*, db_stencilrefmask::*,
    };
    let byte = |old: Field, new: [Field; 2]| registers.either([old.at(side), new[side]]) as u8;
    // The operations that count add or subtract this.
    let counts_by_one = byte(STENCILOPVAL, [OPVAL, OPVAL_BF]) == 1;
    let counting = |op| counts_by_one.then_some(op);
    let ops = [
        Some(Keep),
        Some(Zero),
        None,
        Some(Replace),
        None,
        counting(IncrementClamp),
        counting(DecrementClamp),
        Some(Invert),
        counting(IncrementWrap),
        counting(DecrementWrap),
    ];
    let is_read_only =
        registers.either([db_depth_view::STENCIL_READ_ONLY, db_depth_view1::STENCIL_READ_ONLY]) != 0;
    Ok(StencilFace {
        compare: Compare::from_code(
            registers.get([db_depth_control::STENCILFUNC, db_depth_control::STENCILFUNC_BF][side]),
        ),
        reference: byte(STENCILTESTVAL, [TESTVAL, TESTVAL_BF]),
        compare_mask: byte(STENCILMASK, [TESTMASK, TESTMASK_BF]),
        write_mask: if is_read_only { 0 } else { byte(STENCILWRITEMASK, [WRITEMASK, WRITEMASK_BF]) },
        fail: choose(registers, [STENCILFAIL, STENCILFAIL_BF][side], &ops)?,
        depth_fail: choose(registers, [STENCILZFAIL, STENCILZFAIL_BF][side], &ops)?,
        pass: choose(registers, [STENCILZPASS, STENCILZPASS_BF][side], &ops)?,
    })
}
