//! What one ray shader passes to another.
//!
//! A shader is a function. Its parameters are the pipeline's user SGPRs and then the inputs of its stage, so shaders
//! that know nothing of each other agree on them.

use smallvec::SmallVec;
use wavesmith_ir::op::stage::BuiltIn;
use wavesmith_ir::shader::ShaderStage;
use wavesmith_ir::{Function, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    LaunchId,
    /// The address of the shader's record, which starts with the handle.
    Record,
    /// That of the payload or the callable data.
    Data,
    Flags,
    Mask,
    Origin,
    Direction,
    TMin,
    TMax,
    Instance,
    PrimitiveIndex,
    GeometryIndex,
    Kind,
    /// Where the hit's vertices are. A box has none, but a shader that reads them all the same must not fault.
    Triangle,
    Attributes,
    Opaque,
    ObjectOrigin,
    ObjectDirection,
}

use Input::*;

const COUNT: usize = ObjectDirection as usize + 1;

#[rustfmt::skip]
const OF_HIT: [Input; 15] = [
    LaunchId, Record, Data, Flags, Mask, Origin, Direction, TMin, TMax, Instance, PrimitiveIndex, GeometryIndex, Kind,
    Triangle, Attributes,
];
#[rustfmt::skip]
const OF_BOX: [Input; 16] = [
    LaunchId, Record, Data, Flags, Mask, Origin, Direction, TMin, TMax, Instance, PrimitiveIndex, GeometryIndex, Opaque,
    ObjectOrigin, ObjectDirection, Triangle,
];

impl Input {
    /// In the order of the parameters. They fit in the 32 VGPRs that a call has.
    pub fn of_stage(stage: ShaderStage) -> &'static [Input] {
        match stage {
            ShaderStage::RayGeneration => &OF_HIT[..=Record as usize],
            ShaderStage::Callable => &OF_HIT[..=Data as usize],
            ShaderStage::Miss => &OF_HIT[..=TMax as usize],
            ShaderStage::Intersection => &OF_BOX,
            _ => &OF_HIT,
        }
    }

    /// Those that a built-in comes from.
    pub fn behind(built_in: BuiltIn, stage: ShaderStage) -> &'static [Input] {
        match built_in {
            BuiltIn::LaunchId => &[LaunchId],
            BuiltIn::ShaderRecord => &[Record],
            BuiltIn::IncomingData => &[Data],
            BuiltIn::RayFlags => &[Flags],
            BuiltIn::CullMask => &[Mask],
            BuiltIn::WorldOrigin => &[Origin],
            BuiltIn::WorldDirection => &[Direction],
            BuiltIn::TMin => &[TMin],
            BuiltIn::TMax => &[TMax],
            BuiltIn::PrimitiveId => &[PrimitiveIndex],
            BuiltIn::GeometryIndex => &[GeometryIndex],
            BuiltIn::HitKind => &[Kind],
            BuiltIn::HitPositions => &[Triangle],
            BuiltIn::HitAttributes => &[Attributes],
            BuiltIn::ObjectOrigin if stage == ShaderStage::Intersection => &[ObjectOrigin],
            BuiltIn::ObjectDirection if stage == ShaderStage::Intersection => &[ObjectDirection],
            BuiltIn::ObjectOrigin => &[Origin, Instance],
            BuiltIn::ObjectDirection => &[Direction, Instance],
            BuiltIn::InstanceId | BuiltIn::CustomIndex | BuiltIn::ObjectToWorld | BuiltIn::WorldToObject => {
                &[Instance]
            }
            _ => &[],
        }
    }

    pub fn dwords(self, attribute_dwords: usize) -> usize {
        match self {
            LaunchId | Origin | Direction | ObjectOrigin | ObjectDirection => 3,
            Record | Instance | Triangle => 2,
            Attributes => attribute_dwords,
            _ => 1,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct InputSet(u32);

impl InputSet {
    pub const ALL: InputSet = InputSet(u32::MAX);

    pub fn has(self, input: Input) -> bool {
        self.0 >> input as u32 & 1 == 1
    }

    pub fn add(&mut self, inputs: &[Input]) {
        inputs.iter().for_each(|&input| self.0 |= 1 << input as u32);
    }

    pub fn add_all(&mut self, other: InputSet) {
        self.0 |= other.0;
    }
}

/// The dwords of each input. One that is not given has none.
#[derive(Clone, Default)]
pub struct Inputs([SmallVec<[Value; 4]>; COUNT]);

impl Inputs {
    /// Adds the parameters of a stage to its function.
    pub fn receive(func: &mut Function, stage: ShaderStage, attribute_dwords: usize) -> Inputs {
        let mut inputs = Inputs::default();
        for &input in Input::of_stage(stage) {
            let params =
                (0..input.dwords(attribute_dwords)).map(|_| func.add_param(Function::ENTRY, Type::B32));
            inputs.0[input as usize] = params.collect();
        }
        inputs
    }

    pub fn set(&mut self, input: Input, dwords: &[Value]) {
        self.0[input as usize] = SmallVec::from_slice(dwords);
    }
}

impl std::ops::Index<Input> for Inputs {
    type Output = [Value];

    fn index(&self, input: Input) -> &[Value] {
        &self.0[input as usize]
    }
}
