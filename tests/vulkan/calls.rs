//! Functions: what they share with their callers, and the limits on what they expand to.

use spirv::{Op, StorageClass};
use wavesmith::{ErrorKind, Options};
use wavesmith_ir::Module;

use crate::driver::{compile, drivers};
use crate::reader::{A, B, C, D, INT, ONE, POINTER, SHARED, VOID, Words, module, op};

const CALLS: &[u8] = include_bytes!("shaders/calls.comp.spv");

/// The ids of callee `n` start at `FIRST + IDS * n`.
const FIRST: u32 = 100;
const IDS: u32 = 10;

/// Callees that take one parameter. Each but the last has the body that `body` makes of its first free id, its
/// parameter and the next callee.
fn chain(count: u32, parameter: u32, body: impl Fn(u32, u32, u32) -> Vec<Words>) -> Vec<Words> {
    let callee = |n: u32| {
        let id = FIRST + IDS * n;
        let head = [
            op(Op::Function, &[VOID, id, 0, A]),
            op(Op::FunctionParameter, &[parameter, id + 1]),
            op(Op::Label, &[id + 2]),
        ];
        let body = if n + 1 < count { body(id + 3, id + 1, id + IDS) } else { Vec::new() };
        [&head[..], &body, &[op(Op::Return, &[]), op(Op::FunctionEnd, &[])]].concat()
    };
    (0..count).flat_map(callee).collect()
}

fn call(id: u32, callee: u32, argument: u32) -> Words {
    op(Op::FunctionCall, &[VOID, id, callee, argument])
}

fn main_only() -> Options {
    let mut options = Options::default();
    options.entry = Some("main".to_owned());
    options
}

fn outcome(declarations: &[Words], main: &[Words]) -> Result<(), (ErrorKind, String)> {
    let compiled = compile(&module(declarations, main, &[]), &"gfx1030".parse().unwrap(), main_only());
    compiled.map(drop).map_err(|error| (error.kind(), error.to_string()))
}

#[track_caller]
fn refused(declarations: &[Words], main: &[Words], kind: ErrorKind, text: &str) {
    let (actual, message) = outcome(declarations, main).unwrap_err();
    assert!(actual == kind && message.contains(text), "{message}");
}

fn read(bytes: &[u8]) -> Module {
    let options = wavesmith_spirv::Options { entry: Some("main"), ..Default::default() };
    let module = wavesmith_spirv::read(bytes, &options).unwrap().module;
    wavesmith_ir::verify_module(&module).unwrap();
    module
}

#[test]
fn callees_see_and_change_their_callers_variables() {
    for mut driver in drivers() {
        driver.expect(CALLS, &[], [[23, 34, 112, 0], [489, 124, 3, 230], [605, 2, -1, 4]]);
    }
}

#[test]
fn a_callee_is_read_once_for_each_shape_of_its_arguments() {
    assert_eq!(read(CALLS).functions.len(), 5);

    // The callee stores through its first pointer, and copies what its second then holds to shared memory.
    let (first, second, loaded, signature) = (FIRST + 1, FIRST + 2, FIRST + 4, FIRST + 5);
    let declarations = [
        op(Op::TypePointer, &[A, StorageClass::Function as u32, INT]),
        op(Op::Function, &[VOID, FIRST, 0, signature]),
        op(Op::FunctionParameter, &[A, first]),
        op(Op::FunctionParameter, &[A, second]),
        op(Op::Label, &[FIRST + 3]),
        op(Op::Store, &[first, ONE]),
        op(Op::Load, &[INT, loaded, second]),
        op(Op::Store, &[SHARED, loaded]),
        op(Op::Return, &[]),
        op(Op::FunctionEnd, &[]),
    ];
    let variables = [B, C].map(|id| op(Op::Variable, &[A, id, StorageClass::Function as u32]));
    let calls = [[B, C], [C, B], [B, B]]
        .into_iter()
        .zip(D..)
        .map(|([a, b], id)| op(Op::FunctionCall, &[VOID, id, FIRST, a, b]));
    let module = read(&module(&declarations, &variables.into_iter().chain(calls).collect::<Vec<_>>(), &[]));
    let stored = module.functions.values().skip(1).map(|func| {
        let &store = func[wavesmith_ir::Function::ENTRY].insts.last().unwrap();
        func.as_constant(func.args(store)[1])
    });
    assert_eq!(stored.collect::<Vec<_>>(), [None, Some(1)]);
}

#[test]
fn a_variable_that_is_declared_twice_is_invalid() {
    let (class, wide, null) = (StorageClass::Function as u32, D + 1, D + 2);
    let declarations = [
        op(Op::TypePointer, &[A, class, INT]),
        op(Op::TypeVector, &[B, INT, 4]),
        op(Op::TypePointer, &[wide, class, B]),
        op(Op::ConstantNull, &[B, null]),
    ];
    let main = [op(Op::Variable, &[A, C, class]), op(Op::Variable, &[wide, C, class, null])];
    refused(&declarations, &main, ErrorKind::Invalid, "defined twice");
}

#[test]
fn calls_may_nest_deeply() {
    let callees = chain(20_000, INT, |id, parameter, next| vec![call(id, next, parameter)]);
    assert_eq!(outcome(&callees, &[call(D, FIRST, ONE)]), Ok(()));
}

#[test]
fn recursion_is_refused() {
    let callees = chain(2, INT, |id, parameter, _| vec![call(id, FIRST, parameter)]);
    refused(&callees, &[call(D, FIRST, ONE)], ErrorKind::Unsupported, "OpFunctionCall: recursion");
}

#[test]
fn exponential_expansion_names_a_limit() {
    let twice = |id, parameter, next| vec![call(id, next, parameter), call(id + 1, next, parameter)];
    refused(&chain(60, POINTER, twice), &[call(D, FIRST, SHARED)], ErrorKind::Limit, "limit of 1000000");

    // Few calls, each of many scalars.
    let wide = [op(Op::Constant, &[INT, B, 16_000]), op(Op::TypeArray, &[C, INT, B]), op(Op::Undef, &[C, D])];
    refused(
        &[&wide[..], &chain(18, C, twice)].concat(),
        &[call(D + 1, FIRST, D)],
        ErrorKind::Limit,
        "limit of 1000000",
    );
}
