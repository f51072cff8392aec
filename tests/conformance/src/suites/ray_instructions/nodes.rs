//! One node of each format. A pointer is a node's offset over 8, plus its type.

use super::NONE;

/// Four children that span 0 to 4 in x and y. In z, `A` spans 5 to 6, `B` 1 to 3 and `C` 2 to 12. The last is absent.
/// All below `A` is opaque, nothing below `B` is, and `C` has only triangles.
pub const BOXES: u32 = 5;
pub const HALF_BOXES: u32 = 0x20 | 4;
pub const CHILDREN: [u32; 3] = [0x105, 0x115, 0x120];
/// Likewise one child, `0x135`, from 4 to 5. It follows `BOXES`.
pub const MORE_BOXES: u32 = 0x10 | 5;
/// Four opaque triangles at z = 2 that face the origin, each with the determinant 4.
pub const TRIANGLES: u32 = 0x28;
pub const TRIANGLE_ID: u32 = 0x8989_8289;
/// A box that is not opaque, in the form of a triangle, of geometry 77.
pub const PROCEDURAL: u32 = 0x30;
/// It doubles x and moves z by 1, has the mask 6, and forces opacity. Its root is 5, or a box from 0 to 16.
pub const INSTANCE: u32 = 0x40 | 6;
/// The children of `BOXES`, but `C` is a second pair and `B` has the mask 2, and a box `0x125` from 4 to 5.
pub const QUANTISED: u32 = 0x50 | 5;
/// The first two of `TRIANGLES`, of which the second is not opaque, and then a box alone.
pub const PRIMITIVES: u32 = 0x60;

const SPANS: [[u16; 2]; 3] = [[5, 6], [1, 3], [2, 12]];

fn floats(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

fn boxes(children: &[u32], spans: &[[u16; 2]], contents: u32) -> Vec<u32> {
    let mut words = [[NONE; 4].to_vec(), floats(&[f32::NAN; 24]), vec![contents]].concat();
    for (index, (&child, &[near, far])) in children.iter().zip(spans).enumerate() {
        words[index] = child;
        words[4 + 6 * index..][..6].copy_from_slice(&floats(&[0.0, 0.0, near.into(), 4.0, 4.0, far.into()]));
    }
    words
}

/// Of a number that is 0, or exact as a normal half.
pub fn half(value: f32) -> u32 {
    (value.to_bits() >> 13).saturating_sub(112 << 10)
}

fn half_boxes() -> Vec<u32> {
    let corners = SPANS.iter().flat_map(|&[near, far]| [[0, 0], [near, 4], [4, far]]);
    let pairs = corners.map(|[low, high]| half(low.into()) | half(high.into()) << 16);
    CHILDREN.into_iter().chain([NONE]).chain(pairs).chain([0x7e00_7e00; 3]).collect()
}

/// An origin of 0, extents of 16, and the count.
fn frame(count: u32) -> Vec<u32> {
    vec![0, 0, 0, 0x0083_8383 | (count - 1) << 28]
}

fn quantised_child(width: u32, [near, far]: [u16; 2], ty: u32, contents: u32, mask: u32) -> Vec<u32> {
    let (side, near, far) = (256 * width - 1, 256 * u32::from(near), 256 * u32::from(far) - 1);
    vec![contents << 24, near | side << 12 | mask << 24, side | far << 12 | ty << 24 | 1 << 28]
}

fn primitives() -> Vec<u32> {
    let mut words = vec![0; 32];
    let mut put = |start: u32, fields: &[(u32, u32)]| {
        let bits = fields.iter().flat_map(|&(value, width)| (0..width).map(move |bit| value >> bit & 1));
        (start..).zip(bits).for_each(|(at, bit)| words[at as usize / 32] |= bit << (at % 32));
    };
    // Coordinates end in 22 zeros. x and y share a sign and have 9 bits each, and z shares 9 and has 1.
    put(0, &[(8, 5), (8, 5), (0, 5), (22, 5), (4, 4), (1, 4), (1, 3), (0, 1), (12, 5), (3, 5), (600, 10)]);
    put(52, &[(0, 1), (0, 1), (0x80, 9)]);
    put(63, &[[0, 0], [0, 0x100], [0x100, 0], [0x100, 0x100]].map(|[x, y]| (x | y << 9, 19)));
    // The geometries 0x41, 0x42 and 0x43, and the primitives 0x809, 0x80a and 0x80f.
    put(600 - 14, &[(0, 2), (3, 2), (2, 2), (0x41, 8), (0x809, 12), (2, 3), (7, 3)]);
    put(1024 - 29, &[(0, 1), (0, 2), (0x231, 12), (2, 2), (0x210, 12)]);
    put(1024 - 58, &[(1, 1), (0, 14), (2, 2), (0xff, 12)]);
    words
}

pub fn memory() -> Vec<u32> {
    let vertices = floats(&[0., 0., 2., 0., 2., 2., 2., 0., 2., 2., 2., 2., 4., -2., 2.]);
    let matrix = floats(&[2., 0., 0., 0., 0., 1., 0., 0., 0., 0., 1., 1.]);
    let children =
        [(SPANS[0], 5, 1, 0xff), (SPANS[1], 5, 2, 2), (SPANS[2], 1, 4, 0xff), ([4, 5], 5, 0, 0xff)];
    let children = children.map(|(span, ty, contents, mask)| quantised_child(4, span, ty, contents, mask));
    let mut words = vec![0; 256];
    for (pointer, node) in [
        (BOXES, boxes(&CHILDREN, &SPANS, 0x04_02_01)),
        (MORE_BOXES, boxes(&[0x135], &[[4, 5]], 0)),
        (HALF_BOXES, half_boxes()),
        (TRIANGLES, [vertices, vec![TRIANGLE_ID]].concat()),
        (PROCEDURAL, [vec![0; 14], vec![77, 0x49]].concat()),
        (
            INSTANCE,
            [
                matrix,
                vec![0x7000, 1 << 22, 5, 0x0612_3456],
                frame(1),
                quantised_child(16, [0, 16], 5, 0, 0xff),
            ]
            .concat(),
        ),
        (QUANTISED, [vec![0x100, 0x200, NONE, 0, 0, 0, frame(4)[3], 0x7f], children.concat()].concat()),
        (PRIMITIVES, primitives()),
    ] {
        words[2 * (pointer as usize & !7)..][..node.len()].copy_from_slice(&node);
    }
    words
}
