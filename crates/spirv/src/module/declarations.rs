//! Everything before the first function. Variables are only noted here: they are set up at their first use.

use spirv::{AddressingModel, BuiltIn, MemoryModel, Op};
use wavesmith_ir::{Type, Value};

use super::ids::{Def, InstructionSet};
use super::ignored;
use super::types::{Class, Kind, TypeData, TypeId};
use crate::SpecValue;
use crate::binary::{HEADER_WORDS, Instruction};
use crate::body::convert::nearest;
use crate::error::{Cause, Result, invalid, name_of, require, unsupported};
use crate::reader::Reader;

/// The most characters of an instruction set's name that a message quotes.
const NAME_SHOWN: usize = 80;

fn check_models(inst: Instruction) -> Result<()> {
    let (addressing, memory) = (inst.word(0)?, inst.word(1)?);
    match (AddressingModel::from_u32(addressing), MemoryModel::from_u32(memory)) {
        (Some(AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64), model) => match model {
            Some(MemoryModel::Simple | MemoryModel::GLSL450 | MemoryModel::Vulkan) => Ok(()),
            _ => unsupported(format_args!("the memory model {}", name_of(memory, MemoryModel::from_u32))),
        },
        _ => unsupported(format_args!(
            "the addressing model {}",
            name_of(addressing, AddressingModel::from_u32)
        )),
    }
}

impl Reader<'_> {
    /// Gives the offset of the first function.
    pub fn read_declarations(&mut self) -> Result<u32> {
        let mut offset = HEADER_WORDS;
        loop {
            let inst = self.fetch(offset)?;
            if inst.op == Op::Function {
                return Ok(offset);
            }
            if let Err(cause) = self.declare(inst) {
                let Some(id) = self.optional_result(inst) else { return Err(cause) };
                self.postpone(id, cause)?;
            }
            self.settle()?;
            offset = inst.end();
        }
    }

    /// The id that a declaration defines, if it has no effect but through that id.
    fn optional_result(&self, inst: Instruction) -> Option<u32> {
        use Op::*;
        let id = match inst.op {
            // They add to the declaration before them.
            TypeStructContinuedINTEL
            | ConstantCompositeContinuedINTEL
            | SpecConstantCompositeContinuedINTEL => None,
            op if op.is_type()
                || matches!(op, ExtInstImport | ConstantStringAMDX | SpecConstantStringAMDX) =>
            {
                inst.optional(0)
            }
            op if op.is_constant() || matches!(op, Variable | UntypedVariableKHR | Undef | ExtInst) => {
                inst.optional(1)
            }
            _ => None,
        }?;
        let is_size = self.decorations(id).built_in == Some(BuiltIn::WorkgroupSize as u32);
        (!is_size || inst.op == Variable || !self.interface.stage.has_workgroups()).then_some(id)
    }

    fn declare(&mut self, inst: Instruction) -> Result<()> {
        use Op::*;
        match inst.op {
            // `entry` has read it.
            EntryPoint => Ok(()),
            _ if self.has_no_effect(inst) => Ok(()),
            ExtInstImport => self.import_instruction_set(inst),
            MemoryModel => check_models(inst),
            ExecutionMode | ExecutionModeId => {
                if inst.word(0)? == self.entry.function {
                    self.modes.pending.push(inst.offset);
                }
                Ok(())
            }
            op if op.is_annotation() => self.annotate(inst),
            TypeVoid
            | TypeBool
            | TypeInt
            | TypeFloat
            | TypeVector
            | TypeMatrix
            | TypeImage
            | TypeSampler
            | TypeSampledImage
            | TypeArray
            | TypeRuntimeArray
            | TypeStruct
            | TypePointer
            | TypeForwardPointer
            | TypeUntypedPointerKHR
            | TypeBufferEXT
            | TypeAccelerationStructureKHR
            | TypeRayQueryKHR
            | TypeFunction
            | TypeCooperativeMatrixKHR => self.declare_type(inst),
            Variable | UntypedVariableKHR => {
                self.bind(inst.word(1)?, self.type_of(inst.word(0)?)?, Def::Global)?;
                self.survey_variable(inst)
            }
            Undef => self.bind(inst.word(1)?, self.type_of(inst.word(0)?)?, Def::Undef),
            ConstantTrue
            | ConstantFalse
            | Constant
            | ConstantComposite
            | ConstantNull
            | ConstantSizeOfEXT
            | SpecConstantTrue
            | SpecConstantFalse
            | SpecConstant
            | SpecConstantComposite
            | SpecConstantOp
            | ConstantCompositeReplicateEXT
            | SpecConstantCompositeReplicateEXT => self.declare_constant(inst),
            _ => unsupported("this declaration"),
        }
    }

    fn import_instruction_set(&mut self, inst: Instruction) -> Result<()> {
        let set = match &*inst.string(1)?.0 {
            "GLSL.std.450" => InstructionSet::Glsl,
            "SPV_AMD_shader_trinary_minmax" => InstructionSet::TrinaryMinMax,
            "SPV_AMD_shader_explicit_vertex_parameter" => InstructionSet::ExplicitVertexParameter,
            "SPV_AMD_gcn_shader" => InstructionSet::Gcn,
            "SPV_AMD_shader_ballot" => InstructionSet::Ballot,
            name if ignored::instruction_set(name) => InstructionSet::NonSemantic,
            name => {
                let name: String = name.escape_debug().take(NAME_SHOWN).collect();
                return unsupported(format_args!("the instruction set `{name}`"));
            }
        };
        self.bind(inst.word(0)?, TypeId::VOID, Def::InstructionSet(set))
    }

    fn declare_constant(&mut self, inst: Instruction) -> Result<()> {
        let (ty, id) = (self.type_of(inst.word(0)?)?, inst.word(1)?);
        let data = self.types[ty];
        let run = match inst.op {
            Op::ConstantNull if data.has_array => return self.bind(id, ty, Def::Null),
            Op::ConstantNull => self.null(ty)?,
            Op::ConstantSizeOfEXT => self.descriptor_size(inst.nested(inst.op, 2), data.width)?,
            Op::ConstantComposite | Op::SpecConstantComposite => {
                self.construct(inst.nested(inst.op, 2), ty)?
            }
            Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
                self.replicate(ty, inst.word(2)?)?
            }
            Op::SpecConstantOp => {
                // What does not fold stays behind as instructions in the entry block.
                let Some(op) = Op::from_u32(inst.word(2)?) else {
                    return unsupported(format_args!("the opcode {}", inst.word(2)?));
                };
                self.arithmetic(inst.nested(op, 3), id, ty)?
            }
            _ => {
                require(data.kind == Kind::Scalar, "its type is not a scalar")?;
                let value = self.scalar_constant(inst, id, data)?;
                self.code.run([value])
            }
        };
        if self.decorations(id).built_in == Some(BuiltIn::WorkgroupSize as u32) {
            let size = self.code.array(run).map(|extent| self.code.func.as_constant(extent));
            let [Some(x), Some(y), Some(z)] = size else { return invalid("the size is not constant") };
            self.modes.workgroup_size = Some([x as u32, y as u32, z as u32]);
        }
        self.define(id, ty, run)
    }

    fn scalar_constant(&mut self, inst: Instruction, id: u32, ty: TypeData) -> Result<Value> {
        let is_special = matches!(inst.op, Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse);
        let spec_id = self.decorations(id).spec_id.filter(|_| is_special);
        if let Some(&(spec_id, value)) =
            self.options.specialization.iter().rfind(|pair| Some(pair.0) == spec_id)
        {
            return self.specialize(spec_id, value, ty);
        }
        Ok(match inst.op {
            Op::ConstantTrue | Op::SpecConstantTrue => self.code.bool(true),
            Op::ConstantFalse | Op::SpecConstantFalse => self.code.bool(false),
            _ => self.code.constant(ty.width, inst.literal(2, ty.width == Type::B64)?),
        })
    }

    fn specialize(&mut self, spec_id: u32, value: SpecValue, ty: TypeData) -> Result<Value> {
        let range = -i128::from(ty.width.sign_bit())..=ty.width.mask().into();
        Ok(match (value, ty.class) {
            (SpecValue::Bits(bits), Class::Bool) => self.code.bool(bits as u32 != 0),
            (SpecValue::Bits(bits), _) => self.code.constant(ty.width, bits),
            (SpecValue::ExactBits(bits), class) => {
                if bits > if class == Class::Bool { 1 } else { ty.width.mask() } {
                    let message = format!("specialisation constant {spec_id} is too narrow for {bits:#x}");
                    return Err(Cause::Options(message).into());
                }
                return self.specialize(spec_id, SpecValue::Bits(bits), ty);
            }
            (SpecValue::Bool(value), Class::Bool) => self.code.bool(value),
            (SpecValue::Int(value @ (0 | 1)), Class::Bool) => self.code.bool(value == 1),
            (SpecValue::Int(value), Class::Int) if range.contains(&value) => {
                self.code.constant(ty.width, value as u64)
            }
            (SpecValue::Int(value), Class::Float) => self.code.float(ty.width, value as f64),
            (SpecValue::Float(value), Class::Float) => self.code.float(ty.width, value),
            (SpecValue::Int(value), Class::Encoded(to)) => {
                self.code.constant(ty.width, nearest(to, value as f64))
            }
            (SpecValue::Float(value), Class::Encoded(to)) => self.code.constant(ty.width, nearest(to, value)),
            (_, class) => {
                let wanted = match class {
                    Class::Bool => "true or false".to_owned(),
                    Class::Float | Class::Encoded(_) => "a number".to_owned(),
                    _ => format!("an integer of {} bits", ty.width.bits()),
                };
                return Err(
                    Cause::Options(format!("specialisation constant {spec_id} takes {wanted}")).into()
                );
            }
        })
    }
}
