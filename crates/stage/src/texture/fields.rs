//! The fields of descriptors, and the queries that they answer.
//!
//! `image_get_resinfo` would be slower, and neither RADV nor PAL relies on it for null descriptors or sliced views.

use wavesmith_ir::op::stage::{Property, Query};
use wavesmith_ir::op::{Dim, ImageAccess, IntCond};
use wavesmith_ir::{Op, Type, Value};
use wavesmith_isa::Feature;
use wavesmith_isa::descriptor::{FIRST_TYPE, Field, ImageFields, NULL_DWORD, TYPE};

use super::STRIDE_FIELD;
use crate::lowering::{Lowering, Values};

const FACES: u64 = 6;

impl Lowering<'_> {
    pub(super) fn image_fields(&self) -> &'static ImageFields {
        ImageFields::of(self.target.generation())
    }

    pub(super) fn read_field(&mut self, descriptor: &[Value], field: Field) -> Value {
        let below = field.1.min(32 - field.shift());
        let low = self.field(descriptor[field.dword()], field.shift(), below);
        if below == field.1 {
            return low;
        }
        let high = self.field(descriptor[field.dword() + 1], 0, field.1 - below);
        self.pack(low, high, below)
    }

    pub(super) fn field_is(&mut self, descriptor: &[Value], field: Field, value: u32) -> Value {
        let held = self.read_field(descriptor, field);
        self.code.op_imm(Op::ICmp(IntCond::Eq), held, value.into())
    }

    pub(super) fn has_type(&mut self, descriptor: &[Value], dim: Dim) -> Value {
        self.field_is(descriptor, TYPE, FIRST_TYPE + dim as u32)
    }

    pub(super) fn clear_field(&mut self, descriptor: &mut [Value], field: Field) {
        let dword = &mut descriptor[field.dword()];
        *dword = self.code.op_imm(Op::And, *dword, (!field.mask() as u32).into());
    }

    pub(super) fn is_bound(&mut self, descriptor: &[Value]) -> Value {
        self.code.op_imm(Op::ICmp(IntCond::Ne), descriptor[NULL_DWORD], 0)
    }

    /// How many there are from the field `first` to `last`.
    fn count_from(&mut self, descriptor: &[Value], first: Field, last: Value) -> Value {
        let first = self.read_field(descriptor, first);
        let others = self.code.op(Op::ISub, &[last, first]);
        self.code.op_imm(Op::IAdd, others, 1)
    }

    /// The extent along each axis at one of the view's levels.
    pub(super) fn extents(&mut self, descriptor: &[Value], dim: Dim, level: Value) -> Values {
        let fields = self.image_fields();
        let level = (!matches!(dim, Dim::D2Msaa | Dim::D2MsaaArray)).then(|| {
            let base = self.read_field(descriptor, fields.base_level);
            self.code.op(Op::IAdd, &[base, level])
        });
        let mut extents = Values::new();
        for field in [fields.width, fields.height, fields.depth].into_iter().take(dim.gradients()) {
            let last = self.read_field(descriptor, field);
            let mut extent = self.code.op_imm(Op::IAdd, last, 1);
            if let Some(level) = level {
                let shrunk = self.code.op(Op::LShr, &[extent, level]);
                extent = self.code.op_imm(Op::UMax, shrunk, 1);
            }
            if field == fields.depth && fields.sliced != Field::ABSENT {
                let is_sliced = self.field_is(descriptor, fields.sliced, 1);
                let slices = self.count_from(descriptor, fields.base_layer, last);
                extent = self.code.select(is_sliced, slices, extent);
            }
            extents.push(extent);
        }
        extents
    }

    fn layers(&mut self, descriptor: &[Value], dim: Dim) -> Value {
        let fields = self.image_fields();
        let field = if fields.last_layer == Field::ABSENT { fields.depth } else { fields.last_layer };
        let last = self.read_field(descriptor, field);
        let layers = self.count_from(descriptor, fields.base_layer, last);
        match dim {
            Dim::Cube => self.code.op_imm(Op::UDiv, layers, FACES),
            // Drivers describe an array of one layer as a plain image.
            Dim::D2Array if ImageFields::of(self.target.generation()).keeps_pitch_in_depth => {
                let (is_plain, one) = (self.has_type(descriptor, Dim::D2), self.code.u32(1));
                self.code.select(is_plain, one, layers)
            }
            _ => layers,
        }
    }

    pub fn query(&mut self, Query { property, dim }: Query, args: &[Value], count: usize) -> Values {
        let (fields, only) = (self.image_fields(), |value| Values::from_slice(&[value]));
        let mut values = match property {
            Property::Size => {
                let mut size = self.extents(args, dim, args[ImageAccess::DESCRIPTOR_DWORDS]);
                size.extend((size.len() < count).then(|| self.layers(args, dim)));
                size
            }
            Property::Levels => {
                let last = self.read_field(args, fields.last_level);
                only(self.count_from(args, fields.base_level, last))
            }
            Property::Samples => {
                let (one, log2) = (self.code.u32(1), self.read_field(args, fields.last_level));
                only(self.code.op(Op::Shl, &[one, log2]))
            }
            Property::Bound => only(self.code.u32(1)),
            Property::Texels if self.target.has_feature(Feature::RecordsInBytes) => {
                // A null descriptor has no stride.
                let stride = self.field(args[1], STRIDE_FIELD[0], STRIDE_FIELD[1]);
                let stride = self.code.op_imm(Op::UMax, stride, 1);
                return only(self.code.op(Op::UDiv, &[args[2], stride]));
            }
            Property::Texels | Property::Bytes => return only(args[2]),
        };
        if self.pipeline.descriptors.null {
            let (is_bound, zero) = (self.is_bound(args), self.code.constant(Type::B32, 0));
            values.iter_mut().for_each(|value| *value = self.code.select(is_bound, *value, zero));
        }
        values
    }
}
