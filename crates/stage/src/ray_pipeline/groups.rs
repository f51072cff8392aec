//! Checks the groups of a pipeline, or chooses them.

use wavesmith_ir::shader::ShaderStage::{
    self, AnyHit, Callable, ClosestHit, Intersection, Miss, RayGeneration,
};

use crate::description::RayGroup;
use crate::{Result, mismatch};

const GENERAL: &[ShaderStage] = &[RayGeneration, Miss, Callable];
/// In the order of a handle.
const OF_HIT: [ShaderStage; 3] = [ClosestHit, AnyHit, Intersection];

/// `stages` has that of each shader.
pub fn settle(given: &[RayGroup], stages: &[ShaderStage]) -> Result<Vec<RayGroup>> {
    for (number, &group) in given.iter().enumerate() {
        for (shader, of_hit) in group.shaders().into_iter().zip(OF_HIT) {
            let Some(shader) = shader else { continue };
            let (fits, place) = match group {
                RayGroup::General(_) => (GENERAL, "general"),
                _ => (&[of_hit][..], of_hit.name()),
            };
            match stages.get(shader as usize) {
                Some(stage) if fits.contains(stage) => {}
                Some(stage) => {
                    return mismatch(format!(
                        "group {number} has shader {shader} as its {place} shader, but its stage is {stage}"
                    ));
                }
                None => {
                    let count = stages.len();
                    return mismatch(format!(
                        "group {number} names shader {shader}, and there are only {count}"
                    ));
                }
            }
        }
    }
    Ok(if given.is_empty() { choose(stages) } else { given.to_vec() })
}

fn choose(stages: &[ShaderStage]) -> Vec<RayGroup> {
    let mut groups = Vec::<RayGroup>::new();
    for (shader, stage) in (0..).zip(stages) {
        let Some(place) = OF_HIT.iter().position(|other| other == stage) else {
            groups.push(RayGroup::General(shader));
            continue;
        };
        let open =
            groups.pop_if(|last| !matches!(last, RayGroup::General(_)) && last.shaders()[place].is_none());
        let mut shaders = open.map_or([None; 3], RayGroup::shaders);
        shaders[place] = Some(shader);
        groups.push(match shaders {
            [closest_hit, any_hit, None] => RayGroup::Triangles { closest_hit, any_hit },
            [closest_hit, any_hit, Some(intersection)] => {
                RayGroup::Procedural { intersection, closest_hit, any_hit }
            }
        });
    }
    groups
}
