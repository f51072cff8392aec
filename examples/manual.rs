//! Makes the Rust code in the manual run as doc tests.

#[cfg(doctest)]
#[doc = include_str!("../docs/embedding.md")]
struct Embedding;
