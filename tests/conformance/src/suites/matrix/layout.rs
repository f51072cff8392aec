//! Where each element of a matrix lies. The figures are those of AMD's Matrix Instruction Calculator.

use wavesmith_isa::{Feature, Matrix, Target};

/// A lane, and the number of an element within its registers.
pub type Place = (u32, u32);

#[derive(Clone, Copy)]
pub struct Layout {
    pub matrix: Matrix,
    pub lanes: u32,
    pub replicated: bool,
}

impl Layout {
    pub fn new(target: Target, matrix: Matrix) -> Layout {
        Layout {
            matrix,
            lanes: target.wave_size().lanes(),
            replicated: target.has_feature(Feature::ReplicatedMatrices),
        }
    }

    /// Of element `k` in row `line` of a dense `a`, or in that column of `b`.
    pub fn factor(self, line: u32, k: u32) -> Vec<Place> {
        if self.replicated {
            return (0..self.lanes / 16).map(|copy| (16 * copy + line, k)).collect();
        }
        let Matrix { depth, sparse, .. } = self.matrix;
        // So many consecutive elements go to one lane, and the next as many to the lane 16 further on.
        let run = match self.matrix.b.bits() {
            16 if sparse => 8,
            16 => 4,
            _ => u32::from(depth) / 2,
        };
        let (lane, slot) = (16 * (k / run % 2) + line, k / (2 * run) * run + k % run);
        // In wave64 the second half of a lane's elements moves on by 32 lanes, if both halves fill registers.
        let half = u32::from(depth) / 4;
        let is_split = self.lanes == 64 && half * self.matrix.b.bits() >= 32;
        vec![if is_split { (lane + 32 * (slot / half), slot % half) } else { (lane, slot) }]
    }

    /// Of the first of the two elements that row `line` of a sparse `a` keeps of the four from `k` on.
    pub fn sparse_pair(self, line: u32, k: u32) -> Place {
        let fills_registers = u32::from(self.matrix.depth) / 8 * self.matrix.a.bits() >= 32;
        let (lane, slot) =
            Layout { lanes: if fills_registers { self.lanes } else { 32 }, ..self }.factor(line, k)[0];
        (lane, slot / 2)
    }

    pub fn accumulator(self, row: u32, column: u32) -> Place {
        match (self.replicated, self.lanes) {
            (true, lanes) => (16 * row % lanes + column, 16 * row / lanes),
            (false, 32) => (row / 8 * 16 + column, row % 8),
            (false, _) => (row / 4 % 2 * 32 + row / 8 * 16 + column, row % 4),
        }
    }
}

/// Registers of a whole wave, lane by lane. What is not set holds noise.
pub struct Registers {
    pub dwords: Vec<u32>,
    /// The bits that were set.
    pub known: Vec<u32>,
    per_lane: u32,
}

impl Registers {
    pub fn new(lanes: u32, per_lane: u8, noise: &mut fastrand::Rng) -> Registers {
        let count = lanes as usize * usize::from(per_lane);
        Registers {
            dwords: (0..count).map(|_| noise.u32(..)).collect(),
            known: vec![0; count],
            per_lane: per_lane.into(),
        }
    }

    pub fn set(&mut self, at: Place, bits: u32, value: u64) {
        self.set_some(at, bits, value, u64::MAX);
    }

    /// Only the bits of `known` count as set.
    pub fn set_some(&mut self, (lane, slot): Place, bits: u32, value: u64, known: u64) {
        let (first, shift) = ((lane * self.per_lane + slot * bits / 32) as usize, slot * bits % 32);
        for index in 0..(shift + bits).div_ceil(32) as usize {
            let [mask, value, known] = [u64::MAX, value, known]
                .map(|field| (u128::from(field & u64::MAX >> (64 - bits)) << shift >> (32 * index)) as u32);
            self.dwords[first + index] = self.dwords[first + index] & !mask | value;
            self.known[first + index] = self.known[first + index] & !mask | known;
        }
    }

    /// In memory a vector takes a power of two of dwords.
    fn pad(&self, dwords: &[u32]) -> Vec<u32> {
        let gap = std::iter::repeat_n(0, (self.per_lane.next_power_of_two() - self.per_lane) as usize);
        dwords
            .chunks(self.per_lane as usize)
            .flat_map(|lane| lane.iter().copied().chain(gap.clone()))
            .collect()
    }

    pub fn padded(&self) -> Vec<u32> {
        self.pad(&self.dwords)
    }

    pub fn padded_expectation(&self) -> Vec<(u32, u32)> {
        self.padded().into_iter().zip(self.pad(&self.known)).collect()
    }
}
