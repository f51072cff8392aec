//! A triangle mesh as an acceleration structure: one instance, whose geometries are opaque.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use wavesmith_emulator::{Device, Program};
use wavesmith_scene::{Builder, Geometry, Instance, Point, Primitives};

use crate::data::Data;
use crate::files;
use crate::numbers::Number;

const TRIANGLE_BYTES: usize = size_of::<[Point; 3]>();

/// The triangles of each geometry.
pub struct Mesh(Vec<Vec<[Point; 3]>>);

impl Mesh {
    pub fn read(data: &Data) -> Result<Mesh> {
        let is_obj = |path: &&Path| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("obj"));
        if let Some(path) = data.file().filter(is_obj) {
            let text = files::read_text(path)?;
            return wavesmith_scene::read_obj(&text)
                .map(Mesh)
                .with_context(|| format!("cannot read {}", files::display_name(path)));
        }
        let bytes = data.load()?;
        ensure!(
            matches!(data, Data::File(_) | Data::Numbers(Number::Single, _))
                && bytes.len().is_multiple_of(TRIANGLE_BYTES),
            "a mesh is a file whose name ends in .obj, or nine numbers of the type f32 for each triangle"
        );
        let numbers = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes));
        Ok(Mesh(vec![numbers.as_chunks().0.as_chunks().0.to_vec()]))
    }

    pub fn geometries(&self) -> usize {
        self.0.len()
    }

    /// The address of the top level.
    pub fn build(self, device: &mut Device, program: &Program) -> Result<u64> {
        let builder = Builder::new(program.target())?;
        let geometry = |all| Geometry { primitives: Primitives::Triangles(all), opaque: true };
        let bottom = builder.bottom_level(&Vec::from_iter(self.0.into_iter().map(geometry)))?;
        let top = builder.top_level(&[Instance::new(&bottom, device.memory.allocate(bottom.bytes()))])?;
        Ok(device.memory.allocate(top.bytes()))
    }
}
