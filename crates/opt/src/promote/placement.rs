//! Decides which blocks get a parameter for which cell.

use cranelift_entity::EntityRef;
use wavesmith_ir::analysis::Groups;
use wavesmith_ir::{Block, Function};

use super::cells::{Cell, Cells};
use super::survey::Survey;
use crate::graph::Graph;

#[derive(Clone, Copy, Default)]
struct Life {
    last_store: Option<Block>,
    /// Some load sees a store of another block, or of an earlier trip.
    crosses_blocks: bool,
    is_accessed: bool,
    /// A block that begins with a store and dominates every access: the cell is dead outside it.
    scope: Option<Block>,
}

pub fn place(func: &Function, graph: &Graph, survey: &Survey, cells: &Cells) -> Groups<Block, Cell> {
    let dominators = graph.dominators();
    let mut lives = vec![Life::default(); cells.count()];
    let mut stores = Vec::new();
    for &(block, access) in survey.accesses.iter().filter(|_| graph.order().len() > 1) {
        let overwrites = access.is_store && !access.is_indexed();
        cells.touched(func, survey, access, |cell| {
            let life = &mut lives[cell.index()];
            life.scope = match life.is_accessed {
                true => life.scope.filter(|&scope| dominators.dominates(scope, block)),
                false => overwrites.then_some(block),
            };
            life.is_accessed = true;
            life.crosses_blocks |= !overwrites && life.last_store != Some(block);
            if access.is_store && life.last_store.replace(block) != Some(block) {
                stores.push((cell, block));
            }
        });
    }
    let stores = Groups::new(cells.count(), &stores);
    let frontiers = frontiers(graph);
    let mut has_param_for = vec![None; func.blocks.len()];
    let (mut params, mut work) = (Vec::new(), Vec::new());
    for (index, life) in lives.iter().enumerate().filter(|(_, life)| life.crosses_blocks) {
        let cell = Cell::new(index);
        work.extend_from_slice(&stores[cell]);
        while let Some(block) = work.pop() {
            for &join in &frontiers[block] {
                let may_be_live =
                    life.scope.is_none_or(|scope| scope != join && dominators.dominates(scope, join));
                if may_be_live && has_param_for[join.index()].replace(cell) != Some(cell) {
                    params.push((join, cell));
                    work.push(join);
                }
            }
        }
    }
    Groups::new(func.blocks.len(), &params)
}

/// The dominance frontier of each block (Cooper, Harvey and Kennedy).
fn frontiers(graph: &Graph) -> Groups<Block, Block> {
    let dominators = graph.dominators();
    let mut latest = vec![None; graph.cfg.block_count()];
    let mut pairs = Vec::new();
    for &join in graph.order() {
        for mut block in graph.sources(join) {
            while block != dominators.parent(join) && latest[block.index()].replace(join) != Some(join) {
                pairs.push((block, join));
                block = dominators.parent(block);
            }
        }
    }
    Groups::new(graph.cfg.block_count(), &pairs)
}
