//! Orders the matrix products of a block by depth: each accumulator takes its first step before any takes its second.
//! Programs often finish one accumulator after another, which keeps the factors of all steps live at once.

use super::order::Order;
use super::region::Region;
use crate::mir::{Block, Function, Inst};

pub(super) fn is_product(inst: &Inst) -> bool {
    inst.opcode().is_some_and(|opcode| opcode.matrix().is_some())
}

/// The products only change places with each other, and take along what they need. Gives the old order.
pub(super) fn by_depth(func: &mut Function, block: Block, region: &Region) -> Vec<Inst> {
    let (insts, mut order) = (&func[block].insts, Order::new(func, block, region));
    let product = |index: usize| Some(&insts[region.units[index].start as usize]).filter(|it| is_product(it));
    // How many times results have become other operands on the way to a unit, and then its step in a sum.
    let mut ranks = vec![(0, 0); region.units.len()];
    for stretch in Order::stretches(region) {
        for index in stretch.clone() {
            let sum = product(index).and_then(|inst| region.definer(func.sources(inst).last()?.value()?));
            let after = |&need: &usize| match (ranks[need], product(need)) {
                (_, _) if need < stretch.start => (0, 0),
                ((round, step), Some(_)) if sum == Some(need) => (round, step + 1),
                ((round, _), made) => (round + usize::from(made.is_some()), 0),
            };
            ranks[index] = order.needs[index].iter().map(after).max().unwrap_or_default();
        }
        let is_free = |index: &usize| product(*index).is_some() && index + 1 < stretch.end;
        let mut products: Vec<_> = stretch.clone().filter(is_free).collect();
        products.sort_by_key(|&index| ranks[index]);
        let mut products = products.into_iter();
        for index in stretch.clone() {
            order.place(if is_free(&index) { products.next().unwrap_or(index) } else { index });
        }
    }
    order.apply(func, block, region)
}
