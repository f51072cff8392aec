//! The conventions for calls: which registers carry what, and which a callee must preserve.
//!
//! Beyond those, a callee preserves every VGPR in the lanes that were off when it was called.

use wavesmith_ir::op::SystemValue;
use wavesmith_ir::{Convention, Function, LaunchValues, Passing, Signature, Type};
use wavesmith_isa::{Feature, Reg, RegRange, Target};

use super::registers::Registers;

/// Four SGPRs, on targets that reach scratch through a descriptor.
pub const SCRATCH_DESCRIPTOR: Reg = Reg::sgpr(0);
/// A pair.
pub const RETURN_ADDRESS: Reg = Reg::sgpr(30);
/// The first free byte of scratch. With a descriptor it counts the bytes of all lanes, and so does the next.
pub const STACK_POINTER: Reg = Reg::sgpr(32);
pub const FRAME_POINTER: Reg = Reg::sgpr(33);
/// Where `CallSgprs` can start: registers that carry no argument and are not preserved, in either convention.
pub const CALL_SGPR_CHOICES: [Reg; 4] = [Reg::sgpr(40), Reg::sgpr(44), Reg::sgpr(56), Reg::sgpr(60)];
/// The three local ids, 10 bits each.
pub const LOCAL_IDS: Reg = Reg::vgpr(31);
pub const LOCAL_ID_BITS: u32 = 10;
/// In bytes, for each lane.
pub const STACK_ALIGN: u32 = 16;

/// The SGPRs that the code for a call or a return takes for itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallSgprs(pub Reg);

impl Default for CallSgprs {
    fn default() -> CallSgprs {
        CallSgprs(CALL_SGPR_CHOICES[0])
    }
}

impl CallSgprs {
    /// It holds the callee's address.
    pub fn callee(self) -> RegRange {
        self.0.range(2)
    }

    /// For a far offset, while registers are saved or restored.
    pub fn spare(self) -> Reg {
        self.0.offset(2)
    }

    pub fn all(self) -> RegRange {
        self.0.range(3)
    }

    /// The SGPRs up to its last.
    pub fn end(self) -> u32 {
        self.spare().index() as u32 + 1
    }
}

/// Where C's convention passes a launch value. Group ids stay in their trap registers, where a target has them there.
pub fn launch_register(value: SystemValue) -> Option<Reg> {
    use SystemValue::*;
    Some(Reg::sgpr(match value {
        DispatchPtr => 4,
        QueuePtr => 6,
        HiddenArgPtr => 8,
        DispatchId => 10,
        GroupIdX => 12,
        GroupIdY => 13,
        GroupIdZ => 14,
        LdsKernelId => 15,
        _ => return None,
    }))
}

/// The registers that hold after a call what they held before it, unless they carry a result.
pub fn preserved(convention: Convention, target: Target) -> Registers {
    let is_kept_stripe = |number: &u32| number / 8 % 2 == 1;
    let vgprs = (40..256).filter(is_kept_stripe).map(|number| Reg::vgpr(number as u8));
    let sgprs = (0..target.allocatable_sgprs()).filter(|number| match convention {
        Convention::GraphicsFunction => matches!(number, 4..34 | 64..),
        _ => matches!(number, 30..40 | 96..) || (*number >= 48 && !is_kept_stripe(number)),
    });
    sgprs.map(|number| Reg::sgpr(number as u8)).chain(vgprs).collect()
}

/// The SGPRs and VGPRs that a call of an unknown function may change.
pub fn clobbered(convention: Convention, target: Target) -> Registers {
    let all =
        Registers::sgprs(0..target.allocatable_sgprs()) | Registers::vgprs(0..target.addressable_vgprs());
    all - preserved(convention, target)
}

/// A callee may change this many AGPRs, and preserves the rest.
pub fn clobbered_agprs(target: Target) -> u32 {
    if target.has_feature(Feature::UnifiedRegisters) { 32 } else { target.addressable_agprs() }
}

/// Where one dword of a parameter travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Register(Reg),
    /// This many bytes above the caller's stack pointer. The callee's frame starts with them.
    Stack(u32),
}

pub struct Parameters {
    /// One for each dword.
    pub homes: Vec<Home>,
    pub stack_bytes: u32,
}

fn dwords(ty: Type) -> usize {
    1 + usize::from(ty == Type::B64)
}

impl Parameters {
    pub fn of(func: &Function, target: Target) -> Parameters {
        let is_graphics = func.signature.convention == Convention::GraphicsFunction;
        let mut sgprs = scalar_registers(func, target).numbers(false).map(|number| Reg::sgpr(number as u8));
        let mut vgprs = (0..if is_graphics { 32 } else { 31 }).map(Reg::vgpr);
        let mut all = Parameters { homes: Vec::new(), stack_bytes: 0 };
        for (index, &param) in func[Function::ENTRY].params.iter().enumerate() {
            for _ in 0..dwords(func.ty(param)) {
                let register = match func.signature.passing.get(index).copied().unwrap_or_default() {
                    Passing::Vector => vgprs.next(),
                    Passing::Scalar if is_graphics => sgprs.next(),
                    Passing::Scalar => sgprs.next().or_else(|| vgprs.next()),
                    Passing::Stack => None,
                };
                all.homes.push(register.map_or(Home::Stack(all.stack_bytes), Home::Register));
                all.stack_bytes += if register.is_none() { 4 } else { 0 };
            }
        }
        all
    }
}

/// The SGPRs that can carry parameters.
fn scalar_registers(func: &Function, target: Target) -> Registers {
    if func.signature.passing.is_empty() {
        return Registers::default();
    }
    if func.signature.convention == Convention::GraphicsFunction {
        return Registers::sgprs(4..30);
    }
    let first = if target.has_feature(Feature::ArchitectedScratch) { 0 } else { 4 };
    let omitted = func.attributes.omitted_values - func.attributes.launch_values;
    let taken = (LaunchValues::all() - omitted)
        .values()
        .filter_map(|value| Some(launch_register(value)?.range(dwords(value.ty()) as u8)));
    Registers::sgprs(first..30) - taken.flat_map(|range| range.iter()).collect()
}

/// The register of each dword of the results, or nothing if they are too many.
pub fn results(signature: &Signature) -> Option<Vec<Reg>> {
    let count: usize = signature.returns.iter().map(|&ty| dwords(ty)).sum();
    let most = if signature.convention == Convention::GraphicsFunction { 136 } else { 32 };
    (count <= most).then(|| (0..count as u8).map(Reg::vgpr).collect())
}
