//! The text form of machine IR, for dumps and for testing a pass alone.
//!
//! ```text
//! machine pixel
//! input %v0 v0
//! b0:
//!     %m1 = v_cmp_lt_u32 4, %v0
//!     [%v2 %v3] = ds_load_b64 %v0 {offset=8} !ordered
//!     lane b1, b2 if %m1
//! b1(%v4) wave(%s5): restore b0 stop b3 depth 1
//!     ...
//! end
//! ```

mod modifiers;
mod parse;
mod print;

pub use parse::parse_function;
pub use print::{print_function, print_inst};
