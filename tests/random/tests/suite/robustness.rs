//! What an application relies on besides correct code.

use std::thread;

use libtest_mimic::Failed;
use wavesmith::{Compiler, Input, Options, Output};
use wavesmith_random::{Campaign, Case, Checker, Shape};

const STACK_BYTES: usize = 256 << 10;

/// The same bytes from a new compiler, from one that has compiled other programs, and on several threads.
pub fn output_is_deterministic() -> Result<(), Failed> {
    let campaign = Campaign::default();
    let cases: Vec<Case> =
        (1000..1030).map(|seed| Ok(campaign.program(seed)?.case)).collect::<Result<_, Failed>>()?;
    let compile = |checker: &mut Checker, case: &Case| checker.compile(case).unwrap().into_elf();
    let fresh: Vec<Vec<u8>> = cases.iter().map(|case| compile(&mut Checker::default(), case)).collect();
    thread::scope(|scope| {
        for step in [1, 7, 29] {
            let (cases, fresh) = (&cases, &fresh);
            scope.spawn(move || {
                let mut reused = Checker::default();
                for index in (0..cases.len()).map(|index| index * step % cases.len()) {
                    assert!(compile(&mut reused, &cases[index]) == fresh[index], "program {index} differs");
                }
            });
        }
    });
    Ok(())
}

/// Nothing in a block that is never reached has a bearing on the object, whether it makes sense or not.
pub fn unreached_blocks_are_ignored() -> Result<(), Failed> {
    let compile = |dead: &str| {
        let text = format!(
            "compute \"main\" -> (b32 in vgpr.0) {{}}\nentry(x in vgpr.0):\n    return x\n{dead}end\n"
        );
        let input = Input::IrText(text.as_bytes());
        Compiler::new().compile(&"gfx1030".parse()?, input, &Options::default()).map(Output::into_elf)
    };
    let plain = compile("")?;
    for line in
        ["y:b32 = call.f5 x", "y:b32 = call.f0 x", "y:b64 = global_addr.g5", "y:b32 = slot_addr.slot5"]
    {
        assert!(
            compile(&format!("dead:\n    {line}\n    return y\n"))? == plain,
            "`{line}` changes the object"
        );
    }
    Ok(())
}

/// A pass that recursed on the depth of its input would overflow the stack, which aborts the tests.
pub fn fits_a_small_stack(shape: Shape) -> Result<(), Failed> {
    let text = wavesmith_ir::text::print_module(&shape.case(30)?.module);
    let module = shape.case(30)?.module;
    let compile = move || {
        let (target, mut compiler) = ("gfx1030".parse()?, Compiler::new());
        compiler.compile(&target, Input::IrText(text.as_bytes()), &Options::default())?;
        compiler.compile(&target, Input::Module(&module), &Options::default()).map(drop)
    };
    Ok(thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(compile)?
        .join()
        .map_err(|_| "the compiler panicked")??)
}
