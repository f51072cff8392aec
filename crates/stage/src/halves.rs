//! Two stages that share their waves but are compiled apart. The first jumps to the second, which starts as if launched.

use wavesmith_ir::op::{Ordering, Scope, Space, Spaces};
use wavesmith_ir::{Location, Op, Type};

use crate::lowering::Lowering;

/// No launch uses this system SGPR or the next.
const ADDRESS: u8 = 6;

/// Ends the first half. The second takes the system and user SGPRs, and this many VGPRs.
pub fn jump_to_second(lowering: &mut Lowering, vgprs: u8) {
    lowering.fence(Ordering::Release, Scope::Workgroup, Spaces::LDS);
    let low = lowering.entry(lowering.entries.next_stage);
    let address = lowering.code.typed(Op::ToFlat(Space::Constant32), Type::B64, &[low]);
    let high = lowering.code.op(Op::High, &[address]);
    let sgprs = (2..lowering.code.func.attributes.input_sgprs).map(Location::Sgpr);
    let locations: Vec<Location> = sgprs.chain((0..vgprs).map(Location::Vgpr)).collect();
    let values = locations.iter().map(|&location| match location {
        Location::Sgpr(ADDRESS) => low,
        Location::Sgpr(sgpr) if sgpr == ADDRESS + 1 => high,
        _ => lowering.register(location),
    });
    let values: Vec<_> = values.collect();
    lowering.code.ret(&values);
    let func = &mut *lowering.code.func;
    (func.signature.returns, func.signature.outputs) = (vec![Type::B32; values.len()], locations);
    func.attributes.epilog_address = Some(ADDRESS.into());
}
