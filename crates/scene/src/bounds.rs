//! Boxes and affine maps.

use std::array::from_fn;

use crate::{Point, Transform};

#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub min: Point,
    pub max: Point,
}

impl Bounds {
    /// No ray hits a box of NaNs, and a union passes over it.
    pub const EMPTY: Bounds = Bounds { min: [f32::NAN; 3], max: [f32::NAN; 3] };

    pub fn is_empty(&self) -> bool {
        self.min[0].is_nan()
    }

    /// `None` unless all points are finite.
    pub fn around(points: &[Point]) -> Option<Bounds> {
        let each = points.iter().map(|&point| Bounds { min: point, max: point });
        points.as_flattened().iter().all(|x| x.is_finite()).then(|| each.fold(Bounds::EMPTY, Bounds::union))
    }

    pub fn union(self, other: Bounds) -> Bounds {
        Bounds {
            min: from_fn(|axis| self.min[axis].min(other.min[axis])),
            max: from_fn(|axis| self.max[axis].max(other.max[axis])),
        }
    }

    pub fn extent(&self, axis: usize) -> f64 {
        f64::from(self.max[axis]) - f64::from(self.min[axis])
    }

    pub fn center(&self) -> Point {
        from_fn(|axis| self.min[axis].midpoint(self.max[axis]))
    }

    /// Rounded outwards.
    pub fn transformed(&self, transform: &Transform) -> Option<Bounds> {
        let side = |pick: fn(f64, f64) -> f64| {
            transform.map(|row| {
                let row = row.map(f64::from);
                let term = |axis: usize| {
                    pick(row[axis] * f64::from(self.min[axis]), row[axis] * f64::from(self.max[axis]))
                };
                (term(0) + term(1) + term(2) + row[3]) as f32
            })
        };
        Bounds::around(&[side(f64::min).map(f32::next_down), side(f64::max).map(f32::next_up)])
    }

    pub fn words(&self) -> impl Iterator<Item = u32> {
        self.min.into_iter().chain(self.max).map(f32::to_bits)
    }
}

pub fn inverse(transform: &Transform) -> Option<Transform> {
    let at = |row: usize, column: usize| f64::from(transform[row % 3][column % 3]);
    let cofactor =
        |r: usize, c: usize| at(r + 1, c + 1) * at(r + 2, c + 2) - at(r + 1, c + 2) * at(r + 2, c + 1);
    let determinant: f64 = (0..3).map(|column| at(0, column) * cofactor(0, column)).sum();
    let inverse: Transform = from_fn(|row| {
        let [x, y, z] = from_fn(|column| cofactor(column, row) / determinant);
        let [dx, dy, dz] = transform.map(|row| f64::from(row[3]));
        [x, y, z, -(x * dx + y * dy + z * dz)].map(|part| part as f32)
    });
    inverse.as_flattened().iter().all(|part| part.is_finite()).then_some(inverse)
}
