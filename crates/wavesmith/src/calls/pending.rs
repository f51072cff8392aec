//! Stands in for the code generator's side of calls.

use wavesmith_ir::{FuncId, LaunchValues, Op};

#[derive(Default)]
pub(crate) struct Callees {
    pub known: std::collections::HashMap<FuncId, ()>,
    pub hidden_args: HiddenUse,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct HiddenUse;

impl HiddenUse {
    pub const ANY: HiddenUse = HiddenUse;
}

impl std::ops::BitOrAssign for HiddenUse {
    fn bitor_assign(&mut self, _: HiddenUse) {}
}

pub(super) fn launch_values_read(op: Op, _: wavesmith_isa::Target) -> LaunchValues {
    LaunchValues::read_by(op)
}
