//! Buffers, images and samplers: their descriptors, their texel formats and how they are filtered.
//!
//! Descriptors have each generation's real layout. Texels lie in memory untiled, in the order that
//! [`Storage`] gives.

mod buffer;
mod format;
mod image;
mod sampler;
pub(crate) mod texture;

pub(crate) use buffer::Element;
pub use buffer::{BoundsCheck, Buffer, Swizzle};
pub use format::{Format, Number, Select};
pub use image::{Dimension, Image, Storage};
pub use sampler::{AddressMode, Border, Compare, Filter, Sampler};

use wavesmith_isa::descriptor::{Field, SELECT};
