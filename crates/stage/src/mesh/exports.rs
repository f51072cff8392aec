//! The end of a mesh shader, where its vertices and primitives are exported.

use wavesmith_elf::pal::GraphicsRegisters;
use wavesmith_ir::op::stage::{BuiltIn, BuiltInPart, Port, PortBank, PortSet};
use wavesmith_ir::op::{Export, IntCond, Ordering, Scope, Spaces};
use wavesmith_ir::{Op, Type, Value};
use wavesmith_isa::{ExportTarget, Feature};

use super::Shape;
use super::launch::Ids;
use super::storage::Storage;
use crate::Result;
use crate::description::UserSgpr;
use crate::exchange::Outputs;
use crate::lowering::Lowering;
use crate::vertex::attributes::{Attributes, RingElement};
use crate::vertex::outputs::Exports;
use crate::vertex::{ngg, rate};

/// A value of `SPI_SHADER_IDX_FORMAT`.
const TWO_COMPONENTS: u8 = 2;
/// Where the shading rate is in a primitive's payload.
const RATE_OFFSET: u64 = 28;

/// The vertices, or the primitives.
struct Elements {
    kind: PortBank,
    count: Value,
    most: u32,
    slots: Vec<usize>,
}

struct Exporter<'a> {
    shape: Shape,
    ids: &'a Ids,
    storage: &'a Storage,
}

/// `counts` is what the group has allocated.
pub(super) fn emit(
    lowering: &mut Lowering,
    registers: &mut GraphicsRegisters,
    (shape, ids, storage): (Shape, &Ids, &Storage),
    counts: Value,
) -> Result<()> {
    let exporter = Exporter { shape, ids, storage };
    let [vertices, primitives] = ngg::unpack_counts(lowering, counts);
    let sides = [
        (PortBank::VertexOutput, vertices, shape.vertices),
        (PortBank::PrimitiveOutput, primitives, shape.primitives),
    ];
    let mut sides = sides.map(|(kind, count, most)| Elements {
        kind,
        count,
        most,
        slots: storage.pending_slots(lowering, kind),
    });
    if lowering.target.has_feature(Feature::AttributeRingHazard)
        && sides.iter().any(|side| !side.slots.is_empty())
    {
        for side in sides.iter_mut().filter(|side| !side.slots.is_empty()) {
            exporter.each(lowering, side, PortSet::default(), |_, _| ());
            side.slots.clear();
        }
        lowering.fence(Ordering::Release, Scope::Agent, Spaces::GLOBAL);
    }
    let built_ins = (0..=u8::MAX).map(Port).filter(|port| port.built_in().is_some()).collect();
    exporter.each(lowering, &sides[0], built_ins, |lowering, outputs| {
        let exports = Exports::new(lowering, outputs)?;
        exports.describe(registers, lowering);
        exports.export_positions(lowering);
        Ok(())
    })?;
    exporter.each(lowering, &sides[1], built_ins, |lowering, outputs| {
        export_primitive(lowering, registers, outputs, shape.primitive.vertices(), vertices)
    })
}

impl Exporter<'_> {
    /// For each element, gives `export` the ports that it wants, then fills the element's slots.
    fn each<T>(
        &self,
        lowering: &mut Lowering,
        elements: &Elements,
        wanted: PortSet,
        export: impl FnOnce(&mut Lowering, &Outputs) -> T,
    ) -> T {
        let (shape, mut index, mut row) = (self.shape, self.ids.thread, self.ids.wave);
        let header = (elements.most > shape.threads()).then(|| {
            let header = lowering.code.func.new_block();
            lowering.code.jump(header, &[index, row]);
            lowering.code.block = header;
            [index, row] = [(); 2].map(|()| lowering.code.func.add_param(header, Type::B32));
            header
        });
        let is_below = lowering.code.icmp(IntCond::Ult, index, elements.count);
        let after = lowering.begin_if(is_below);
        let in_slots =
            elements.slots.iter().flat_map(|&slot| lowering.slots.sources[slot]).flatten().collect();
        let outputs = self.storage.gather(lowering, elements.kind, index, wanted | in_slots);
        lowering.row = lowering.target.has_feature(Feature::MeshletLaunch).then_some(row);
        let made = export(lowering, &outputs);
        let attributes = Attributes::new(lowering, &outputs, elements.slots.iter().copied());
        if lowering.target.has_feature(Feature::AttributeRing) {
            let element = RingElement::new(lowering, |_| index);
            attributes.store(lowering, &element);
        } else {
            attributes.export(lowering);
        }
        match header {
            Some(header) => {
                let steps = [(index, shape.threads()), (row, shape.waves)].map(|(value, step)| {
                    let step = lowering.code.u32(step);
                    lowering.sum(value, step)
                });
                lowering.code.jump(header, &steps);
                lowering.code.block = after;
            }
            None => lowering.end_if(after),
        }
        made
    }
}

fn export_primitive(
    lowering: &mut Lowering,
    registers: &mut GraphicsRegisters,
    outputs: &Outputs,
    corners: u32,
    vertices: Value,
) -> Result<()> {
    let get = |built_in, index: u32| outputs.get(Port::of(BuiltInPart { built_in, index: index as u8 })?);
    let (last, zero) = (lowering.code.op_imm(Op::ISub, vertices, 1), lowering.code.u32(0));
    let mut connectivity = zero;
    for corner in 0..corners {
        // Whatever the shader has written, the hardware gets only vertices that were allocated.
        let index =
            lowering.code.op(Op::UMin, &[get(BuiltIn::PrimitiveIndices, corner).unwrap_or(zero), last]);
        connectivity = lowering.pack(connectivity, index, corner * lowering.target.connectivity_bits());
    }
    if let Some(is_culled) = get(BuiltIn::CullPrimitive, 0) {
        connectivity = lowering.pack(connectivity, is_culled, ngg::NULL_PRIMITIVE.ilog2());
    }
    let view = lowering.pipeline.multiview.then(|| lowering.user_sgpr(UserSgpr::ViewIndex));
    let fields = [view.or(get(BuiltIn::Layer, 0)), get(BuiltIn::ViewportIndex, 0)];
    let mut payload =
        get(BuiltIn::ShadingRate, 0).map(|it| rate::exported(lowering, it, RATE_OFFSET)).transpose()?;
    if let Some(control) = &mut registers.pa_cl_vs_out_cntl {
        control.bypass_vtx_rate_combiner = payload.is_some();
    }
    for (value, [offset, _]) in fields.into_iter().zip(lowering.target.primitive_payload_fields()) {
        if let Some(value) = value {
            let moved = lowering.code.op_imm(Op::Shl, value, offset.into());
            payload = Some(payload.map_or(moved, |other| lowering.code.op(Op::Or, &[other, moved])));
        }
    }
    let flags = Export { done: true, ..Export::default() };
    lowering.export(ExportTarget::Primitive, [Some(connectivity), payload, None, None], flags);
    registers.vgt_draw_prim_payload_en = Some(payload.is_some());
    registers.spi_shader_idx_format = payload.map(|_| TWO_COMPONENTS).or(registers.spi_shader_idx_format);
    registers.vgt_reuse_off = Some(true);
    Ok(())
}
