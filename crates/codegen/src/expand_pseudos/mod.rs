//! The passes that replace the pseudo-instructions which allocation leaves. Each costs nothing if it finds none.

pub mod aborts;
pub mod addresses;
pub mod assembly;
mod calls;
pub mod early_exits;
pub mod frame;
mod slots;
pub mod waterfalls;
