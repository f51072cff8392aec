//! Gives each varying an attribute slot on which both stages agree.

use wavesmith_ir::op::StageOp;
use wavesmith_ir::op::stage::BuiltIn;

use crate::description::{Pipeline, Varying};
use crate::needs::Needs;
use crate::{Result, mismatch, within};

pub const MAX_SLOTS: usize = 32;

/// The varying and component that an operation reads or writes.
pub fn component(op: StageOp) -> Option<(Varying, u8)> {
    match op {
        StageOp::Input(varying) | StageOp::Output(varying) => {
            Some((Varying::Location(varying.location.into()), varying.component))
        }
        StageOp::ReadBuiltIn(part) | StageOp::WriteBuiltIn(part) => {
            let varying = match part.built_in {
                BuiltIn::ClipDistance => Varying::ClipDistances(u32::from(part.index / 4)),
                BuiltIn::CullDistance => Varying::CullDistances(u32::from(part.index / 4)),
                BuiltIn::ViewportIndex => Varying::ViewportIndex,
                BuiltIn::PrimitiveId => Varying::PrimitiveId,
                _ => return None,
            };
            Some((varying, part.index % 4))
        }
        _ => None,
    }
}

/// Varyings, each with a bit for each component.
fn collect(needs: &Needs, is_wanted: impl Fn(StageOp) -> bool) -> Vec<(Varying, u8)> {
    let mut all: Vec<(Varying, u8)> = Vec::new();
    let operations = needs.operations.iter().map(|operation| operation.1).filter(|&op| is_wanted(op));
    for (varying, component) in operations.filter_map(component) {
        match all.iter_mut().find(|entry| entry.0 == varying) {
            Some(entry) => entry.1 |= 1 << component,
            None => all.push((varying, 1 << component)),
        }
    }
    all
}

#[derive(Default)]
pub struct Slots {
    pub contents: Vec<Varying>,
    /// For each slot, the components that the fragment shader reads, if that is known.
    read: Option<Vec<u8>>,
}

impl Slots {
    /// Linked stages get a slot only for what one writes and the other reads.
    pub fn assign(vertex: Option<&Needs>, fragment: Option<&Needs>, pipeline: &Pipeline) -> Result<Slots> {
        let is_write = |op| matches!(op, StageOp::Output(_) | StageOp::WriteBuiltIn(_));
        let written = vertex.map(|needs| collect(needs, is_write));
        let read = fragment.map(|needs| collect(needs, |op| !is_write(op)));
        let slots = match (&pipeline.varyings, written, read) {
            (_, None, None) => Slots::default(),
            (_, Some(written), Some(mut read)) => {
                read.retain(|entry| {
                    entry.0 == Varying::PrimitiveId || written.iter().any(|other| other.0 == entry.0)
                });
                let (contents, read) = read.into_iter().unzip();
                Slots { contents, read: Some(read) }
            }
            (Some(given), _, read) => {
                if let Some((missing, _)) = read.iter().flatten().find(|entry| !given.contains(&entry.0)) {
                    return mismatch(format!(
                        "the fragment shader reads {missing:?}, which the varyings lack"
                    ));
                }
                Slots { contents: given.clone(), read: None }
            }
            (None, Some(written), _) => Slots::by_location(&written, false),
            (None, _, Some(read)) => Slots::by_location(&read, true),
        };
        within(slots.contents.len() as u64, MAX_SLOTS as u64, "the number of attribute slots")?;
        Ok(slots)
    }

    fn by_location(used: &[(Varying, u8)], with_built_ins: bool) -> Slots {
        let location =
            |varying| if let Varying::Location(location) = varying { Some(location) } else { None };
        let end = used.iter().filter_map(|entry| location(entry.0)).max().map_or(0, |last| last + 1);
        let built_ins =
            used.iter().map(|entry| entry.0).filter(|&varying| with_built_ins && location(varying).is_none());
        Slots { contents: (0..end).map(Varying::Location).chain(built_ins).collect(), read: None }
    }

    pub fn find(&self, varying: Varying) -> Option<usize> {
        self.contents.iter().position(|&other| other == varying)
    }

    /// Whether the fragment shader reads a component of a slot; `None` if that is not known.
    pub fn is_read(&self, slot: usize, component: usize) -> Option<bool> {
        Some(self.read.as_ref()?[slot] >> component & 1 == 1)
    }
}
