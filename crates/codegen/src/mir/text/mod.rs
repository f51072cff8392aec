//! The text form of machine IR, for dumps and for testing a pass alone. The first line names the phase.
//!
//! ```text
//! machine pixel after select                                machine after regalloc
//! input %v0 v0                                              frame {vector_slots=1}
//! b0:                                                       b0:
//!     %m1 = v_cmp_lt_u32 4, %v0                                 vcc_lo = v_cmp_lt_u32 4, v0 !short
//!     [%v2 %v3] = ds_load_b64 %v0 {offset=8} !ordered           v[2:3] = ds_load_b64 v0 {offset=8}
//!     lane b1, b2 if %m1                                        spill v2 vector 0
//! b1(%v4) wave(%s5): restore b0 stop b3 depth 1                 branch s_cbranch_execz b2, b1
//!     ...                                                       ...
//! end                                                       end
//! ```

mod fields;
mod parse;
mod physical;
mod pieces;
mod print;

pub use parse::Code;
pub(super) use parse::parse;
pub use physical::{print_physical_inst, print_program};
pub use print::{print_function, print_inst};
