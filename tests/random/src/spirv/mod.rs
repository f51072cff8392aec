//! Writes a generated program as SPIR-V assembly, while the interpreter runs its IR. So the expected results owe
//! nothing to the SPIR-V reader.
//!
//! It needs what the generator makes for [`Format::Spirv`](crate::Format): structured control flow, and addresses
//! that are a known object plus offsets. Anything else is an error, which also keeps shrinking within SPIR-V.
//!
//! Where SPIR-V has several spellings, the case's seed chooses: phis or variables, parameters by value or by
//! pointer, scalars or a component of a vector, and the composite type of each variable.

mod control;
pub(crate) mod declarations;
mod functions;
mod graphics;
mod memory;
mod operations;
mod resources;
mod subgroup;
mod variables;

use std::collections::HashSet;
use std::fmt::{self, Write};

use anyhow::{Context, Result, bail};
use cranelift_entity::SecondaryMap;
use wavesmith_ir::{Denormals, Function, Inst, Op, Type, Value, ValueDef};

pub(crate) use control::switch_selector;
use declarations::{Declarations, Id, Ty, list};
use functions::Signature;
pub(crate) use memory::atomic_opcode;
use memory::{Descriptor, Place};
pub(crate) use operations::has_operation;

use crate::Case;
use crate::generate::Class;

const PREAMBLE: &str = r#"OpCapability Shader
OpCapability Int8
OpCapability Int16
OpCapability Int64
OpCapability Int64Atomics
OpCapability Float16
OpCapability Float64
OpCapability FMAKHR
OpCapability StorageBuffer8BitAccess
OpCapability StorageBuffer16BitAccess
OpCapability PhysicalStorageBufferAddresses
OpCapability ShaderNonUniform
OpCapability StorageBufferArrayNonUniformIndexing
OpCapability SampledImageArrayNonUniformIndexing
OpCapability GroupNonUniformVote
OpCapability GroupNonUniformBallot
OpCapability GroupNonUniformShuffle
OpCapability GroupNonUniformArithmetic
OpCapability GroupNonUniformClustered
OpCapability GroupNonUniformQuad
OpCapability QuadControlKHR
OpCapability DerivativeControl
OpCapability DemoteToHelperInvocation
OpCapability DenormPreserve
OpCapability DenormFlushToZero
OpCapability SignedZeroInfNanPreserve
OpExtension "SPV_KHR_fma"
OpExtension "SPV_KHR_quad_control"
%glsl = OpExtInstImport "GLSL.std.450"
OpMemoryModel PhysicalStorageBuffer64 GLSL450
"#;

/// What a value of the IR has become.
#[derive(Clone, Copy)]
enum Def {
    Number(Id, Class),
    Pointer(Place),
    /// Stands for the first dword of a descriptor.
    Descriptor(Descriptor),
}

/// What all functions of a module share.
struct Shared<'a> {
    case: &'a Case,
    declarations: Declarations,
    /// Of the functions that a call has reached.
    signatures: Vec<Signature>,
}

/// Writes one function.
struct Writer<'a, 'b> {
    shared: &'b mut Shared<'a>,
    func: &'a Function,
    signature: Signature,
    defs: SecondaryMap<Value, Option<Def>>,
    /// These open the first block.
    variables: String,
    /// The instructions of the current block of the IR, which may become several.
    code: String,
    label: Id,
    /// The pointers that the function gives its results through, if it does.
    outputs: Vec<Id>,
    /// The variables whose first store is still to come, and is their initializer.
    initialized: HashSet<Id>,
}

/// The case's entry point, and the functions that it reaches.
pub fn write(case: &Case) -> Result<String> {
    let mut shared = Shared { case, declarations: Declarations::default(), signatures: Vec::new() };
    let main = shared.declarations.fresh();
    shared.signatures.push(Signature::of_entry_point(case.entry(), main));
    let (mut functions, mut written) = (String::new(), 0);
    while let Some(signature) = shared.signatures.get(written).cloned() {
        let func = &case.module.functions[signature.function];
        let (defs, variables, code, outputs, initialized) = Default::default();
        let writer = Writer {
            shared: &mut shared,
            func,
            signature,
            defs,
            variables,
            code,
            label: main,
            outputs,
            initialized,
        };
        functions += &writer.function()?;
        written += 1;
    }

    let (model, mut modes) = match case.is_pixel() {
        true => ("Fragment", vec!["OriginUpperLeft".to_owned()]),
        false => ("GLCompute", vec![format!("LocalSize {}", list(case.setup.group))]),
    };
    let attributes = &case.module.functions[case.entry()].attributes;
    for bits in [16, 32, 64] {
        let denormals = if bits == 32 { attributes.f32_denormals } else { attributes.f16_f64_denormals };
        let denormals = if denormals == Denormals::Flush { "DenormFlushToZero" } else { "DenormPreserve" };
        modes.extend([denormals, "SignedZeroInfNanPreserve"].map(|mode| format!("{mode} {bits}")));
    }
    let Declarations { interface, annotations, text, .. } = shared.declarations;
    let modes: String = modes.iter().map(|mode| format!("OpExecutionMode {main} {mode}\n")).collect();
    let entry = format!("OpEntryPoint {model} {main} \"main\" {}\n", list(interface));
    Ok([PREAMBLE, &entry, &modes, &annotations, &text, &functions].concat())
}

impl Writer<'_, '_> {
    /// A number below `count`. It depends on no numbering of the IR, so that it survives the text form, and on
    /// nothing that came before, so that it survives most shrinking.
    fn choose(&self, question: &str, detail: u32, count: u32) -> u32 {
        let start = u64::from(self.shared.case.setup.data) << 32 | u64::from(detail);
        let seed = question.bytes().fold(start, |seed, byte| seed.wrapping_mul(131) ^ u64::from(byte));
        fastrand::Rng::with_seed(seed).u32(..count)
    }

    fn is_entry_point(&self) -> bool {
        self.signature.function == self.shared.case.entry()
    }

    fn ty(&mut self, ty: impl Into<Ty>) -> Id {
        self.shared.declarations.ty(&ty.into())
    }

    fn u32(&mut self, value: u32) -> Id {
        self.shared.declarations.integer(Type::B32, value.into())
    }

    /// Writes an instruction without a result.
    fn effect(&mut self, text: impl fmt::Display) {
        _ = writeln!(self.code, "{text}");
    }

    /// Writes an instruction whose result has the declared type `ty`.
    fn emit_as(&mut self, ty: Id, opcode: &str, operands: impl fmt::Display) -> Id {
        let id = self.shared.declarations.fresh();
        _ = writeln!(self.code, "{id} = Op{opcode} {ty} {operands}");
        id
    }

    fn emit(&mut self, ty: impl Into<Ty>, opcode: &str, operands: impl fmt::Display) -> Id {
        let ty = self.ty(ty);
        self.emit_as(ty, opcode, operands)
    }

    /// `value` with the type of `class`.
    fn operand(&mut self, value: Value, class: Class) -> Result<Id> {
        let (id, own) = match (self.func.as_constant(value), self.defs[value]) {
            (Some(bits), _) => match self.shared.declarations.constant(class, bits) {
                Some(id) => (id, class),
                None => (self.shared.declarations.integer(class.ty(), bits), Class::Int(class.ty())),
            },
            _ if self.is_undef(value) => (self.shared.declarations.undef(&class.into()), class),
            (_, Some(Def::Number(id, own))) => (id, own),
            _ => bail!("{value} is used as a number"),
        };
        Ok(if own == class { id } else { self.emit(class, "Bitcast", id) })
    }

    fn integer(&mut self, value: Value) -> Result<Id> {
        self.operand(value, Class::Int(self.func.ty(value)))
    }

    fn is_undef(&self, value: Value) -> bool {
        self.func.def(value) == ValueDef::Undef
    }

    /// The class that `value` has without a cast.
    fn class(&self, value: Value) -> Class {
        match self.defs[value] {
            Some(Def::Number(_, class)) => class,
            _ => Class::Int(self.func.ty(value)),
        }
    }

    fn define(&mut self, value: Value, id: Id, class: Class) {
        self.defs[value] = Some(Def::Number(id, class));
    }

    /// A composite of `values`, one for each of its scalars.
    fn construct(&mut self, ty: &Ty, values: &[Value]) -> Result<Id> {
        let (mut parts, mut rest) = (Vec::new(), values);
        if let &Ty::Scalar(class) = ty {
            return self.operand(values[0], class);
        }
        for member in ty.members() {
            let own = rest.split_off(..member.scalars() as usize).context("a composite lacks values")?;
            parts.push(self.construct(&member, own)?);
        }
        if self.choose("construct", ty.scalars(), 3) != 0 {
            return Ok(self.emit(ty.clone(), "CompositeConstruct", list(parts)));
        }
        let empty = self.shared.declarations.undef(ty);
        Ok(parts.iter().enumerate().rev().fold(empty, |so_far, (index, part)| {
            self.emit(ty.clone(), "CompositeInsert", format_args!("{part} {so_far} {index}"))
        }))
    }

    /// Defines `values` as the scalars of `composite`.
    fn take_apart(&mut self, composite: Id, ty: &Ty, values: &[Value]) {
        for (index, &value) in (0..).zip(values) {
            let (path, class) = ty.scalar(index);
            let id = match path.is_empty() {
                true => composite,
                false => self.emit(class, "CompositeExtract", format_args!("{composite} {}", list(path))),
            };
            self.define(value, id, class);
        }
    }

    fn instruction(&mut self, inst: Inst, previous: Option<Inst>, is_in_loop: bool) -> Result<()> {
        let (op, args) = (self.func[inst].op, self.func.args(inst));
        let results: Vec<Value> = self.func.results(inst).collect();
        match op {
            Op::Call(callee) => self.call(callee, args, &results),
            Op::Kill | Op::Demote => self.discard(op, args[0], is_in_loop),
            Op::Export(_) => self.export(args),
            Op::ImageRead(access) => self.read_image(access, args, &results),
            // The second step stands for both.
            Op::InterpP1(_) => Ok(()),
            _ if self.memory_operation(op, args, &results)? => Ok(()),
            _ => {
                let &[result] = &results[..] else { bail!("`{}` has no spelling", op.name()) };
                let (id, class) = match self.vote(inst, previous)? {
                    Some(vote) => (vote, Class::BOOL),
                    None => self.computation(op, args, self.func.ty(result))?,
                };
                self.define(result, id, class);
                Ok(())
            }
        }
    }
}
