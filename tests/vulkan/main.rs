//! Vulkan shaders through the Rust API: what the reader refuses, and the contract with a driver.
//!
//! Each module in `shaders` is made from the source beside it with `glslangValidator -V -g0`.

mod attributes;
mod calls;
mod colors;
mod descriptors;
mod driver;
mod feedback;
mod groups;
mod heaps;
mod layout;
mod linking;
mod matrices;
mod mesh;
mod ray_queries;
mod rays;
mod reader;
mod subgroups;
