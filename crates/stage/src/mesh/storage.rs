//! Where a mesh shader's outputs wait until they are exported.
//!
//! An output stays in registers if each invocation accesses only the element with its own index. Any other is in
//! LDS, unless it can go straight to the attribute ring.

use wavesmith_ir::op::StageOp;
use wavesmith_ir::op::stage::{BuiltIn, Port, PortBank, PortSet, Ports};
use wavesmith_ir::{Op, Value};
use wavesmith_isa::Feature;

use super::Shape;
use crate::exchange::{Held, Outputs, Record};
use crate::lowering::{Lowering, PortValues};
use crate::vertex::attributes::RingElement;

/// The most ports among which an index that is known only at run time chooses in registers.
const MAX_SELECTED: u32 = 16;

/// Ports in LDS, for each vertex or for each primitive.
#[derive(Clone, Copy)]
struct Array {
    ports: PortSet,
    start: Value,
    stride: u32,
}

impl Array {
    fn at(self, lowering: &mut Lowering, index: Value) -> Record {
        Record::in_lds(lowering, self.ports, self.start, index, self.stride)
    }
}

/// The outputs of vertices, or those of primitives.
struct Bank {
    held: Held,
    arrays: Vec<Array>,
    /// A bit for each attribute slot that the shader's own stores fill.
    direct_slots: u32,
}

pub(super) struct Storage([Bank; 2]);

/// The four ports round each of these.
fn whole_vectors(ports: PortSet) -> PortSet {
    ports.iter().flat_map(|Port(port)| (0..4).map(move |index| Port(port & !3 | index))).collect()
}

/// Whether `index` is the number of the thread that computes it.
fn is_own(lowering: &Lowering, shape: Shape, index: Value) -> bool {
    let func = &*lowering.code.func;
    match func.producer(index).map(|inst| func[inst].op) {
        Some(Op::Stage(StageOp::ReadBuiltIn(part))) => {
            part.built_in == BuiltIn::LocalIndex
                || part.built_in == BuiltIn::LocalId
                    && shape.size[usize::from(part.index)] == shape.invocations
        }
        _ => shape.invocations == 1 && func.as_constant(index) == Some(0),
    }
}

impl Bank {
    fn new(lowering: &mut Lowering, shape: Shape, kind: PortBank, elements: u32) -> Bank {
        let (func, needs, slots) = (&*lowering.code.func, lowering.needs, lowering.slots);
        let loaded: PortSet = needs.loads(func, kind).map(|load| load.ports.candidates()).collect();
        let wanted = lowering.part.outputs.vertex | loaded;
        let (mut used, mut shared, mut indexed) = <(PortSet, PortSet, PortSet)>::default();
        let accesses = || needs.stores(func, kind).chain(needs.loads(func, kind));
        let is_mine = |inst| is_own(lowering, shape, func.args(inst)[0]);
        let selects = accesses().all(|access| {
            is_mine(access.inst)
                && (access.ports.fixed().is_some() || access.ports.candidates().len() <= MAX_SELECTED)
        });
        for access in accesses() {
            let ports = access.ports;
            if ports.fixed().is_some_and(|port| !wanted.contains(port)) {
                continue;
            }
            used |= ports.candidates();
            if ports.fixed().is_none() && !selects {
                indexed |= ports.span();
            } else if !is_mine(access.inst) {
                shared |= ports.candidates();
            }
        }

        // The exports read the built-ins, so only a slot without any can be left to the stores.
        let (mut direct_slots, mut direct, mut exported) = (0, PortSet::default(), PortSet::default());
        for slot in slots.of(kind).filter(|_| lowering.target.has_feature(Feature::AttributeRing)) {
            let ports = slots.sources[slot].into_iter().flatten().collect::<PortSet>() & used;
            let is_plain =
                ports.iter().all(|port| port.built_in().is_none_or(|it| it.built_in == BuiltIn::PrimitiveId));
            if is_plain && ports.meets(shared) && !ports.meets(loaded | indexed) {
                (direct_slots, direct) = (direct_slots | 1 << slot, direct | ports);
            } else {
                exported |= ports;
            }
        }
        let direct = direct - exported;
        let (in_lds, held) = ((shared - direct) | indexed, used - shared - indexed - direct);

        // Vectors that are nearly full get aligned places, and the rest are packed.
        let is_wide = |&port: &Port| (whole_vectors(PortSet::from_iter([port])) & in_lds).len() > 2;
        let wide = whole_vectors(in_lds.iter().filter(is_wide).collect::<PortSet>() | indexed);
        let arrays = [wide, in_lds - wide].into_iter().filter(|ports| !ports.is_empty()).map(|ports| {
            let stride = 4 * ports.len();
            Array { ports, start: lowering.allocate_lds("outputs", stride * elements, 16), stride }
        });
        let arrays = arrays.collect();
        Bank { held: Held::new(lowering, held - wide), arrays, direct_slots }
    }
}

impl Storage {
    pub fn new(lowering: &mut Lowering, shape: Shape) -> Storage {
        let banks = [(PortBank::VertexOutput, shape.vertices), (PortBank::PrimitiveOutput, shape.primitives)];
        Storage(banks.map(|(kind, elements)| Bank::new(lowering, shape, kind, elements)))
    }

    fn bank(&self, kind: PortBank) -> &Bank {
        &self.0[usize::from(kind == PortBank::PrimitiveOutput)]
    }

    pub fn uses_lds(&self) -> bool {
        self.0.iter().any(|bank| !bank.arrays.is_empty())
    }

    pub fn writes_ring(&self) -> bool {
        self.0.iter().any(|bank| bank.direct_slots != 0)
    }

    /// The slots that are left for the exports to fill.
    pub fn pending_slots(&self, lowering: &Lowering, kind: PortBank) -> Vec<usize> {
        lowering.slots.of(kind).filter(|slot| self.bank(kind).direct_slots >> slot & 1 == 0).collect()
    }

    pub fn load(
        &self,
        lowering: &mut Lowering,
        ports: Ports,
        [index, offset]: [Value; 2],
        wanted: &[bool],
    ) -> PortValues {
        let (bank, mut values) = (self.bank(ports.bank), PortValues::from_elem(None, wanted.len()));
        bank.held.load_into(lowering, ports, offset, &mut values);
        for array in &bank.arrays {
            array.at(lowering, index).load_into(lowering, ports, offset, wanted, &mut values);
        }
        values
    }

    pub fn store(
        &self,
        lowering: &mut Lowering,
        ports: Ports,
        [index, offset]: [Value; 2],
        values: &[Value],
    ) {
        let bank = self.bank(ports.bank);
        bank.held.store_from(lowering, ports, offset, values);
        for array in &bank.arrays {
            array.at(lowering, index).store_from(lowering, ports, offset, values);
        }
        let value = |port: Port| values.get(usize::from(port.0.checked_sub(ports.fixed()?.0)?)).copied();
        for slot in (0..u32::BITS).filter(|slot| bank.direct_slots >> slot & 1 == 1) {
            let channels = lowering.slots.sources[slot as usize].map(|port| value(port?));
            let mut component = 0;
            for run in channels.chunk_by(|a, b| a.is_some() == b.is_some()) {
                if run[0].is_some() {
                    let values = Vec::from_iter(run.iter().flatten().copied());
                    RingElement::new(lowering, |_| index).store(lowering, slot as usize, component, &values);
                }
                component += run.len() as u32;
            }
        }
    }

    /// What the shader has written of `wanted`, for the element that this thread exports.
    pub fn gather(&self, lowering: &mut Lowering, kind: PortBank, index: Value, wanted: PortSet) -> Outputs {
        let (bank, func) = (self.bank(kind), &*lowering.code.func);
        let stores = Vec::from_iter(
            lowering.needs.stores(func, kind).map(|it| (it.ports.candidates(), func[it.inst].loc)),
        );
        let wanted = wanted & stores.iter().map(|store| store.0).collect();
        let mut outputs = bank.held.load(lowering, wanted);
        for array in &bank.arrays {
            outputs.0.extend(array.at(lowering, index).load(lowering, wanted).0);
        }
        for (port, _, loc) in &mut outputs.0 {
            *loc = stores.iter().find(|store| store.0.contains(*port)).map_or(*loc, |store| store.1);
        }
        outputs
    }
}
