//! Loads and stores of cooperative matrices.
//!
//! A lane holds part of one *line*: a row of A, or a column of any other matrix. If lines lie in memory as they
//! are, that part takes a few wide accesses. Otherwise each component takes one.

use spirv::{CooperativeMatrixLayout as Layout, CooperativeMatrixUse as Use};
use wavesmith_ir::op::{Space, SystemValue};
use wavesmith_ir::{Op as Ir, Type, Value};

use super::Tile;
use crate::binary::Instruction;
use crate::body::memory::{Field, Fields, Hints, hints};
use crate::body::pointer::{Base, INSIDE, Pointer};
use crate::code::{Run, Scalars};
use crate::error::{Result, name_of, require, unsupported};
use crate::matrices::SIDE;
use crate::module::types::{Class, Kind, TypeId};
use crate::reader::Reader;

/// Vulkan makes a matrix's pointer and stride multiples of this many bytes.
const PROMISED_ALIGN: u64 = 16;

/// Where this lane's components are: in pieces of the same size, each without gaps.
struct Pieces {
    starts: Vec<Pointer>,
    /// A piece is moved as `units` values of this width.
    unit: Type,
    units: u64,
    hints: Hints,
}

impl Pieces {
    fn fields(&self, start: &Pointer) -> Fields {
        let (width, flags) = (self.unit, start.place.marks.memory_flags());
        let offset = |index| start.place.offset.wrapping_add(index * u64::from(width.bytes()));
        (0..self.units).map(|index| Field { offset: offset(index), width, flags }).collect()
    }
}

/// The greatest power of two that divides all the numbers whose bits are in `bits`.
fn alignment(bits: u64) -> u64 {
    1 << (bits | PROMISED_ALIGN).trailing_zeros()
}

impl Reader<'_> {
    pub(super) fn load_matrix(&mut self, inst: Instruction, tile: &Tile) -> Result<Run> {
        let (pieces, mut units) = (self.pieces(inst, 1, tile)?, Scalars::new());
        for start in &pieces.starts {
            let loaded = self.load_fields(start, &pieces.fields(start), pieces.hints)?;
            units.extend_from_slice(self.code.get(loaded));
        }
        let units = self.code.run(units);
        if tile.is_dense() {
            return Ok(self.code.bitcast(units, tile.word));
        }
        let components = self.code.bitcast(units, tile.component.width);
        Ok(tile.pack(&mut self.code, components))
    }

    /// Lanes that hold the same components all store them, which is cheaper than turning some off.
    pub(in crate::body) fn store_matrix(&mut self, inst: Instruction) -> Result<()> {
        let (tile, words) = self.tile_operand(inst, 1)?;
        let pieces = self.pieces(inst, 2, &tile)?;
        let dense = if tile.is_dense() { words } else { tile.unpack(&mut self.code, words) };
        let (units, count) = (self.code.bitcast(dense, pieces.unit), pieces.units as usize);
        for (index, start) in pieces.starts.iter().enumerate() {
            self.store_fields(start, &pieces.fields(start), units.part(index * count, count), pieces.hints)?;
        }
        Ok(())
    }

    /// Reads the pointer, and the layout, stride and memory operands from `first` on.
    fn pieces(&mut self, inst: Instruction, first: usize, tile: &Tile) -> Result<Pieces> {
        let pointer = self.pointer_to(inst.word(0)?, TypeId::UNTYPED)?;
        let (pointee, is_global) =
            (self.types[pointer.place.ty], matches!(pointer.base, Base::Memory(Space::Global, _)));
        let is_memory = is_global || matches!(pointer.base, Base::Buffer(_) | Base::Memory(Space::Lds, _));
        require(is_memory, "its pointer is not into a buffer or shared memory")?;
        let is_number =
            matches!(pointee.kind, Kind::Scalar | Kind::Vector(..)) && pointee.class != Class::Bool;
        require(is_number, "it does not point to a number or a vector")?;
        let layout = self.small_constant(inst.word(first)?)?;
        let follows_lines = match Layout::from_u32(layout) {
            Some(Layout::RowMajorKHR) => tile.usage == Use::MatrixAKHR,
            Some(Layout::ColumnMajorKHR) => tile.usage != Use::MatrixAKHR,
            _ => return unsupported(format_args!("the layout {}", name_of(layout, Layout::from_u32))),
        };
        let stride = self.scalar(inst, first + 1, Class::Int)?;
        let stride = self.code.resize(stride, pointer.offset_type(), false);
        let stride = self.code.op_imm(Ir::IMul, stride, pointee.size);
        let known_stride = self.code.func.as_constant(stride);

        // Real shaders pad their rows by less than they promise. Where that shows, only the types are believed.
        let mut align = PROMISED_ALIGN;
        if alignment(known_stride.unwrap_or(0) | pointer.place.offset) < align {
            let pointer_align = pointer.varying_align().max(pointee.width.bytes());
            let stride = known_stride.unwrap_or(pointee.size);
            align = alignment(stride | pointer.place.offset | u64::from(pointer_align));
        }

        let (bytes, spread) = (u64::from(tile.component.width.bytes()), tile.spread);
        let component = self.code.int_like(stride, bytes as i64);
        let [between_lines, along_line] =
            if follows_lines { [stride, component] } else { [component, stride] };
        let lane = self.lane_offset(tile, between_lines, along_line);
        let per_piece = if follows_lines && spread.step == 1 { spread.length } else { 1 };
        let starts = (0..spread.length / per_piece)
            .map(|index| {
                let distance = self.code.op_imm(Ir::IMul, along_line, (index * spread.step).into());
                let start = self.moved(pointer, lane);
                self.moved(start, distance)
            })
            .collect();
        let piece = bytes * u64::from(per_piece);
        let align = alignment(align | piece);
        let unit = Type::from_bits(8 * align as u32).map_or(Type::B32, |unit| unit.min(Type::B32));
        let hints = Hints { align: align as u32, ..hints(inst, first + 2)?.0 };
        Ok(Pieces { starts, unit, units: piece / u64::from(unit.bytes()), hints })
    }

    /// The offset of this lane's first component.
    fn lane_offset(&mut self, tile: &Tile, between_lines: Value, along_line: Value) -> Value {
        let lane = self.system(SystemValue::LaneId);
        let code = &mut self.code;
        let line = code.op_imm(Ir::And, lane, (SIDE - 1).into());
        let group = code.op_imm(Ir::LShr, lane, SIDE.ilog2().into());
        let firsts = tile.spread.firsts;
        let groups = self.options.matrix_unit.map_or(0, |unit| unit.lanes / SIDE) as usize;
        let first = if (0..groups).all(|group| usize::from(firsts[group]) == group * usize::from(firsts[1])) {
            code.op_imm(Ir::IMul, group, firsts[1].into())
        } else {
            let table = code.u32(u32::from_le_bytes(firsts));
            let args = [table, code.op_imm(Ir::Shl, group, 3), code.u32(SIDE.ilog2())];
            code.op(Ir::UBitField, &args)
        };
        let mut times = |count, distance| {
            let count = code.resize(count, code.ty(distance), false);
            code.flagged(Ir::IMul, INSIDE, &[count, distance])
        };
        if firsts == [0; 4] {
            return times(line, between_lines);
        }
        let terms = [times(line, between_lines), times(first, along_line)];
        code.flagged(Ir::IAdd, INSIDE, &terms)
    }
}
