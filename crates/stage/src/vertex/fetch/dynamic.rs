//! Loads attributes of which only the draw knows the formats and the rates, through the table of `vertex_table`.

use wavesmith_ir::op::{BufferAccess, BufferFormat, IntCond, MemFlags};
use wavesmith_ir::shader::MAX_LOCATIONS;
use wavesmith_ir::{Builder, Flags, Op, Type, Value};
use wavesmith_isa::Feature;

use super::Launch;
use crate::buffer::checks_strides;
use crate::description::UserSgpr;
use crate::description::vertex_table::*;
use crate::lowering::{Channels, Lowering, Values};

/// What every attribute's address is made of.
#[derive(Clone, Copy)]
struct Origin {
    table: Value,
    vertex: Value,
    /// With the first instance.
    instance: Value,
    base_instance: Value,
}

/// `read` has the components that the shader reads of each location. One branch serves all the attributes, so
/// that their loads are in flight together.
pub(super) fn attributes(lowering: &mut Lowering, launch: Launch, read: &[u8]) -> [Channels; MAX_LOCATIONS] {
    let mut values = [[None; 4]; MAX_LOCATIONS];
    let locations = || read.iter().copied().enumerate().filter(|location| location.1 != 0);
    let wanted = locations().fold(0, |bits, (location, _)| bits | 1 << location);
    if wanted == 0 {
        return values;
    }
    let origin = Origin {
        table: lowering.user_sgpr(UserSgpr::VertexBufferTable),
        vertex: launch.vertex_index(lowering),
        instance: launch.instance_index(lowering, 1),
        base_instance: lowering.user_sgpr(UserSgpr::BaseInstance),
    };
    let masks = lowering.load_table(origin.table, 0, 2);
    let code = &mut lowering.code;
    let is_split = has_any(code, masks[SPLIT], wanted);
    let [whole, split, after] = [(); 3].map(|()| code.func.new_block());
    code.func[after].terminator = code.func[code.block].terminator;
    code.func[after].merge = code.func[code.block].merge.replace(after);
    code.branch(is_split, (split, &[]), (whole, &[]));

    for block in [whole, split] {
        lowering.code.block = block;
        let mut loaded = Vec::new();
        for (location, read) in locations() {
            loaded.extend(match block == whole {
                true => load_whole(lowering, origin, location, read, masks[PER_INSTANCE]),
                false => load_split(lowering, origin, location, read),
            });
        }
        lowering.code.jump(after, &loaded);
    }
    lowering.code.block = after;
    for (location, read) in locations() {
        for component in components(read) {
            values[location][component] = Some(lowering.code.func.add_param(after, Type::B32));
        }
    }
    values
}

fn components(read: u8) -> impl Iterator<Item = usize> {
    (0..4).filter(move |component| read >> component & 1 != 0)
}

fn has_any(code: &mut Builder, value: Value, bits: u32) -> Value {
    let held = code.op_imm(Op::And, value, bits.into());
    code.op_imm(Op::ICmp(IntCond::Ne), held, 0)
}

/// `element` is the descriptor, the index and the two offsets.
fn load(code: &mut Builder, element: &[Value], count: usize) -> Values {
    let access = BufferAccess {
        format: BufferFormat::Described,
        indexed: true,
        flags: MemFlags::INVARIANT,
        ..BufferAccess::default()
    };
    code.inst(Op::BufferLoad(access), Flags::empty(), element, &[Type::B32; 4][..count]).collect()
}

fn load_whole(
    lowering: &mut Lowering,
    origin: Origin,
    location: usize,
    read: u8,
    per_instance: Value,
) -> Values {
    let mut element = lowering.load_table(origin.table, 4 * entry_start(location) as u32, 4);
    let code = &mut lowering.code;
    let is_per_instance = has_any(code, per_instance, 1 << location);
    element.extend([code.select(is_per_instance, origin.instance, origin.vertex), code.u32(0), code.u32(0)]);
    let loaded = load(code, &element, read.ilog2() as usize + 1);
    components(read).map(|component| loaded[component]).collect()
}

fn load_split(lowering: &mut Lowering, origin: Origin, location: usize, read: u8) -> Values {
    let start = 4 * entry_start(location) as u32;
    let mut entry = lowering.load_table(origin.table, start, 8);
    entry.extend(lowering.load_table(origin.table, start + 32, 4));
    let index = index(&mut lowering.code, origin, &entry);
    let component = |component: usize| {
        let offset = lowering.field(entry[OFFSETS], 8 * component as u32, 8);
        let zero = lowering.code.u32(0);
        let [vector, scalar] = if checks_strides(lowering.target) { [zero, offset] } else { [offset, zero] };
        let element = [entry[0], entry[1], entry[2], entry[FORMATS + component], index, vector, scalar];
        let value = load(&mut lowering.code, &element, 1)[0];
        if component == 3 && lowering.target.has_feature(Feature::UnsignedAlphaBug) {
            signed_alpha(&mut lowering.code, value, entry[FLAGS])
        } else {
            value
        }
    };
    components(read).map(component).collect()
}

fn index(code: &mut Builder, origin: Origin, entry: &[Value]) -> Value {
    let instance = code.op(Op::ISub, &[origin.instance, origin.base_instance]);
    let [first, second] =
        [FIRST_SHIFT, FLAGS].map(|at| code.op_imm(Op::And, entry[at], (1 << SHIFT_BITS) - 1));
    let high = code.op(Op::UMulHi, &[instance, entry[MULTIPLIER]]);
    let rest = code.op(Op::ISub, &[instance, high]);
    let rest = code.op(Op::LShr, &[rest, first]);
    let sum = code.op(Op::IAdd, &[rest, high]);
    let mut index = code.op(Op::LShr, &[sum, second]);
    for (flag, part) in [(ADDS_VERTEX, origin.vertex), (ADDS_BASE_INSTANCE, origin.base_instance)] {
        let (is_added, zero) = (has_any(code, entry[FLAGS], flag), code.u32(0));
        let part = code.select(is_added, part, zero);
        index = code.op(Op::IAdd, &[index, part]);
    }
    index
}

fn signed_alpha(code: &mut Builder, loaded: Value, flags: Value) -> Value {
    let [is_raw, is_float, is_normalized] =
        [RAW_ALPHA, FLOAT_ALPHA, NORMALIZED_ALPHA].map(|flag| has_any(code, flags, flag));
    let integer = code.op_imm(Op::AShr, loaded, 30);
    let clamped = code.op_imm(Op::SMax, integer, u64::MAX);
    let integer = code.select(is_normalized, clamped, integer);
    let float = code.typed(Op::SToF, Type::B32, &[integer]);
    let alpha = code.select(is_float, float, integer);
    code.select(is_raw, alpha, loaded)
}
