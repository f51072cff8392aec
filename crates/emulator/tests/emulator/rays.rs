//! What the instructions for rays own while they are in flight, and what they refuse.

use wavesmith_emulator::{Device, Fault, Options};
use wavesmith_isa::Opcode::*;
use wavesmith_isa::descriptor::bvh::Bvh;
use wavesmith_isa::{Counter, Inst, Modifiers, Opcode, Operand, Target};

use crate::assemble::*;

/// A node of the shader's own, which is not fetched.
const OWN_NODE: i64 = 7;

fn fault(target: Target, descriptor: [u32; 4], inputs: &[(u8, i64)], body: &[Inst]) -> Option<Fault> {
    let scalars =
        (0..).zip(descriptor).map(|(number, word)| op(SMovB32, s(number), [Operand::Const(word.into())]));
    let input = |number| inputs.iter().find(|it| it.0 == number).map_or(0, |it| it.1);
    let code: Vec<_> =
        scalars.chain((0..12).map(|it| mov(v(it), int(input(it))))).chain(body.iter().copied()).collect();
    let mut main = function(target, "main", &code);
    main.resources.vgprs = 32;
    let result = run_on(&mut Device::new(Options::default()), target, &launch(target), main);
    result.err().map(|error| error.fault().expect("a trap").clone())
}

/// Its addresses start at v0, and its results at v16.
fn test(opcode: Opcode, results: u8) -> Inst {
    op(
        opcode,
        Operand::vgprs(16, results),
        [Operand::sgprs(0, 4), Operand::Off, Operand::Off, Operand::vgprs(0, 11)],
    )
}

fn missing_wait(fault: Option<Fault>) -> Option<&'static str> {
    fault.map(|fault| match fault {
        Fault::MissingWait { counter, .. } => counter,
        other => panic!("{other}"),
    })
}

#[test]
fn results_are_awaited_on_the_counter_for_rays() {
    for (name, counter) in [("gfx1030", "vmcnt"), ("gfx1100", "vmcnt"), ("gfx1201", "bvhcnt")] {
        let target = target(name);
        let descriptor = Bvh { compressed: false, ..Bvh::whole_memory(target) }.dwords();
        let after = |wait| {
            let body = [test(ImageBvhIntersectRay, 4), wait, mov(v(12), v(16))];
            missing_wait(fault(target, descriptor, &[(0, OWN_NODE)], &body))
        };
        assert_eq!(after(wait(target, Counter::Ray, 0)), None);
        assert_eq!(after(wait(target, Counter::Ray, 1)), Some(counter));
        assert_eq!(after(wait(target, Counter::Load, 0)), Some(counter).filter(|&it| it != "vmcnt"));
    }
}

#[test]
fn sources_that_are_written_back_are_owned_too() {
    let target = target("gfx1201");
    let descriptor = Bvh::whole_memory(target).dwords();
    let reading = |inst, number| {
        missing_wait(fault(target, descriptor, &[(10, OWN_NODE)], &[inst, mov(v(12), v(number))]))
    };
    let owned =
        Vec::from_iter((0..11).filter(|&number| reading(test(ImageBvh8IntersectRay, 10), number).is_some()));
    assert_eq!(owned, [4, 5, 6, 7, 8, 9]);
    let stack =
        op(DsBvhStackRtnB32, v(16), [v(0), v(1), Operand::vgprs(2, 4)]).with_modifiers(Modifiers::offset(8));
    assert_eq!([0, 1, 2].map(|number| reading(stack, number)), [Some("dscnt"), None, None]);
}

#[test]
fn descriptors_are_checked() {
    let (target, newer) = (target("gfx1030"), target("gfx1100"));
    let message = |descriptor, node| {
        fault(target, descriptor, &[(0, node)], &[test(ImageBvhIntersectRay, 4)]).unwrap().to_string()
    };
    assert!(message([0; 4], OWN_NODE).contains("not of type 8"));
    assert!(
        message(Bvh::whole_memory(newer).dwords(), OWN_NODE).contains("a field that the processor lacks")
    );
    let one_unit = Bvh { nodes: 1, ..Bvh::whole_memory(target) }.dwords();
    assert!(message(one_unit, 0).contains("wild address"));
    assert!(message(one_unit, 5).contains("beyond the size"));
}
