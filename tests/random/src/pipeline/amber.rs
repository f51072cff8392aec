//! A pipeline as a script for the conformance runner, which can give it to Mesa's drivers.

use std::fmt::Write;

use anyhow::Result;

use super::spirv::BINDINGS;
use super::{Call, LAYERS, PipelineCase, SIDE, Topology, model};
use crate::spirv::declarations::list;

const STAGES: [&str; 7] =
    ["vertex", "tessellation_control", "tessellation_evaluation", "geometry", "task", "mesh", "fragment"];

impl Topology {
    fn name(self) -> String {
        let (corners, kind) = match self {
            Topology::List(corners) => (corners, "LIST"),
            Topology::Strip(corners) => (corners, "STRIP"),
            Topology::Fan => (3, "FAN"),
            Topology::Patches(_) => return "PATCH_LIST".to_owned(),
        };
        match corners {
            1 => format!("POINT_{kind}"),
            2 => format!("LINE_{kind}"),
            3 => format!("TRIANGLE_{kind}"),
            4 => format!("LINE_{kind}_WITH_ADJACENCY"),
            _ => format!("TRIANGLE_{kind}_WITH_ADJACENCY"),
        }
    }
}

impl PipelineCase {
    /// It expects what the model computes.
    pub fn amber(&self) -> Result<String> {
        let (expected, [noise, pushed], state) = (model::results(self)?, self.data(), &self.pipeline.state);
        let (mut text, mut pipeline) = ("#!amber\n".to_owned(), "PIPELINE graphics pipeline\n".to_owned());
        for (shader, (name, assembly)) in self.pipeline.shaders.iter().zip(self.spirv()) {
            writeln!(
                text,
                "SHADER {} {name} SPIRV-ASM TARGET_ENV spv1.6\n{assembly}END",
                STAGES[shader.stage as usize]
            )?;
            writeln!(pipeline, "  ATTACH {name}")?;
        }
        let zeros = vec![0; expected.sums.len()];
        let mut buffers =
            vec![("noise", &noise), ("pushed", &pushed), ("sums", &zeros), ("expected_sums", &expected.sums)];
        buffers.extend(expected.picture.iter().map(|picture| ("expected_picture", picture)));
        let run = match &self.pipeline.call {
            Call::Meshes([columns, rows]) => format!("DRAW_MESH_TASKS {columns} {rows} 1"),
            Call::Vertices { topology, indices, is_indexed, instances } => {
                match topology {
                    Topology::Patches(size) => {
                        let dynamic = if state.patch_size_is_dynamic { " DYNAMIC" } else { "" };
                        writeln!(pipeline, "  PATCH_CONTROL_POINTS {size}{dynamic}")?;
                    }
                    Topology::Strip(_) | Topology::Fan => pipeline += "  STATE primitiveRestartEnable on\n",
                    Topology::List(_) => {}
                }
                if *is_indexed {
                    buffers.push(("indices", indices));
                    pipeline += "  INDEX_DATA indices\n";
                }
                let (indexed, count) = (if *is_indexed { " INDEXED" } else { "" }, indices.len());
                format!("DRAW_ARRAY AS {}{indexed} COUNT {count} INSTANCE_COUNT {instances}", topology.name())
            }
        };
        let mut checks = String::new();
        for (index, (buffer, words)) in state.feedback.iter().zip(&expected.captured).enumerate() {
            let (name, size) = (format!("feedback{index}"), buffer.size as usize);
            writeln!(text, "BUFFER {name} DATA_TYPE uint32 SIZE {size} FILL {}", buffer.blank()[0])?;
            writeln!(text, "BUFFER {name}_counter DATA_TYPE uint32 DATA 0 END")?;
            writeln!(pipeline, "  BIND BUFFER {name} AS feedback INDEX {index} COUNTER {name}_counter")?;
            writeln!(checks, "EXPECT {name} IDX 0 EQ {}", list(&words[..size]))?;
            writeln!(checks, "EXPECT {name}_counter IDX 0 EQ {}", words[size])?;
        }
        for (name, words) in buffers {
            writeln!(text, "BUFFER {name} DATA_TYPE uint32 DATA {} END", list(words))?;
        }
        writeln!(
            text,
            "IMAGE picture FORMAT R32_UINT DIM_2D_ARRAY WIDTH {SIDE} HEIGHT {SIDE} LAYERS {LAYERS}"
        )?;
        writeln!(text, "{pipeline}  FRAMEBUFFER_SIZE {SIDE} {SIDE}")?;
        (0..LAYERS)
            .try_for_each(|index| writeln!(text, "  VIEWPORT 0 0 SIZE {SIDE} {SIDE} INDEX {index}"))?;
        for (field, number) in [
            ("cullMode", u8::from(state.cull[0]) + 2 * u8::from(state.cull[1])),
            ("nggCulling", state.ngg_culling.into()),
            ("provokingVertexMode", state.last_vertex_provokes.into()),
            ("domainOrigin", state.tessellator.is_some_and(|it| it.starts_lower_left).into()),
        ] {
            writeln!(text, "  STATE {field} {number}")?;
        }
        for (name, binding) in ["sums", "noise"].into_iter().zip(BINDINGS) {
            writeln!(text, "  BIND BUFFER {name} AS storage DESCRIPTOR_SET 0 BINDING {binding}")?;
        }
        text += "  BIND BUFFER pushed AS push_constant\n  BIND BUFFER picture AS color LOCATION 0\nEND\n";
        writeln!(text, "RUN pipeline {run}\n{checks}EXPECT sums EQ_BUFFER expected_sums")?;
        text.extend(expected.picture.map(|_| "EXPECT picture EQ_BUFFER expected_picture\n"));
        Ok(text)
    }
}
