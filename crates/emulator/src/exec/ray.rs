//! The instructions that test rays and keep their stacks: their operands, for the unit in `rays`.

use wavesmith_isa::descriptor::bvh::Bvh;
use wavesmith_isa::{Feature, Image, ImageOp, ModifierFlags};

use super::access::{Place, wild};
use super::{Machine, required_vgpr};
use crate::alu::float::widen_half;
use crate::check::queue::Queue;
use crate::decode::Op;
use crate::error::{Fault, Sink, Space};
use crate::rays::stack::{Entries, Update};
use crate::rays::{Ray, Test};
use crate::word::{Word, lanes, sign_extend};

const MOST_ADDRESSES: usize = 12;
const ADDRESS_BITS: u32 = 48;

impl Machine<'_> {
    pub(super) fn intersect_rays(&mut self, op: &Op, image: Image) -> Result<(), Fault> {
        if self.wave.exec() != 0 {
            let words = self.descriptor::<4>(op.inst.sources[0])?;
            let bvh = Bvh::decode(self.target, &words).map_err(Fault::Illegal)?;
            lanes(self.wave.exec()).try_for_each(|lane| self.intersect_ray(op, image, &bvh, lane))?;
        }
        self.issue(Queue::Ray, op);
        Ok(())
    }

    fn intersect_ray(&mut self, op: &Op, image: Image, bvh: &Bvh, lane: usize) -> Result<(), Fault> {
        let mut words = [Word::ZERO; MOST_ADDRESSES];
        let registers = op.inst.image_addresses().filter_map(crate::registers::vector_number);
        words.iter_mut().zip(registers).for_each(|(word, number)| *word = self.wave.vector(number).get(lane));
        // The pointer, then the ray, then any offsets of nodes.
        let (pointer, rest) = words.split_at(if image.op == ImageOp::Intersect { 1 } else { 2 });
        let offsets = match image.op {
            ImageOp::IntersectDual => &rest[8..10],
            ImageOp::Intersect8 => &rest[8..9],
            _ => &[],
        };
        self.forbid_undefined(
            pointer.iter().chain(offsets).any(|it| it.poison != 0),
            Sink::Address,
            Some(lane),
        )?;
        let pointer = pointer.iter().rev().fold(0, |high, word| high << 32 | u64::from(word.bits));
        let (base, nodes) = match offsets {
            [] => (pointer & !7, [pointer as u32 & 7, u32::MAX]),
            [first, second @ ..] => (pointer, [first.bits, second.first().map_or(u32::MAX, |it| it.bits)]),
        };

        let vector = |first: usize| std::array::from_fn(|axis| f32::from_bits(rest[first + axis].bits));
        let extent = f32::from_bits(rest[0].bits);
        let ray = if image.gives_ray_back() {
            let inverse = vector(5).map(f32::recip);
            Ray { extent, origin: vector(2), direction: vector(5), inverse, mask: rest[1].bits as u8 }
        } else {
            let mut vectors = [vector(4), vector(7)];
            if op.inst.modifiers.has(ModifierFlags::A16) {
                for (at, index) in self.target.ray_halves().into_iter().enumerate() {
                    let half = (rest[4 + at / 2].bits >> (16 * (at % 2))) as u16;
                    vectors.as_flattened_mut()[index] = widen_half(half) as f32;
                }
            }
            Ray { extent, origin: vector(1), direction: vectors[0], inverse: vectors[1], mask: u8::MAX }
        };

        let mut has_fetched = false;
        let mut fetch = |address: u64, words: &mut [u32]| {
            has_fetched = true;
            self.fetch_node(sign_extend(address, ADDRESS_BITS) as u64, words, lane)
        };
        let mut test = Test { bvh, ray, base, fetch: &mut fetch };
        let results = test.run(image.op, nodes)?;
        let after = test.ray;
        let is_tainted = has_fetched && rest.iter().any(|word| word.poison != 0);
        let result = op.inst.defs[0].regs().ok_or(Fault::UnknownInstruction)?;
        for (number, word) in result.iter().filter_map(crate::registers::vector_number).zip(results) {
            self.wave
                .vector_mut(number)
                .set(lane, if is_tainted { Word::tainted(word.bits, true) } else { word });
        }
        let vectors = [after.origin, after.direction].into_iter().flatten();
        for (register, (value, old)) in
            op.inst.updated_regs().flat_map(|it| it.iter()).zip(vectors.zip(&rest[2..]))
        {
            let word = Word::tainted(value.to_bits(), is_tainted || old.poison != 0);
            self.wave.vector_mut(required_vgpr(register.into())?).set(lane, word);
        }
        Ok(())
    }

    fn fetch_node(&mut self, address: u64, words: &mut [u32], lane: usize) -> Result<(), Fault> {
        let size = 4 * words.len();
        let bytes =
            self.memory.read(address, size).map_err(|_| wild(Place::Global(address), 0, size, Some(lane)))?;
        words
            .iter_mut()
            .zip(bytes.as_chunks().0)
            .for_each(|(word, &bytes)| *word = u32::from_le_bytes(bytes));
        self.note_read(Space::Global, address, size)
    }

    pub(super) fn bvh_stack(&mut self, op: &Op) -> Result<(), Fault> {
        let inst = &op.inst;
        let [word, last] = [required_vgpr(inst.sources[0])?, required_vgpr(inst.sources[1])?];
        let [pushed, popped] =
            [inst.sources[2], inst.defs[0]].map(|it| it.regs().map_or(0, |it| usize::from(it.len)));
        let [data, result] = [required_vgpr(inst.sources[2])?, required_vgpr(inst.defs[0])?];
        let is_tracked = self.target.has_feature(Feature::WideBvh);
        for lane in lanes(self.wave.exec()) {
            let mut nodes = [Word::ZERO; 8];
            for (node, number) in nodes[..pushed].iter_mut().zip(data..) {
                *node = self.wave.vector(number).get(lane);
            }
            let update = Update {
                offset: inst.modifiers.offset as u32,
                word: self.vector_address(word, lane)?,
                last: self.vector_address(last, lane)?,
                nodes: &nodes[..pushed],
            };
            let lds = &mut LaneLds { machine: self, lane };
            let (next, new_word) = match is_tracked {
                true => update.tracked(lds, popped == 2)?,
                false => update.counted(lds).map(|(next, word)| ([next; 2], word))?,
            };
            self.wave.vector_mut(word).set(lane, Word::new(new_word));
            for (&node, number) in next[..popped].iter().zip(result..) {
                self.wave.vector_mut(number).set(lane, Word::new(node));
            }
        }
        self.issue(Queue::Lds, op);
        Ok(())
    }
}

struct LaneLds<'a, 'b> {
    machine: &'a mut Machine<'b>,
    lane: usize,
}

impl Entries for LaneLds<'_, '_> {
    fn read(&mut self, address: u32) -> Result<u32, Fault> {
        let node = self.machine.load(Place::Local(address), 0, 4, Some(self.lane))?;
        self.need(node)
    }

    fn write(&mut self, address: u32, node: u32) -> Result<(), Fault> {
        self.machine.store(Place::Local(address), 0, 4, Word::new(node), self.lane)
    }

    fn need(&self, node: Word) -> Result<u32, Fault> {
        self.machine.forbid_undefined(node.poison != 0, Sink::Address, Some(self.lane)).map(|()| node.bits)
    }
}
