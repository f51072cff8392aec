//! What the hardware prepares for a pixel wave: its input VGPRs, and its attributes in LDS.

use std::ops::Range;

use wavesmith_elf::pal::Pipeline;

use crate::error::Error;
use crate::exec::{ATTRIBUTE_BYTES, Lds, parameter_offset};
use crate::wave::Wave;
use crate::word::Word;

/// The VGPRs that a pixel wave would have if every input were enabled.
pub const PIXEL_INPUT_VGPRS: usize = 24;
/// Parameters start here in LDS and not at 0, so that a stale m0 shows.
const PARAMETERS: u32 = 0x180;
const SPI_PS_INPUT_ENA: u32 = 0xa1b3;
const SPI_PS_INPUT_ADDR: u32 = 0xa1b4;
/// The same two on GFX12.
const MOVED_INPUT_REGISTERS: [u32; 2] = [0xa197, 0xa198];

/// The inputs of a pixel wave, in the order of their enable bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PixelInput {
    /// Perspective-correct weights of the second and third vertex, at the sample.
    PerspectiveSample,
    /// The same at the pixel's centre.
    PerspectiveCenter,
    /// The same at a covered point.
    PerspectiveCentroid,
    /// Both weights divided by w, and 1/w.
    PullModel,
    /// Screen-space weights at the sample.
    LinearSample,
    /// The same at the pixel's centre.
    LinearCenter,
    /// The same at a covered point.
    LinearCentroid,
    /// The line stipple coordinate.
    Stipple,
    /// The position's x, y, z and w, each with its own enable bit.
    PositionX,
    /// See `PositionX`.
    PositionY,
    /// See `PositionX`.
    PositionZ,
    /// See `PositionX`.
    PositionW,
    /// Which side is visible.
    FrontFace,
    /// The sample index and the layer.
    Ancillary,
    /// The covered samples.
    Coverage,
    /// The column and the row, 16 bits each.
    FixedPosition,
}

/// Where each input starts among all [`PIXEL_INPUT_VGPRS`].
const STARTS: [usize; 17] = [0, 2, 4, 6, 9, 11, 13, 15, 16, 17, 18, 19, 20, 21, 22, 23, PIXEL_INPUT_VGPRS];

impl PixelInput {
    /// Its place among all [`PIXEL_INPUT_VGPRS`].
    pub fn vgprs(self) -> Range<usize> {
        STARTS[self as usize]..STARTS[self as usize + 1]
    }

    fn bit(self) -> u32 {
        1 << self as u32
    }
}

/// `SPI_PS_INPUT_ENA` and `SPI_PS_INPUT_ADDR`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct InputLayout {
    filled: u32,
    placed: u32,
}

impl InputLayout {
    pub fn of(pipeline: &Pipeline) -> Result<InputLayout, Error> {
        let named = pipeline.graphics_registers.as_ref().and_then(|registers| {
            Some([registers.spi_ps_input_ena?.bits(), registers.spi_ps_input_addr?.bits()])
        });
        let register =
            |number| pipeline.registers.iter().find(|entry| entry.0 == number).map(|entry| entry.1);
        let numbered = |[ena, addr]: [u32; 2]| Some([register(ena)?, register(addr)?]);
        let found =
            named.or(numbered([SPI_PS_INPUT_ENA, SPI_PS_INPUT_ADDR])).or(numbered(MOVED_INPUT_REGISTERS));
        let [filled, placed] =
            found.ok_or_else(|| Error::Launch("the metadata lists no pixel inputs".into()))?;
        InputLayout::new(filled, placed)
    }

    pub fn new(filled: u32, placed: u32) -> Result<InputLayout, Error> {
        let has_any_before = |input: PixelInput| filled & (input.bit() - 1) != 0;
        let rule = if filled & !placed != 0 {
            "SPI_PS_INPUT_ADDR must hold every input of SPI_PS_INPUT_ENA"
        } else if !has_any_before(PixelInput::PositionX) {
            "a pair of barycentrics must be enabled"
        } else if filled & PixelInput::PositionW.bit() != 0 && !has_any_before(PixelInput::LinearSample) {
            "position w needs perspective barycentrics"
        } else {
            return Ok(InputLayout { filled, placed });
        };
        Err(Error::Launch(rule.into()))
    }

    pub fn has(self, input: PixelInput) -> bool {
        self.filled & input.bit() != 0
    }

    /// Fills the VGPRs of `lanes` from `value(index among all inputs, lane)`.
    pub fn fill(self, wave: &mut Wave, lanes: u64, value: impl Fn(usize, usize) -> u32) {
        let placed = (0..16).filter(|input| self.placed >> input & 1 != 0);
        let sources =
            placed.flat_map(|input| (STARTS[input]..STARTS[input + 1]).map(move |index| (input, index)));
        for (register, (input, index)) in sources.enumerate() {
            if self.filled >> input & 1 != 0 {
                wave.set_input(register, lanes, |lane| value(index, lane));
            }
        }
    }
}

/// The LDS that holds the parameters of a wave.
pub(crate) fn parameter_bytes(attributes: usize, primitives: usize) -> u32 {
    PARAMETERS + (attributes * primitives) as u32 * ATTRIBUTE_BYTES
}

/// The primitive mask SGPR. Bit n of `starts` says that quad n + 1 begins a new primitive.
pub(crate) fn primitive_mask(starts: u32) -> u32 {
    starts << 16 | PARAMETERS
}

/// Stores P0, P10 and P20 of each channel of one attribute.
pub(crate) fn store_attribute(
    lds: &mut Lds,
    attribute: usize,
    primitive: usize,
    primitives: usize,
    terms: &[[Word; 3]; 4],
) {
    for (channel, terms) in (0..).zip(terms) {
        let start =
            PARAMETERS + parameter_offset(attribute as u32, primitive as u32, primitives as u32, channel);
        for (address, &term) in (start as usize..).step_by(4).zip(terms) {
            lds.region.store(address, 4, term);
        }
    }
}
