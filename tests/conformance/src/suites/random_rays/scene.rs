//! Random scenes and rays.

use std::array::from_fn;

use bitflags::bitflags;
use fastrand::Rng;
use wavesmith_scene::{Geometry, InstanceFlags, Point, Primitives, Transform};

/// The most models, geometries of a model, and primitives of a geometry. The shaders know them too.
pub const LIMITS: [usize; 3] = [4, 4, 256];
/// Those of boxes are the odd ones.
pub const HIT_RECORDS: u32 = 8;

bitflags! {
    #[derive(Clone, Copy, Debug)]
    pub struct RayFlags: u32 {
        const OPAQUE = 1;
        const NO_OPAQUE = 2;
        const FIRST_HIT = 4;
        const CULL_BACK = 0x10;
        const CULL_FRONT = 0x20;
        const CULL_OPAQUE = 0x40;
        const CULL_NO_OPAQUE = 0x80;
        const SKIP_TRIANGLES = 0x100;
        const SKIP_BOXES = 0x200;
    }
}

pub struct Placed {
    pub model: usize,
    pub is_active: bool,
    pub transform: Transform,
    /// Its low two bits are the model.
    pub custom_index: u32,
    pub mask: u8,
    pub record: u32,
    pub flags: InstanceFlags,
}

pub struct Scene {
    /// Each box is a cube, and stands for the sphere in it.
    pub models: Vec<Vec<Geometry>>,
    pub instances: Vec<Placed>,
}

#[derive(Clone, Copy, Debug)]
pub struct Ray {
    pub origin: Point,
    pub direction: Point,
    pub range: [f32; 2],
    pub flags: RayFlags,
    /// Only its low byte counts.
    pub mask: u32,
    /// So many of four candidates are accepted.
    pub leniency: u32,
}

fn within(rng: &mut Rng, radius: f32) -> Point {
    from_fn(|_| radius * (2.0 * rng.f32() - 1.0))
}

/// One of `choices`, or in so many more cases nothing.
fn one_of<T: Copy>(rng: &mut Rng, choices: &[T], blanks: usize) -> Option<T> {
    choices.get(rng.usize(..choices.len() + blanks)).copied()
}

/// The sphere's centre, and its radius.
pub fn sphere([min, max]: &[Point; 2]) -> [f32; 4] {
    let [x, y, z] = from_fn(|axis| min[axis].midpoint(max[axis]));
    [x, y, z, 0.49 * (max[0] - min[0])]
}

impl Scene {
    pub fn random(rng: &mut Rng) -> Scene {
        let models = Vec::from_iter((0..rng.usize(1..=LIMITS[0])).map(|index| model(rng, index)));
        let count = if rng.bool() { rng.usize(1..6) } else { rng.usize(6..40) };
        let place = |_| {
            let model = rng.usize(..models.len());
            let has_boxes = models[model].iter().any(|it| matches!(it.primitives, Primitives::Boxes(_)));
            let forced = one_of(rng, &[InstanceFlags::FORCE_OPAQUE, InstanceFlags::FORCE_NO_OPAQUE], 3);
            Placed {
                model,
                is_active: rng.u8(..16) != 0,
                transform: transform(rng),
                custom_index: rng.u32(..1 << 22) << 2 | model as u32,
                mask: if rng.bool() { 0xff } else { rng.u8(..) & rng.u8(..) },
                record: 2 * rng.u32(..HIT_RECORDS / 2) + u32::from(has_boxes),
                flags: InstanceFlags::from_bits_truncate(rng.u32(..4)) | forced.unwrap_or_default(),
            }
        };
        Scene { instances: (0..count).map(place).collect(), models }
    }
}

/// Large primitives overlap, so that a ray has many boxes waiting. The first model is never empty.
fn model(rng: &mut Rng, index: usize) -> Vec<Geometry> {
    let (has_boxes, size) = (rng.u8(..3) == 0, if rng.bool() { 0.3 } else { 1.0 });
    let most = if index == 0 { 80 } else { [0, 1, 8, 40][rng.usize(..4)] };
    let mut geometries = Vec::new();
    for _ in 0..rng.usize(1..=LIMITS[1]) {
        let (mut triangles, mut boxes) = (Vec::new(), Vec::new());
        for _ in 0..rng.usize(most / 4..=most) {
            let (mut center, radius) = (within(rng, 1.0), size * (0.05 + 0.4 * rng.f32()));
            if rng.u8(..32) == 0 {
                center[0] = f32::NAN;
            }
            // Some lie in a plane of two axes, so their boxes are flat.
            let flat = one_of(rng, &[0, 1, 2], 12);
            triangles.push(from_fn(|_| {
                let offset = within(rng, size);
                from_fn(|axis| center[axis] + if flat == Some(axis) { 0.0 } else { offset[axis] })
            }));
            boxes.push([-radius, radius].map(|offset| center.map(|part| part + offset)));
        }
        let primitives = if has_boxes { Primitives::Boxes(boxes) } else { Primitives::Triangles(triangles) };
        geometries.push(Geometry { primitives, opaque: rng.bool() });
    }
    geometries
}

/// It swaps, mirrors, scales and shears the axes, but keeps far from singular.
fn transform(rng: &mut Rng) -> Transform {
    let (mut axes, shear) = ([0, 1, 2], if rng.bool() { 0.0 } else { 0.25 });
    rng.shuffle(&mut axes);
    axes.map(|axis| {
        let (mut row, shift) = (within(rng, shear), within(rng, 1.5)[0]);
        row[axis] = (0.7 + rng.f32()) * if rng.bool() { 1.0 } else { -1.0 };
        [row[0], row[1], row[2], shift]
    })
}

impl RayFlags {
    /// Any that Vulkan allows together.
    pub fn random(rng: &mut Rng) -> RayFlags {
        let opacity =
            one_of(rng, &[Self::OPAQUE, Self::NO_OPAQUE, Self::CULL_OPAQUE, Self::CULL_NO_OPAQUE], 3);
        let sets = [
            Self::CULL_BACK,
            Self::CULL_FRONT,
            Self::SKIP_TRIANGLES,
            Self::SKIP_BOXES,
            Self::SKIP_BOXES | Self::CULL_BACK,
        ];
        [opacity, one_of(rng, &sets, 6), one_of(rng, &[Self::FIRST_HIT], 3)].into_iter().flatten().collect()
    }
}

impl Ray {
    pub fn random(rng: &mut Rng, flags: Option<RayFlags>) -> Ray {
        let (origin, goal, scale) = (within(rng, 4.0), within(rng, 1.5), 0.1 + rng.f32());
        let mut direction = from_fn(|axis| scale * (goal[axis] - origin[axis]));
        // The reciprocal is then infinite.
        if let Some(axis) = one_of(rng, &[0, 1, 2], 12) {
            direction[axis] = if rng.bool() { 0.0 } else { -0.0 };
        }
        let start = if rng.bool() { 0.0 } else { rng.f32() / scale };
        let length = one_of(rng, &[f32::INFINITY, 1e30], 1).unwrap_or(rng.f32() / scale);
        Ray {
            origin,
            direction,
            range: [start, start + length],
            flags: flags.unwrap_or_else(|| RayFlags::random(rng)),
            mask: rng.u32(..) | if rng.bool() { 0xff } else { 0 },
            leniency: rng.u32(..=4),
        }
    }

    pub fn words(&self) -> impl Iterator<Item = u32> {
        let floats =
            self.origin.into_iter().chain([self.range[0]]).chain(self.direction).chain([self.range[1]]);
        floats.map(f32::to_bits).chain([self.flags.bits(), self.mask, self.leniency])
    }
}
