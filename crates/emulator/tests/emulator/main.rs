//! Small programs that are put together instruction by instruction, so that no compiler is involved.

mod assemble;
mod cdna;
mod draw;
mod errata;
mod ordering;
mod rays;
mod resources;
mod stages;
mod strictness;
mod timing;
mod workgroups;
