//! The widths and the kinds of operands, where the tables leave those to the modifiers or to the opcode.

use crate::layout::{Field, LayoutKind};
use crate::{
    Access, Feature, Format, Image, Inst, Memory, ModifierFlags, Modifiers, Nsa, Opcode, OpcodeFlags,
    Operand, Reg, RegRange, Semantics, Space, Target, ValueType,
};

/// The address operands of an image instruction, as its encoding divides them.
pub(crate) struct AddressOperands {
    ranges: [RegRange; Nsa::CAPACITY + 1],
    len: usize,
}

impl AddressOperands {
    pub fn as_slice(&self) -> &[RegRange] {
        &self.ranges[..self.len]
    }
}

impl Target {
    /// The width of def `index` of `inst`. It depends on the opcode and the modifiers only.
    #[inline]
    pub fn def_dwords(self, inst: &Inst, index: usize) -> u8 {
        let info = inst.opcode.info();
        let fixed = info.defs[index].ty.dwords(self.wave_size());
        match info.format {
            Format::Mubuf | Format::Mtbuf => {
                fixed.unwrap_or_else(|| self.d16_format_dwords(inst.opcode))
                    + u8::from(inst.modifiers.has(ModifierFlags::TFE))
            }
            Format::Mimg => inst.opcode.image().map_or(0, |image| {
                let dwords = self.image_data_dwords(image, &inst.modifiers);
                if image.is_compare_swap() { dwords.div_ceil(2) } else { dwords }
            }),
            _ => fixed.unwrap_or_else(|| self.whole_matrix_dwords(inst.opcode)),
        }
    }

    fn whole_matrix_dwords(self, opcode: Opcode) -> u8 {
        match opcode.info().semantics {
            Some(Semantics::Matrix(matrix)) => self.matrix_dwords(matrix)[2],
            Some(Semantics::Memory(Memory { access: Access::LoadTransposed { element_bytes }, .. })) => {
                self.transposed_dwords(element_bytes)
            }
            _ => 0,
        }
    }

    /// The width of source `index` of `inst`. It depends on the opcode, the modifiers, and whether a global
    /// access has a scalar base. For an image's addresses it counts those in `Inst::nsa` as well.
    #[inline]
    pub fn source_dwords(self, inst: &Inst, index: usize) -> u8 {
        let info = inst.opcode.info();
        let ty = info.sources[index].ty;
        if let Some(matrix) = inst.opcode.matrix() {
            let [a, b, c] = self.matrix_dwords(matrix.chosen(inst.modifiers.controls()));
            return if matrix.sparse { [a, b, 1, c][index] } else { [a, b, c, 1][index] };
        }
        if ty != ValueType::Variable {
            return ty.dwords(self.wave_size()).unwrap_or(0);
        }
        let modifiers = &inst.modifiers;
        match (info.format, inst.opcode.image(), index) {
            (_, Some(image), 2) => self.image_data_dwords(image, modifiers),
            (_, Some(image), _) => self.image_address_dwords(image, modifiers),
            (Format::Global, ..) => 1 + u8::from(inst.sources[1] == Operand::Off),
            (.., 1) if modifiers.has(ModifierFlags::ADDR64) => 2,
            (.., 1) => {
                u8::from(modifiers.has(ModifierFlags::OFFEN)) + u8::from(modifiers.has(ModifierFlags::IDXEN))
            }
            _ => self.d16_format_dwords(inst.opcode),
        }
    }

    /// The widths of a ray's separate address operands, where those are not single registers.
    pub fn ray_operands(self, image: Image, modifiers: &Modifiers) -> Option<&'static [u8]> {
        image.ray_parts(modifiers.has(ModifierFlags::A16)).filter(|_| self.has_feature(Feature::PartialNsa))
    }

    /// `None` if there are too few addresses, or too many that are not consecutive.
    pub(crate) fn image_address_operands(self, inst: &Inst) -> Option<AddressOperands> {
        let image = inst.opcode.image()?;
        let count = self.image_address_dwords(image, &inst.modifiers);
        let is_always_separate = !self.has_field(LayoutKind::Mimg, Field::Nsa);
        let is_split = is_always_separate || !inst.nsa.vgprs().is_empty();
        if let Some(parts) = self.ray_operands(image, &inst.modifiers).filter(|_| is_split) {
            let mut operands =
                AddressOperands { ranges: [Reg::vgpr(0).range(0); Nsa::CAPACITY + 1], len: parts.len() };
            let mut addresses = inst.image_addresses();
            for (range, &len) in operands.ranges.iter_mut().zip(parts) {
                *range = addresses.next()?.range(len);
                range.iter().skip(1).all(|expected| addresses.next() == Some(expected)).then_some(())?;
            }
            return Some(operands);
        }
        let limit = if is_split { self.max_image_address_operands(image) } else { 1 };
        let len = count.min(limit);
        let mut operands =
            AddressOperands { ranges: [Reg::vgpr(0).range(0); Nsa::CAPACITY + 1], len: len.into() };
        let mut addresses = inst.image_addresses();
        for range in &mut operands.ranges[..len.into()] {
            *range = addresses.next()?.range(1);
        }
        let last = &mut operands.ranges[usize::from(len) - 1];
        last.len += count - len;
        let is_consecutive = last.iter().skip(1).all(|expected| addresses.next() == Some(expected));
        (is_consecutive && (len == 1 || len == count || self.has_feature(Feature::PartialNsa)))
            .then_some(operands)
    }

    /// Whether `opcode` is a load that has a form with [`ModifierFlags::LDS`].
    pub fn can_load_to_lds(self, opcode: Opcode) -> bool {
        let fits = match opcode.memory().map(|memory| memory.access) {
            Some(
                Access::Load { bytes: ..=4, half: None, .. }
                | Access::LoadFormat { components: 1, half: None },
            ) => true,
            Some(Access::Load { bytes: 12 | 16, .. }) => {
                self.has_feature(Feature::WideLdsLoads) && opcode.format() != Format::Scratch
            }
            _ => false,
        };
        fits && self.has(opcode)
            && self.has_field(LayoutKind::Mubuf, Field::Lds)
            && matches!(opcode.format(), Format::Mubuf | Format::Global | Format::Scratch)
    }

    /// The number that a load has in place of the bit `lds`, if it has one here.
    pub(crate) fn lds_load_number(self, opcode: Opcode) -> Option<u8> {
        opcode
            .info()
            .to_lds
            .filter(|_| self.has_feature(Feature::LdsLoadOpcodes) && self.can_load_to_lds(opcode))
    }

    fn d16_format_dwords(self, opcode: Opcode) -> u8 {
        match opcode.memory().map(|memory| memory.access) {
            Some(Access::LoadFormat { components, .. } | Access::StoreFormat { components, .. }) => {
                self.d16_dwords(components)
            }
            _ => 0,
        }
    }
}

impl Opcode {
    /// The memory whose offsets it takes, if it has an address and is no image instruction.
    #[inline]
    pub(crate) fn space(self) -> Option<Space> {
        self.memory().map(|memory| memory.space).or_else(|| {
            match (self.format(), self.info().sources.first()?.ty) {
                (Format::Smem, ValueType::Dwords(4)) => Some(Space::ScalarBuffer),
                (Format::Smem, _) => Some(Space::Scalar),
                (Format::Global, _) => Some(Space::Global),
                (Format::Scratch, _) => Some(Space::Scratch),
                _ => None,
            }
        })
    }

    /// Whether it tests a ray, or keeps a ray's stack.
    #[inline]
    pub fn walks_bvh(self) -> bool {
        use Opcode::*;
        self.keeps_bvh_stack()
            || matches!(
                self,
                ImageBvhIntersectRay
                    | ImageBvh64IntersectRay
                    | ImageBvhDualIntersectRay
                    | ImageBvh8IntersectRay
            )
    }

    #[inline]
    pub fn keeps_bvh_stack(self) -> bool {
        use Opcode::*;
        matches!(self, DsBvhStackRtnB32 | DsBvhStackPush8Pop1RtnB32 | DsBvhStackPush8Pop2RtnB64)
    }

    /// Whether it converts 8-bit floats without a scale. SDWA then selects from its source only.
    pub(crate) fn widens_fp8(self) -> bool {
        use Opcode::*;
        matches!(self, VCvtF32Fp8 | VCvtF32Bf8 | VCvtPkF32Fp8 | VCvtPkF32Bf8)
    }

    /// Whether a vector instruction can have the long encoding. `v_nop` can, although nothing should choose it.
    pub(crate) fn has_long(self) -> bool {
        !self.is(OpcodeFlags::SHORT_ONLY) || self == Opcode::VNop
    }

    /// Whether its source names a barrier: an inline constant, or m0.
    pub(crate) fn names_barrier(self) -> bool {
        use Opcode::*;
        matches!(
            self,
            SBarrierSignal | SBarrierSignalIsfirst | SGetBarrierState | SBarrierInit | SBarrierJoin
        )
    }
}
