//! `wavesmith._native`, the part of the Python package that is Rust. `python/wavesmith/_native.pyi` has its types.

#![cfg(feature = "bindings")]

mod compile;
mod error;
mod library;
mod memory;
mod run;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::compile::{
        EntryPoint, Output, Shader, assemble, bundle, cache_key, compile, disassemble, targets,
    };
    #[pymodule_export]
    use crate::library::Library;
    #[pymodule_export]
    use crate::run::{Local, Statistics, launch};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
