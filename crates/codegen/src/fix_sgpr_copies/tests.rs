//! The pass must decide the same whatever order blocks and parameters stand in.

use cranelift_entity::EntityRef;
use wavesmith_isa::Opcode;

use crate::mir::{self, Block, Class, Function};

/// A counter that a divergent arm increments. It goes round the loop through three parameters that feed one another,
/// of which only one is where lanes join. The mask of breaks takes the same way.
const COUNTER: &str = "machine compute
input %vlane v0
output v0
b0:
    %szero = s_mov_b32 0
    %mnone = v_cmp_lt_u32 %vlane, 0
    lane b1(%szero, %szero, %mnone)
b1(%scount, %strip, %mbroken): depth 1
    %mbelow = v_cmp_lt_u32 %strip, %vlane
    lane b2, b3 if %mbelow
b2: stop b3 depth 1
    %smore = s_add_u32 %scount, 1
    lane b4(%smore, %mbelow)
b3: flip b1 stop b4 depth 1
    lane b4(%scount, %mbroken)
b4(%sjoined, %mmerged): restore b1 depth 1
    lane b5(%sjoined, %mmerged)
b5(%spassed, %mpassed): depth 1
    %snext = s_add_i32 %strip, 1
    s_cmp_lt_u32 %snext, 8
    lane b6, b7 if scc
b6: depth 1
    lane b1(%spassed, %snext, %mpassed)
b7:
    %vresult = v_cndmask_b32 0, %spassed, %mpassed
    lane return(%vresult)
end
";

/// The `number`th order of the blocks after the entry, with parameters reversed in every other one.
fn permuted(func: &Function, mut number: usize) -> Function {
    let reverses_params = number.count_ones() % 2 == 1;
    let mut left: Vec<Block> = func.blocks.keys().skip(1).collect();
    let mut order = vec![Function::ENTRY];
    while !left.is_empty() {
        let count = left.len();
        order.push(left.remove(number % count));
        number /= count;
    }
    let mut new = func.clone();
    for (data, &old) in new.blocks.values_mut().zip(&order) {
        *data = func[old].clone();
        for next in &mut data.lane.successors {
            *next = Block::new(order.iter().position(|block| block == next).unwrap());
        }
        if reverses_params {
            data.lane.params.reverse();
            data.lane.args.reverse();
        }
    }
    new
}

#[test]
fn a_counter_moves_in_every_order_of_blocks() {
    let original = mir::parse_function(COUNTER, "gfx1030".parse().unwrap()).unwrap();
    let params: Vec<_> = original.blocks.values().flat_map(|data| data.lane.params.clone()).collect();
    for number in 0..(1..original.blocks.len()).product() {
        let mut func = permuted(&original, number);
        super::run(&mut func).unwrap();
        func.phase = mir::Phase::FixSgprCopies;
        let text = || mir::text::print_function(&func);
        mir::verify(&func).unwrap_or_else(|error| panic!("{error} in\n{}", text()));

        let classes: Vec<Class> = params.iter().map(|&param| func.classes[param]).collect();
        use Class::*;
        assert_eq!(classes, [Vgpr, Sgpr, Mask, Vgpr, Mask, Vgpr, Mask], "{}", text());
        let count = |opcode| {
            func.blocks
                .values()
                .flat_map(|data| &data.insts)
                .filter(|inst| inst.opcode() == Some(opcode))
                .count()
        };
        let counts =
            [Opcode::VAddNcU32, Opcode::SAddU32, Opcode::SAddI32, Opcode::VReadfirstlaneB32].map(count);
        assert_eq!(counts, [1, 0, 1, 0], "{}", text());
    }
}
