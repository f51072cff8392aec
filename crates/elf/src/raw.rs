//! A program as one flat image, for a driver that wants no ELF.

use wavesmith_isa::registers::Field;

use crate::write::Layout;
use crate::{Container, Program, ProgramRegisters, Section, WriteError};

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
        if let Some(import) = self.imports.first() {
            return Err(WriteError::Undefined(import.name.clone()));
        }
        let Layout { mut object, function_offsets, .. } = Layout::new(self, false);
        let (mut end, mut align) = (0u64, 1);
        let mut addresses = [0; Section::ALL.len()];
        for section in [Section::Text, Section::ReadOnly, Section::Writable, Section::Zeroed] {
            let contents = object.contents(section);
            if contents.align != 0 {
                addresses[section as usize] = end.next_multiple_of(contents.align);
                end = addresses[section as usize] + contents.size;
                align = contents.align.max(align);
            }
        }
        let pointers = object.link(addresses);
        let mut image = vec![0; end as usize];
        let mut put =
            |offset: u64, bytes: &[u8]| image[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        Section::ALL
            .into_iter()
            .for_each(|section| put(addresses[section as usize], &object.contents(section).bytes));
        pointers.iter().for_each(|pointer| put(pointer.address, &pointer.value.to_le_bytes()));

        let pointers = pointers.into_iter().map(|pointer| pointer.address).collect();
        Ok(RawProgram { image, align, pointers, entry_offsets: function_offsets })
    }

    /// Where each function starts in the flat image, and in `.text`.
    pub fn function_offsets(&self) -> Vec<u64> {
        Layout::new(self, false).function_offsets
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
