//! Reads meshes in Wavefront's format.

use crate::{Error, Point};

/// The triangles of each object that has any.
pub fn read_obj(text: &str) -> Result<Vec<Vec<[Point; 3]>>, Error> {
    let options = tobj::LoadOptions { single_index: false, ..tobj::GPU_LOAD_OPTIONS };
    let (models, _) = tobj::load_obj_buf(&mut text.as_bytes(), &options, |_| Ok(Default::default()))?;
    let triangles = |mesh: &tobj::Mesh| {
        let points = mesh.positions.as_chunks().0;
        Vec::from_iter(mesh.indices.as_chunks().0.iter().map(|face| face.map(|at| points[at as usize])))
    };
    let objects =
        Vec::from_iter(models.iter().map(|model| triangles(&model.mesh)).filter(|all| !all.is_empty()));
    if objects.is_empty() { Err(Error::NoFaces) } else { Ok(objects) }
}
