//! The execution modes that say which primitives a stage takes and makes.

use spirv::ExecutionMode;
use wavesmith_ir::shader::{Domain, Primitive, ShaderStage, Spacing, Winding};

use crate::binary::Instruction;
use crate::error::{Result, require};
use crate::reader::Reader;

fn declare<T: PartialEq + Copy>(mode: &mut Option<T>, value: T) -> Result<()> {
    require(*mode.get_or_insert(value) == value, "it contradicts another execution mode")
}

impl Reader<'_> {
    /// Tells whether `mode` is one of them, for this stage.
    pub(super) fn apply_primitive_mode(&mut self, mode: ExecutionMode, inst: Instruction) -> Result<bool> {
        use ExecutionMode::*;
        use ShaderStage::{Geometry, Mesh, TessellationControl, TessellationEvaluation};
        let interface = &mut self.interface;
        let (modes, input, output) =
            (&mut interface.tessellation, &mut interface.input_primitive, &mut interface.output_primitive);
        match (interface.stage, mode) {
            (TessellationControl | TessellationEvaluation | Geometry | Mesh, OutputVertices) => {
                declare(&mut interface.output_vertices, inst.word(2)?)
            }
            (TessellationControl | TessellationEvaluation, _) => match mode {
                Isolines => declare(&mut modes.domain, Domain::Isolines),
                Triangles => declare(&mut modes.domain, Domain::Triangles),
                Quads => declare(&mut modes.domain, Domain::Quads),
                SpacingEqual => declare(&mut modes.spacing, Spacing::Equal),
                SpacingFractionalOdd => declare(&mut modes.spacing, Spacing::FractionalOdd),
                SpacingFractionalEven => declare(&mut modes.spacing, Spacing::FractionalEven),
                VertexOrderCw => declare(&mut modes.winding, Winding::Clockwise),
                VertexOrderCcw => declare(&mut modes.winding, Winding::CounterClockwise),
                PointMode => {
                    modes.point_mode = true;
                    Ok(())
                }
                _ => return Ok(false),
            },
            (Mesh, OutputPrimitivesEXT) => declare(&mut interface.output_primitives, inst.word(2)?),
            (Geometry, Invocations) => declare(&mut interface.invocations, inst.word(2)?),
            (Geometry, InputPoints) => declare(input, Primitive::Point),
            (Geometry, InputLines) => declare(input, Primitive::Line),
            (Geometry, Triangles) => declare(input, Primitive::Triangle),
            (Geometry, InputLinesAdjacency) => declare(input, Primitive::AdjacentLine),
            (Geometry, InputTrianglesAdjacency) => declare(input, Primitive::AdjacentTriangle),
            (Geometry | Mesh, OutputPoints) => declare(output, Primitive::Point),
            (Geometry, OutputLineStrip) | (Mesh, OutputLinesEXT) => declare(output, Primitive::Line),
            (Geometry, OutputTriangleStrip) | (Mesh, OutputTrianglesEXT) => {
                declare(output, Primitive::Triangle)
            }
            _ => return Ok(false),
        }?;
        Ok(true)
    }
}
