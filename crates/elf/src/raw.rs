//! A program as one flat image, for a driver that wants no ELF.

use wavesmith_isa::registers::Field;

use crate::program::Section;
use crate::write::Sections;
use crate::{Container, Program, ProgramRegisters, WriteError};

/// Code followed by its data, with everything PC-relative resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RawProgram {
    pub image: Vec<u8>,
    /// What the image's address must be a multiple of.
    pub align: u64,
    /// Offsets of the 64-bit words to which the driver adds the image's address.
    pub pointers: Vec<u64>,
    /// Where each of [`Program::functions`] starts in the image.
    pub entry_offsets: Vec<u64>,
}

impl Program {
    /// The flat image. The first function is at its start.
    pub fn to_raw(&self) -> Result<RawProgram, WriteError> {
        self.check()?;
        let mut sections = Sections::new(self, 0);
        let (mut end, mut align) = (0u64, 1);
        let mut addresses = [0; Section::ALL.len()];
        for section in [Section::Text, Section::ReadOnly, Section::Writable, Section::Zeroed] {
            if let Some((size, section_align)) = sections.extent(section) {
                addresses[section as usize] = end.next_multiple_of(section_align);
                end = addresses[section as usize] + size;
                align = section_align.max(align);
            }
        }
        let pointers = sections.link(self, addresses);
        let mut image = vec![0; end as usize];
        let mut put =
            |offset: u64, bytes: &[u8]| image[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        Section::ALL
            .into_iter()
            .for_each(|section| put(addresses[section as usize], sections.bytes(section)));
        pointers.iter().for_each(|&(place, value)| put(place, &value.to_le_bytes()));

        let pointers = pointers.into_iter().map(|(place, _)| place).collect();
        Ok(RawProgram { image, align, pointers, entry_offsets: sections.function_offsets })
    }

    /// The `PGM_RSRC` values that start the function with this index, if a hardware stage does.
    pub fn registers(&self, function: usize) -> Option<ProgramRegisters> {
        let function = self.functions.get(function)?;
        match &self.container {
            Container::Hsa => {
                Some(function.descriptor(function.kernel.as_ref()?, self.target, 0).registers(self.target))
            }
            Container::Pal(pipeline) => pipeline.program_registers(
                pipeline.stage_of(function)?.0,
                function.mode,
                function.code_bytes(),
                self.target,
            ),
        }
    }

    /// Those, and the other registers whose values follow from that function.
    pub fn register_values(&self, index: usize) -> Vec<(Field, u32)> {
        let function = &self.functions[index];
        match &self.container {
            Container::Hsa => self.registers(index).map(ProgramRegisters::compute_values),
            Container::Pal(pipeline) => pipeline.stage_of(function).map(|&(stage, _)| {
                pipeline.register_values(stage, function.mode, function.code_bytes(), self.target)
            }),
        }
        .unwrap_or_default()
    }
}
