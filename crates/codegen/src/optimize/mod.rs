//! Small optimisations of machine IR in SSA form.

pub mod dead_code;
pub mod late_steps;
pub mod loop_literals;
pub mod pair_floats;
pub mod pair_halves;
pub mod pair_lds;
