//! Each way to take one wait, invalidate or cache bit out of an object.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, ensure};
use wavesmith_elf::{CodeObject, SymbolKind};
use wavesmith_isa::{CachePolicy, Counter, Inst, Modifiers, Opcode, Scope, Target, Wait, decode, encode};

use super::objects::Object;
use super::rules::waits_for_sources;
use crate::suites::memory_model::guarantees::{invalidates, writes_back};

/// The only function of an object.
pub struct Listing {
    pub insts: BTreeMap<u64, Inst>,
    /// The address of its end.
    end: u64,
    /// From an address to an offset in the file.
    shift: u64,
}

pub struct Damage {
    pub address: u64,
    pub what: String,
    pub inst: Inst,
}

fn nop() -> Inst {
    Inst::with_imm(Opcode::SNop, 0)
}

impl Listing {
    pub fn of(object: &Object) -> Result<Listing> {
        let parsed = CodeObject::parse(&object.file)?;
        let function =
            parsed.symbols.iter().find(|it| it.kind == SymbolKind::Function).context("no function")?;
        let bytes = parsed.bytes(function.address, function.size).context("no code")?;
        let offset =
            object.file.windows(bytes.len()).position(|it| it == bytes).context("the code is relocated")?;
        let words: Vec<u32> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        let (mut insts, mut at) = (BTreeMap::new(), 0);
        while at < words.len() {
            let decoded = decode(object.target, &words[at..])?;
            insts.insert(function.address + 4 * at as u64, decoded.inst);
            at += decoded.words;
        }
        let shift = (offset as u64).wrapping_sub(function.address);
        Ok(Listing { insts, end: function.address + function.size, shift })
    }

    pub fn damages(&self, target: Target) -> Vec<Damage> {
        let of_one = |(&address, inst): (&u64, &Inst)| {
            let name = inst.opcode.name();
            let damage =
                move |(part, inst)| Damage { address, what: format!("{name} at {address:#x} {part}"), inst };
            weaker(target, inst).into_iter().map(damage)
        };
        self.insts.iter().flat_map(of_one).collect()
    }

    pub fn apply(&self, object: &Object, damage: &Damage) -> Result<Object> {
        let end = self.insts.range(damage.address + 1..).next().map_or(self.end, |(&next, _)| next);
        let (length, mut words) = ((end - damage.address) as usize / 4, Vec::new());
        encode(object.target, &damage.inst, &mut words)?;
        while words.len() < length {
            encode(object.target, &nop(), &mut words)?;
        }
        ensure!(words.len() == length, "{} is longer", damage.what);
        let mut object = object.clone();
        let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
        object.file[damage.address.wrapping_add(self.shift) as usize..][..bytes.len()]
            .copy_from_slice(&bytes);
        Ok(object)
    }
}

fn weaker(target: Target, inst: &Inst) -> Vec<(String, Inst)> {
    let mut all = Vec::new();
    if let Some(wait) = Wait::from_inst(target, inst) {
        for counter in Counter::ALL.into_iter().filter(|&counter| wait.get(counter).is_some()) {
            let mut rest = nop();
            wait.without(counter).emit(target, |inst| rest = inst);
            all.push((format!("without {counter:?}"), rest));
        }
    }
    if invalidates(inst.opcode) || writes_back(inst.opcode) || waits_for_sources(inst) {
        all.push(("taken out".into(), nop()));
    }
    let cache = inst.modifiers.cache;
    let scopes = Scope::ALL.into_iter().filter(|&scope| scope < cache.scope);
    let policies =
        scopes.map(|scope| (format!("at the scope {scope:?}"), CachePolicy { scope, ..cache })).chain([
            ("without glc".into(), CachePolicy { glc: false, ..cache }),
            ("without dlc".into(), CachePolicy { dlc: false, ..cache }),
        ]);
    let changed = policies.filter(|(_, policy)| *policy != cache);
    all.extend(
        changed.map(|(what, cache)| (what, inst.with_modifiers(Modifiers { cache, ..inst.modifiers }))),
    );
    all
}
