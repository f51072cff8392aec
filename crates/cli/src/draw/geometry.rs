//! What a geometry shader takes, which its object does not say.

use spirv::{ExecutionMode, ExecutionModel, Op};

const HEADER_WORDS: usize = 5;

/// The vertices of each primitive that the module's geometry shader takes, if all of them agree on that.
pub fn input_vertices(module: &[u8]) -> Option<u32> {
    let is_swapped = module.starts_with(&spirv::MAGIC_NUMBER.to_be_bytes());
    let read = if is_swapped { u32::from_be_bytes } else { u32::from_le_bytes };
    let words = Vec::from_iter(module.as_chunks().0.iter().copied().map(read));
    let (mut rest, mut shaders, mut counts) = (words.get(HEADER_WORDS..)?, Vec::new(), Vec::new());
    while let Some(&first) = rest.first()
        && let Some([_, operands @ ..]) = rest.split_off(..first as usize >> 16)
    {
        match (Op::from_u32(first & 0xffff), operands) {
            (Some(Op::EntryPoint), &[model, id, ..]) if model == ExecutionModel::Geometry as u32 => {
                shaders.push(id)
            }
            (Some(Op::ExecutionMode), &[id, mode]) if shaders.contains(&id) => {
                counts.extend(match ExecutionMode::from_u32(mode) {
                    Some(ExecutionMode::InputPoints) => Some(1),
                    Some(ExecutionMode::InputLines) => Some(2),
                    Some(ExecutionMode::Triangles) => Some(3),
                    Some(ExecutionMode::InputLinesAdjacency) => Some(4),
                    Some(ExecutionMode::InputTrianglesAdjacency) => Some(6),
                    _ => None,
                })
            }
            _ => {}
        }
    }
    counts.first().copied().filter(|&first| counts.iter().all(|&count| count == first))
}
