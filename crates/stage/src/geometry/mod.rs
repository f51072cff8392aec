//! Geometry shaders, and the stage before them. Each lane is one invocation for one primitive.
//!
//! Outputs wait in registers until they are emitted. `legacy` and `ngg` differ in where they go then.

mod inputs;
pub mod legacy;
mod ngg;

use wavesmith_elf::pal::{GraphicsRegisters, VgtGsInstanceCnt};
use wavesmith_ir::op::stage::{BuiltIn, BuiltInPart, Port, PortBank, PortSet, Ports};
use wavesmith_ir::op::{IntCond, Scope, StageOp};
use wavesmith_ir::shader::{Interface, MAX_LOCATIONS, MAX_STREAMS, Primitive, ShaderStage};
use wavesmith_ir::{Block, Location, Op, Value};

use self::inputs::Inputs;
pub use self::inputs::{lower_export, vertex_in_group};
use crate::exchange::{self, Held, Outputs, lds_stride};
use crate::flow::{FIRST_LANES, SECOND_LANES};
use crate::link::Writes;
use crate::lowering::{Lowering, PortValues, StageCode};
use crate::vertex::ngg::MAX_THREADS;
use crate::vertex::state;
use crate::{Result, feedback, halves, mismatch, within};

const MAX_INVOCATIONS: u32 = 32;
const MAX_VERTICES: u32 = 1024;

#[derive(Clone, Copy)]
pub struct Modes {
    pub input: Primitive,
    pub output: Primitive,
    pub invocations: u32,
    /// The most that one invocation emits.
    pub vertices: u32,
    /// At least the dwords of each.
    most_ports: u32,
}

impl Modes {
    pub fn of(interface: &Interface) -> Result<Modes> {
        let (Some(input), Some(output), Some(vertices)) =
            (interface.input_primitive, interface.output_primitive, interface.output_vertices)
        else {
            return mismatch(
                "a geometry shader needs its input primitive, its output primitive and `OutputVertices`",
            );
        };
        let invocations = interface.invocations.unwrap_or(1).max(1);
        within(invocations.into(), MAX_INVOCATIONS.into(), "the number of geometry shader invocations")?;
        within(vertices.into(), MAX_VERTICES.into(), "the number of vertices that a geometry shader emits")?;
        Ok(Modes {
            input,
            output,
            invocations,
            vertices: vertices.max(1),
            most_ports: (interface.declared_outputs[0] | PortSet::below(Port::at(0, 0))).len(),
        })
    }

    /// Whether an NGG group gets room for this many tessellated primitives, whatever linking leaves of their ports.
    pub fn surely_fits(self, primitives: u32) -> bool {
        let inputs = self.input.vertices() * lds_stride(Port::at(MAX_LOCATIONS as u8, 0).0.into());
        let outputs = self.invocations * (4 + self.vertices * lds_stride(self.most_ports + 1));
        primitives * self.vertices * self.invocations <= MAX_THREADS
            && primitives * (inputs + outputs) <= ngg::BEST_LDS_BYTES
    }

    /// Whether one primitive's invocations may make more than an NGG group can hold.
    pub fn may_split_instances(self) -> bool {
        let vertices = self.vertices * self.invocations;
        vertices > MAX_THREADS
            || self.invocations > 1 && vertices * lds_stride(self.most_ports + 1) > ngg::OUTPUT_BYTES
    }
}

/// What is emitted to one stream that has a use.
#[derive(Clone)]
pub struct Stream {
    /// The ports that go through memory, and those that are always the same.
    pub ports: PortSet,
    constants: Vec<(Port, u32)>,
}

pub type Streams = [Option<Stream>; MAX_STREAMS];

impl Stream {
    fn all(lowering: &Lowering) -> Streams {
        let (part, func) = (lowering.part, &*lowering.code.func);
        let writes = Writes::of(part, func, &[PortBank::VertexOutput]);
        std::array::from_fn(|stream| {
            let stores = part
                .needs
                .stores(func, PortBank::VertexOutput)
                .filter(|it| usize::from(it.ports.stream) == stream);
            let (captured, is_drawn) =
                (feedback::ports_of(&part.interface.feedback, stream), stream == rasterised(lowering));
            let ports = if is_drawn { part.outputs.vertex } else { captured }
                & stores.map(|store| store.ports.candidates()).collect();
            let constants: Vec<_> =
                ports.iter().filter_map(|port| Some((port, writes.constant(func, port)?))).collect();
            (is_drawn || !captured.is_empty())
                .then(|| Stream { ports: ports - constants.iter().map(|it| it.0).collect(), constants })
        })
    }

    /// Adds the constants to what has been loaded.
    pub fn complete(&self, lowering: &mut Lowering, outputs: &mut Outputs) {
        outputs.0.extend(
            self.constants.iter().map(|&(port, bits)| (port, lowering.code.u32(bits), lowering.code.loc)),
        );
    }
}

fn rasterised(lowering: &Lowering) -> usize {
    lowering.pipeline.rasterization_stream as usize
}

/// Where emitted vertices go.
trait Emitter {
    /// `index` counts the invocation's vertices in the stream.
    fn emit(&mut self, lowering: &mut Lowering, stream: usize, index: Value, outputs: Outputs);

    fn cut(&mut self, lowering: &mut Lowering, stream: usize);
}

struct Geometry<'a, E> {
    modes: Modes,
    inputs: Inputs,
    held: Held,
    streams: &'a Streams,
    /// For each of those, the variable that counts its vertices.
    counts: [Option<Value>; MAX_STREAMS],
    emitter: &'a mut E,
}

/// GS, with ES if that shares its waves. The legacy stage gives what its copy shader needs.
pub fn lower(lowering: &mut Lowering, registers: &mut GraphicsRegisters) -> Result<Option<legacy::Emitted>> {
    let is_merged = lowering.program.first.is_some();
    if is_merged {
        lowering.code.func.attributes.max_workgroup_size = Some(MAX_THREADS);
        lowering.activate_all_lanes();
    }
    if lowering.enter(lowering.program.first) {
        let after = lowering.begin_lanes_below(FIRST_LANES);
        inputs::run_vertices(lowering, registers)?;
        lowering.end_if(after);
    }
    if !lowering.enter(Some(ShaderStage::Geometry)) {
        halves::jump_to_second(lowering, lowering.target.geometry_vgprs());
        return Ok(None);
    }
    if is_merged {
        lowering.share_lds(Scope::Workgroup);
    }

    let (modes, streams) = (Modes::of(lowering.interface)?, Stream::all(lowering));
    state::describe_stages(lowering, registers, false);
    state::describe_primitive(registers, modes.output);
    let is_instanced = modes.invocations > 1;
    registers.vgt_gs_instance_cnt = Some(VgtGsInstanceCnt {
        enable: is_instanced,
        count: modes.invocations,
        ..VgtGsInstanceCnt::default()
    });
    let emitted = match lowering.plan.is_ngg {
        true => ngg::lower(lowering, registers, modes, streams).map(|()| None),
        false => legacy::lower(lowering, registers, modes, streams).map(Some),
    };
    lowering.code.ret(&[]);
    emitted
}

/// Goes on in a block for the lanes that run the geometry shader, if others have been launched.
fn begin_invocations(lowering: &mut Lowering) -> Option<Block> {
    lowering.program.first.map(|_| lowering.begin_lanes_below(SECOND_LANES))
}

/// Runs the current part. Gives the number of vertices that it has emitted to each stream.
fn run(
    lowering: &mut Lowering,
    modes: Modes,
    streams: &Streams,
    emitter: &mut impl Emitter,
) -> [Option<Value>; MAX_STREAMS] {
    let read =
        lowering.needs.loads(lowering.code.func, PortBank::VertexOutput).map(|load| load.ports.candidates());
    let ports = read.chain(streams.iter().flatten().map(|stream| stream.ports)).collect();
    let (inputs, held) = (Inputs::new(lowering, modes.input), Held::new(lowering, ports));
    let counts = streams.each_ref().map(|stream| stream.as_ref().map(|_| new_counter(lowering)));
    lowering.run(&mut Geometry { modes, inputs, held, streams, counts, emitter });
    counts.map(|count| Some(exchange::read_variable(lowering, count?)))
}

/// A variable that starts at 0.
fn new_counter(lowering: &mut Lowering) -> Value {
    let (counter, zero) = (exchange::new_variable(lowering), lowering.code.u32(0));
    exchange::write_variable(lowering, counter, zero);
    counter
}

/// Stores one more than `value`, which the counter has.
fn count_on(lowering: &mut Lowering, counter: Value, value: Value) {
    let one = lowering.code.u32(1);
    let next = lowering.sum(value, one);
    exchange::write_variable(lowering, counter, next);
}

impl<E: Emitter> StageCode for Geometry<'_, E> {
    fn built_in(&mut self, lowering: &mut Lowering, part: BuiltInPart) -> Value {
        match part.built_in {
            BuiltIn::PrimitiveId => lowering.register(Location::Vgpr(lowering.target.primitive_id_vgpr())),
            BuiltIn::InvocationId if self.modes.invocations > 1 => inputs::invocation(lowering),
            _ => lowering.common_built_in(part),
        }
    }

    fn load_ports(
        &mut self,
        lowering: &mut Lowering,
        ports: Ports,
        [vertex, offset]: [Value; 2],
        wanted: &[bool],
    ) -> PortValues {
        let mut values = PortValues::from_elem(None, wanted.len());
        match ports.bank {
            PortBank::VertexInput => {
                self.inputs.record(lowering, vertex).load_into(lowering, ports, offset, wanted, &mut values)
            }
            _ => self.held.load_into(lowering, ports, offset, &mut values),
        }
        values
    }

    fn store_ports(
        &mut self,
        lowering: &mut Lowering,
        ports: Ports,
        [_, offset]: [Value; 2],
        values: &[Value],
    ) {
        self.held.store_from(lowering, ports, offset, values);
    }

    fn act(&mut self, lowering: &mut Lowering, op: StageOp, _: &[Value]) {
        let (StageOp::EmitVertex(stream) | StageOp::EndPrimitive(stream)) = op else {
            unreachable!("{op:?}")
        };
        let stream = usize::from(stream);
        let (Some(Stream { ports, .. }), Some(counter)) = (&self.streams[stream], self.counts[stream]) else {
            return;
        };
        if let StageOp::EndPrimitive(_) = op {
            if self.modes.output != Primitive::Point {
                self.emitter.cut(lowering, stream);
            }
            return;
        }
        // Further vertices would overwrite those of other invocations, and can hang the legacy stage.
        let index = exchange::read_variable(lowering, counter);
        let has_room = lowering.code.op_imm(Op::ICmp(IntCond::Ult), index, self.modes.vertices.into());
        let after = lowering.begin_if(has_room);
        let outputs = self.held.load(lowering, *ports);
        self.emitter.emit(lowering, stream, index, outputs);
        lowering.end_if(after);
        count_on(lowering, counter, index);
    }
}
