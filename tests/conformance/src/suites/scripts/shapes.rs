//! The draws that scripts ask for without giving vertices.

use wavesmith::vulkan::Rate;
use wavesmith_emulator::draw::Topology;
use wavesmith_test_support::Scalar;

use super::data::{Dialect, Element};
use super::format::TexelFormat;
use super::script::{Assembly, Attribute, Buffer, DrawCall, Script};

/// The x and y of a corner, then the width and the height, in normalised device coordinates.
#[derive(Clone, Copy)]
pub struct Rectangle(pub [f32; 4]);

impl Rectangle {
    pub fn from_pixels([x, y, width, height]: [f32; 4], size: [u32; 2]) -> Rectangle {
        let [columns, rows] = size.map(|extent| extent as f32);
        Rectangle([x / columns * 2.0 - 1.0, y / rows * 2.0 - 1.0, width / columns * 2.0, height / rows * 2.0])
    }

    /// The corner of a cell, when the rectangle is cut into `cells` columns and rows.
    fn point(self, place: [u32; 2], cells: [u32; 2]) -> [f32; 2] {
        [0, 1].map(|axis| self.0[axis] + self.0[2 + axis] / cells[axis] as f32 * place[axis] as f32)
    }

    pub fn whole(self, script: &mut Script, dialect: Dialect) -> DrawCall {
        let corners = match dialect {
            Dialect::Amber => [[0, 1], [0, 0], [1, 1], [1, 0]],
            Dialect::VkRunner => [[0, 0], [1, 0], [0, 1], [1, 1]],
        };
        draw(script, Topology::TriangleStrip, &corners.map(|corner| self.point(corner, [1, 1])))
    }

    pub fn grid(self, script: &mut Script, cells: [u32; 2]) -> DrawCall {
        let places = (0..cells[1]).flat_map(|row| (0..cells[0]).map(move |column| [column, row]));
        let corners = places.flat_map(|[column, row]| {
            [[1, 1], [0, 1], [0, 0], [1, 1], [0, 0], [1, 0]]
                .map(|[x, y]| self.point([column + x, row + y], cells))
        });
        draw(script, Topology::Triangles, &corners.collect::<Vec<_>>())
    }
}

fn draw(script: &mut Script, topology: Topology, points: &[[f32; 2]]) -> DrawCall {
    let format = TexelFormat::of_numbers(Scalar::Float(4), 2);
    let bytes = points.as_flattened().iter().flat_map(|value| value.to_le_bytes()).collect();
    let buffer = script.add_buffer(Buffer::new(Element::texel(format.clone()), bytes));
    let positions = Some(Attribute { location: 0, buffer, format, rate: Rate::Vertex, offset: 0, stride: 8 });
    DrawCall {
        assembly: Assembly::Vertices(topology),
        positions,
        count: points.len() as u32,
        ..DrawCall::default()
    }
}
