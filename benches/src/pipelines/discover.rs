//! Puts the shaders of a folder together as pipelines, by their names and by what they pass to each other.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use spirv::{Decoration, Op, StorageClass};
use wavesmith::Stage;

/// A module with one entry point.
pub struct Module {
    pub name: String,
    pub bytes: Vec<u8>,
    pub stage: Stage,
    inputs: Varyings,
    outputs: Varyings,
}

/// By location: the kind and the width of a component, and their number.
type Varyings = BTreeMap<u32, (Op, u32, u32)>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Kind {
    Vertex,
    Tessellation,
    Geometry,
    Mesh,
    Rays,
}

impl Kind {
    pub fn name(self) -> &'static str {
        ["vertex", "tessellation", "geometry", "mesh", "rays"][self as usize]
    }
}

impl Module {
    /// Without those that have several entry points, or one of a stage that is not compiled.
    pub fn read_all(files: &[(String, PathBuf)]) -> Result<Vec<Module>> {
        let mut modules = Vec::new();
        for (name, path) in files {
            let bytes = fs::read(path)?;
            if let Ok(&[(_, Some(stage))]) = wavesmith::vulkan::entry_points(&bytes).as_deref() {
                let [inputs, outputs] = varyings(&bytes);
                modules.push(Module { name: name.clone(), bytes, stage, inputs, outputs });
            }
        }
        Ok(modules)
    }

    fn folder(&self) -> Option<&Path> {
        Path::new(&self.name).parent()
    }

    pub fn file_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    fn stem(&self) -> &str {
        self.file_name().split('.').next().unwrap_or_default()
    }

    fn feeds(&self, next: &Module) -> bool {
        let gives = |(location, taken): (&u32, &(Op, u32, u32))| {
            self.outputs
                .get(location)
                .is_some_and(|given| (given.0, given.1) == (taken.0, taken.1) && given.2 >= taken.2)
        };
        next.inputs.iter().all(gives)
    }
}

/// The variables that have a location. An array stands for its element.
fn varyings(bytes: &[u8]) -> [Varyings; 2] {
    let words = Vec::from_iter(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
    let (mut rest, mut found) = (words.get(5..).unwrap_or_default(), [Varyings::new(), Varyings::new()]);
    let (mut locations, mut types) = (HashMap::new(), HashMap::<u32, Vec<_>>::new());
    while let Some(&first) = rest.first()
        && let Some([_, operands @ ..]) = rest.split_off(..first as usize >> 16)
    {
        let of = |id: &u32| types.get(id).cloned().unwrap_or_default();
        let is_location = |kind| kind == Decoration::Location as u32;
        match (Op::from_u32(first & 0xffff), operands) {
            (Some(Op::Decorate), &[id, kind, number])
            | (Some(Op::MemberDecorate), &[id, 0, kind, number])
                if is_location(kind) =>
            {
                locations.insert(id, number);
            }
            (Some(op @ (Op::TypeInt | Op::TypeFloat)), &[id, width, ..]) => {
                _ = types.insert(id, vec![(op, width, 1)])
            }
            (Some(Op::TypeVector), &[id, part, count]) => {
                types.insert(id, of(&part).into_iter().map(|(op, width, _)| (op, width, count)).collect());
            }
            (Some(Op::TypeMatrix), &[id, part, count]) => {
                _ = types.insert(id, of(&part).repeat(count as usize))
            }
            (Some(Op::TypeStruct), [id, members @ ..]) => {
                _ = types.insert(*id, members.iter().flat_map(of).collect())
            }
            (Some(Op::TypeArray), &[id, part, _]) | (Some(Op::TypePointer), &[id, _, part]) => {
                types.insert(id, of(&part));
                locations.extend(locations.get(&part).map(|&number| (id, number)));
            }
            (Some(Op::Variable), &[ty, id, class, ..]) => {
                let side =
                    [StorageClass::Input, StorageClass::Output].iter().position(|&it| it as u32 == class);
                if let Some((side, &location)) = side.zip(locations.get(&id).or(locations.get(&ty))) {
                    found[side].extend((location..).zip(of(&ty)));
                }
            }
            _ => {}
        }
    }
    found
}

/// One pipeline for each evaluation, geometry and mesh shader, and one for each vertex shader that none of those
/// takes. A shader for which the folder lacks a stage that fits is left out. A ray generation shader gets all other
/// ray-tracing shaders of its folder.
pub fn pipelines(modules: &[Module]) -> Vec<(Kind, Vec<&Module>)> {
    use Stage::*;
    let mut found: Vec<(Kind, Vec<&Module>)> = Vec::new();
    let kinds: [(_, _, &[_]); 4] = [
        (Kind::Tessellation, TessellationEvaluation, &[TessellationControl, Vertex]),
        (Kind::Geometry, Geometry, &[Vertex]),
        (Kind::Mesh, Mesh, &[]),
        (Kind::Vertex, Vertex, &[]),
    ];
    for (kind, stage, earlier) in kinds {
        for last in modules.iter().filter(|module| module.stage == stage) {
            // Of those that fit, one of the same name, and else the one with the fewest varyings that go unused.
            let best = |stage, unused: &dyn Fn(&Module) -> Option<usize>| {
                let near = modules.iter().filter(|it| it.stage == stage && it.folder() == last.folder());
                let rank = |it: &Module| Some((Reverse(it.stem() == last.stem()), unused(it)?));
                near.filter_map(|it| Some((rank(it)?, it))).min_by_key(|pair| pair.0).map(|pair| pair.1)
            };
            let unused =
                |from: &Module, to: &Module| from.feeds(to).then(|| from.outputs.len() - to.inputs.len());
            let mut stages = vec![last];
            for &stage in earlier {
                let before = best(stage, &|it| unused(it, stages[0]));
                stages.splice(..0, before);
            }
            let fragment = best(Fragment, &|it| unused(last, it));
            let is_taken = found.iter().any(|it| it.0 != Kind::Vertex && it.1[0].name == last.name);
            if stages.len() <= earlier.len() || kind == Kind::Vertex && (is_taken || fragment.is_none()) {
                continue;
            }
            let task = best(Task, &|it| (kind == Kind::Mesh && it.stem() == last.stem()).then_some(0));
            found.push((kind, task.into_iter().chain(stages).chain(fragment).collect()));
        }
    }
    for first in modules.iter().filter(|module| module.stage == RayGeneration) {
        let is_callee = |it: &&Module| it.stage != RayGeneration && Stage::RAYS.contains(&it.stage);
        let callees = modules.iter().filter(is_callee).filter(|it| it.folder() == first.folder());
        found.push((Kind::Rays, [first].into_iter().chain(callees).collect()));
    }
    found.sort_by_key(|pipeline| pipeline.0);
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_examples_pair_up() {
        let files = crate::input_sets(&[Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples")])
            .unwrap()
            .remove(0)
            .files;
        let modules = Module::read_all(&files).unwrap();
        let names = |(kind, stages): (Kind, Vec<&Module>)| {
            format!("{}: {}", kind.name(), Vec::from_iter(stages.iter().map(|it| it.file_name())).join(" "))
        };
        let expected = [
            "vertex: knot.vert.spv knot.frag.spv",
            "tessellation: planet.vert.spv planet.tesc.spv planet.tese.spv planet.frag.spv",
            "mesh: gems.task.spirv gems.mesh.spirv gems.frag.spirv",
            "rays: room.rgen.spirv room.rchit.spirv room.rmiss.spirv",
        ];
        assert_eq!(Vec::from_iter(pipelines(&modules).into_iter().map(names)), expected);
    }
}
