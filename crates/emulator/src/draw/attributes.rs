//! The attributes that a pixel wave gets of a face, and the order of its vertices there.

use half::f16;
use wavesmith_isa::registers::*;

use super::raster::Face;
use super::state::ProvokingVertex;
use crate::word::Word;

/// In `SPI_PS_INPUT_CNTL`'s offset: the attribute is a constant or, if flat, comes as its three vertices.
const NO_SOURCE: u32 = 1 << 5;

/// Whether a pixel shader with `count` attributes can tell how a triangle's vertices are rotated.
pub(super) fn sees_rotation(registers: &RegisterFile, count: usize) -> bool {
    use spi_ps_input_cntl::*;
    let is_by_vertex =
        |index| registers.get(OFFSET.at(index)) & NO_SOURCE != 0 && registers.is_set(FLAT_SHADE.at(index));
    registers.is_set(spi_shader_pgm_rsrc1_ps::LOAD_PROVOKING_VTX) || (0..count).any(is_by_vertex)
}

/// A face as the hardware has set it up. It may start a triangle at any vertex, and give a line's end any two weights.
pub(super) struct Setup {
    pub face: Face,
    /// Where the first vertex has gone, if the hardware takes those liberties.
    pub rotation: Option<usize>,
}

impl Setup {
    /// The place of the first vertex.
    pub fn first(&self) -> usize {
        self.rotation.filter(|_| self.face.corners_drawn == 3).unwrap_or(0)
    }

    /// The hardware's two weights, from those of the second and third vertex.
    pub fn weights(&self, [i, j]: [f32; 2]) -> [f32; 2] {
        match self.first() {
            0 if self.rotation.is_some() && self.face.corners_drawn == 2 => [(i + j) / 2.0; 2],
            0 => [i, j],
            1 => [1.0 - i - j, i],
            _ => [j, 1.0 - i - j],
        }
    }
}

/// P0, P10 and P20 of each channel of an attribute.
pub(super) fn terms(
    setup @ Setup { face, .. }: &Setup,
    registers: &RegisterFile,
    attribute: usize,
    is_per_primitive: bool,
    provoking: ProvokingVertex,
) -> [[Word; 3]; 4] {
    use spi_ps_input_cntl::*;
    let [offset, default] = [OFFSET, DEFAULT_VAL].map(|field| registers.get(field.at(attribute)));
    let [is_flat, is_sprite, has_halves, is_marked] =
        [FLAT_SHADE, PT_SPRITE_TEX, FP16_INTERP_MODE, PRIM_ATTR]
            .map(|field| registers.is_set(field.at(attribute)));
    let floats = |values: [f32; 3]| values.map(|value| Word::new(value.to_bits()));
    if is_sprite && face.is_point && registers.is_set(spi_interp_control_0::PNT_SPRITE_ENA) {
        return [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [0.0; 3], [1.0, 0.0, 0.0]].map(floats);
    }
    let has_source = offset & NO_SOURCE == 0;
    if !has_source && !is_flat {
        let [color, alpha] = [2, 1].map(|bit| f32::from(default & bit != 0));
        return [color, color, color, alpha].map(|value| floats([value, 0.0, 0.0]));
    }
    let slot = (offset & !NO_SOURCE) as usize;
    if is_per_primitive || is_marked {
        let words = face.vertices[0].primitive_attributes.get(slot).unwrap_or(&[Word::UNDEFINED; 4]);
        return words.map(|word| [word, Word::ZERO, Word::ZERO]);
    }
    [0, 1, 2, 3].map(|channel| {
        let drawn = face
            .vertices
            .each_ref()
            .map(|vertex| vertex.attributes.get(slot).map_or(Word::UNDEFINED, |words| words[channel]));
        let [a, b, c] = [3, 4, 5].map(|place| drawn[(place - setup.first()) % 3]);
        match (has_source, is_flat) {
            (false, _) if registers.is_set(ROTATE_PC_PTR.at(attribute)) => drawn,
            (false, _) => [a, b, c],
            (true, true) => [drawn[provoking.corner(3)], Word::ZERO, Word::ZERO],
            (true, false) => [a, difference(b, a, has_halves), difference(c, a, has_halves)],
        }
    })
}

fn difference(to: Word, from: Word, halves: bool) -> Word {
    if !halves {
        return Word::tainted(
            (f32::from_bits(to.bits) - f32::from_bits(from.bits)).to_bits(),
            to.poison | from.poison != 0,
        );
    }
    [0, 16].into_iter().fold(Word::ZERO, |word, offset| {
        let [to, from] = [to, from].map(|word| word.field(offset, 16));
        let bits = (f16::from_bits(to.bits as u16) - f16::from_bits(from.bits as u16)).to_bits();
        word.with_field(offset, 16, Word::tainted(bits.into(), to.poison | from.poison != 0))
    })
}
