//! The AMDGPU relocation types that we write or apply.

use object::elf::RelocationType;

pub const NONE: RelocationType = RelocationType(0);
pub const ABS32_LO: RelocationType = RelocationType(1);
pub const ABS32_HI: RelocationType = RelocationType(2);
pub const ABS64: RelocationType = RelocationType(3);
pub const REL32: RelocationType = RelocationType(4);
pub const REL64: RelocationType = RelocationType(5);
pub const ABS32: RelocationType = RelocationType(6);
pub const GOTPCREL32_LO: RelocationType = RelocationType(8);
pub const GOTPCREL32_HI: RelocationType = RelocationType(9);
pub const REL32_LO: RelocationType = RelocationType(10);
pub const REL32_HI: RelocationType = RelocationType(11);
pub const RELATIVE64: RelocationType = RelocationType(13);
