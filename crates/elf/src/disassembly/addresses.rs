//! Spells the addresses in code and data as symbols.

use rustc_hash::FxHashMap;
use wavesmith_isa::{Half, Opcode, Target};

use super::{MAX_ANCHOR_BYTES, Writer};
use crate::assembly::Name;
use crate::read::{Fixup, LoadedSection, Source};
use crate::{Listing, Section};

impl<'a> Writer<'_, 'a> {
    /// The last label or section that starts at or before `address`, and the distance from there.
    fn anchor(&self, address: u64) -> (String, i64) {
        let sections = &self.object.sections;
        let index = sections.partition_point(|section| section.address <= address).saturating_sub(1);
        let Some(section) = sections.get(index) else { return ("0".into(), address as i64) };
        let end = address.clamp(section.address, section.address + section.size.saturating_sub(1)) + 1;
        let (name, start) = match self.object.labels[self.labels_in(section.address, end)].last() {
            Some(label) if label.name.len() <= MAX_ANCHOR_BYTES => {
                (Name(label.name).to_string(), label.address)
            }
            _ => (format!(".Lsection{index}"), section.address),
        };
        (name, address.wrapping_sub(start) as i64)
    }

    pub(super) fn reference(&self, source: Source<'_>, addend: i64, specifier: &str) -> String {
        let (name, distance) = match source {
            Source::Address(address) => self.anchor(address),
            Source::Undefined { name, .. } => (Name(name).to_string(), 0),
        };
        format!("{name}{specifier}{:+}", distance.wrapping_add(addend))
    }

    /// The symbol whose address the pointer at `address` holds, if a reference may repeat its name.
    fn pointee(&self, address: u64) -> Option<Source<'a>> {
        let [Fixup { source: Some((source, 0)), is_address: true, half: None, .. }] =
            *self.fixups_in(address, address + 1)
        else {
            return None;
        };
        let name = match source {
            Source::Address(goal) => {
                self.object.labels[self.labels_in(goal, goal.checked_add(1)?)].last()?.name
            }
            Source::Undefined { name, .. } => name,
        };
        (name.len() <= MAX_ANCHOR_BYTES).then_some(source)
    }

    pub(super) fn is_address_table(&self, section: &LoadedSection) -> bool {
        let end = section.address + section.size;
        section.kind == Section::Addresses
            && self.labels_in(section.address, end).is_empty()
            && (section.address..end).step_by(8).all(|slot| self.pointee(slot).is_some())
    }

    /// The code at `address`, with symbols in the literals that hold addresses.
    pub(super) fn listing<'c>(&self, target: Target, code: &'c [u32], address: u64) -> Listing<'c> {
        let mut listing = Listing::new(target, self.pieces, code, &[]);
        let mut symbolic = Vec::new();
        for fixup in self.fixups_in(address, address + 4 * code.len() as u64) {
            let Some((base, addend)) = fixup.source else { continue };
            let half = if fixup.half == Some(Half::High) { "hi" } else { "lo" };
            let kind = match (fixup.is_address, fixup.is_indirect) {
                (true, _) => "abs",
                (false, true) => "gotpcrel",
                (false, false) => "rel",
            };
            let specifier = format!("@{kind}32@{half}");
            symbolic.push(((fixup.place - address) as u32, self.reference(base, addend, &specifier)));
        }
        // A linked object has no relocations in its code. There an address is the program counter plus two literals.
        let (mut counter, mut low) = (FxHashMap::default(), None);
        for line in listing.lines.iter().take_while(|_| self.object.is_linked) {
            let Some(decoded) = line.decoded else { continue };
            let (inst, field) = (decoded.inst, line.offset + 4);
            let literal = (decoded.words == 2 && inst.sources[1].constant().is_some())
                .then(|| code[field as usize / 4]);
            match (inst.opcode, inst.sources[0].regs().map(|range| range.first), literal) {
                (Opcode::SGetpcB64, ..) => counter.extend(inst.def_regs().map(|range| (range.first, field))),
                (Opcode::SAddU32, Some(first), Some(word)) => {
                    low = counter.remove(&first).map(|pc| (first, pc, field, word))
                }
                (Opcode::SAddcU32, Some(second), Some(high)) => {
                    let Some((_, pc, low_field, low)) = low.take().filter(|low| low.0.offset(1) == second)
                    else {
                        continue;
                    };
                    let goal = (address + u64::from(pc)).wrapping_add(u64::from(high) << 32 | u64::from(low));
                    let table = self.table.filter(|it| (it.address..it.address + it.size).contains(&goal));
                    let (source, kind) = match table.and_then(|_| self.pointee(goal)) {
                        Some(source) => (source, "gotpcrel"),
                        None => (Source::Address(goal), "rel"),
                    };
                    for (field, half) in [(low_field, "lo"), (field, "hi")] {
                        let specifier = format!("@{kind}32@{half}");
                        symbolic.push((field, self.reference(source, (field - pc).into(), &specifier)));
                    }
                }
                _ => {}
            }
        }
        listing.set_symbols(symbolic);
        listing
    }
}
