//! Divergence bits follow replaced operands.

use wavesmith_ir::Op;
use wavesmith_ir::op::SystemValue;
use wavesmith_ir::text::parse_module;
use wavesmith_isa::{Processor, Target};

use super::{Dag, Node, Phase};
use crate::analysis::variables::VariableLayout;
use crate::structurize::structurize;

const KERNEL: &str = r#"
kernel "k"
entry:
    lane = system.local_id_x
    group = system.group_id_x
    from_lane = bit_reverse lane
    from_group = popcount group
    lane_user = imul from_lane, 77
    group_user = iadd from_group, 5
    store.{space=lds align_log2=2} lane_user, group_user
    both = xor lane_user, group_user
    first = read_first_lane both
    after_store = smax group, first
    store.{space=lds align_log2=2} 0, after_store
    return
end
"#;

fn build() -> Dag {
    let (module, target) = (parse_module(KERNEL).unwrap(), Target::new(Processor::Gfx1030));
    let mut func = module.functions.values().next().unwrap().clone();
    let structure = structurize(&mut func);
    let layout = VariableLayout::new(&module, &func, &structure.order, target).unwrap();
    let mut dag = Dag::default();
    dag.build(&module, &func, &structure, &layout, target, &crate::Options::default()).unwrap();
    dag
}

fn find(dag: &Dag, op: Op) -> Node {
    dag.order.iter().copied().find(|&node| dag.op_of(node) == Some(op)).unwrap()
}

/// The bits of the multiply, the add, their common user, and what follows `read_first_lane` and a store.
fn bits(dag: &Dag) -> [bool; 4] {
    [Op::IMul, Op::IAdd, Op::Xor, Op::SMax].map(|op| dag.is_divergent(find(dag, op)))
}

fn replace(dag: &mut Dag, op: Op, by: SystemValue) {
    let old = find(dag, op);
    dag.rewrite(Phase::Combine, |dag, node| (node == old).then(|| dag.system(by)).into()).unwrap();
}

#[test]
fn a_new_node_takes_its_bit_from_its_operands_and_not_from_the_order() {
    assert_eq!(bits(&build()), [true, false, true, false]);
}

#[test]
fn users_become_uniform() {
    let mut dag = build();
    replace(&mut dag, Op::BitReverse, SystemValue::GroupIdY);
    assert_eq!(bits(&dag), [false; 4]);
    dag.verify().unwrap();
}

#[test]
fn users_become_divergent() {
    let mut dag = build();
    replace(&mut dag, Op::Popcount, SystemValue::LocalIdY);
    assert_eq!(bits(&dag), [true, true, true, false]);
    dag.verify().unwrap();
}

#[test]
fn the_verifier_finds_a_stale_bit() {
    let mut dag = build();
    let multiply = find(&dag, Op::IMul);
    dag.nodes[multiply].divergent = false;
    assert!(dag.verify().unwrap_err().to_string().contains("wrong divergence bit"));
}
