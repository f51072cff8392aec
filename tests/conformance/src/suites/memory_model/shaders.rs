//! SPIR-V's scopes, semantics and qualifiers, beside ACO.
//!
//! ACO never invalidates a cache. Where semantics make writes available or visible, it gives cache bits to the plain
//! accesses round them instead. We wait and invalidate as llc does, so there the table asks for that.

use anyhow::{Context as _, Result, ensure};
use wavesmith::{Compiler, Input};
use wavesmith_elf::CodeObject;
use wavesmith_isa::{Generation, Inst, Opcode, Target, decode};
use wavesmith_test_support::{Compiled, Radv, Work};

use super::guarantees::{self, Bit, Guarantee, Guarantees, Order, Plain, Role};
use super::shader_text::Memory::{self, *};
use super::shader_text::{Ordering, Scope, Shader, Sharing, Subject};
use super::{Comparison, Row, function, modes, pairs};
use crate::case::Case;
use crate::context::Context;
use crate::driver::mesa_folder;
use crate::{compile, spirv};

const MEMORIES: [Memory; 5] = [Buffer, Pointer, Image, TexelBuffer, Shared];

const ACQUIRE: Shader = Shader {
    subject: Subject::AtomicLoad,
    memory: Buffer,
    is_wide: false,
    is_uniform: false,
    ordering: Ordering::Acquire,
    scope: Scope::Device,
    payload: Buffer,
    sharing: Sharing::Semantics,
    only_reads: None,
};

/// Each subject and ordering with each scope, each way of sharing and each memory for the payload.
fn synchronising(memory: Memory, subjects: &[(Subject, Ordering)]) -> Vec<Shader> {
    let sharings = [Sharing::Semantics, Sharing::Operands, Sharing::Coherent];
    let settings = pairs(&pairs(&[Scope::Subgroup, Scope::Workgroup, Scope::Device], &sharings), &MEMORIES);
    let shader = |(index, ((subject, ordering), ((scope, sharing), payload))): (usize, _)| Shader {
        subject,
        memory,
        is_wide: index & 2 != 0 && !memory.has_texels(),
        // ACO has one lane do a uniform addition, in a branch.
        is_uniform: index & 1 != 0 && !matches!(subject, Subject::Add | Subject::UnusedAdd),
        ordering,
        scope: if (scope, sharing) == (Scope::Device, Sharing::Operands) {
            Scope::QueueFamily
        } else {
            scope
        },
        payload,
        sharing,
        only_reads: None,
    };
    pairs(subjects, &settings).into_iter().enumerate().map(shader).collect()
}

/// Plain loads and stores with each qualifier.
fn qualified(memory: Memory) -> Vec<Shader> {
    use Sharing::*;
    let mut sharings = vec![Operands, VolatileOperand, NonTemporal, Coherent, Volatile];
    sharings.extend(matches!(memory, Buffer | Image | TexelBuffer).then_some(CoherentParameter));
    let accesses = pairs(&[Subject::Load, Subject::Store], &[false, true]);
    let ordering = Ordering::Relaxed;
    let shader = |((subject, is_uniform), sharing)| Shader {
        subject,
        memory,
        is_uniform,
        ordering,
        sharing,
        ..ACQUIRE
    };
    pairs(&accesses, &sharings).into_iter().map(shader).collect()
}

/// Fragment shaders that acquire, and write no memory.
fn readers() -> Vec<Shader> {
    let subjects = pairs(&[Subject::AtomicLoad, Subject::MemoryBarrier], &[false, true]);
    let shader = |((memory, payload), (subject, is_marked))| Shader {
        subject,
        memory,
        payload,
        is_uniform: true,
        only_reads: Some(is_marked),
        ..ACQUIRE
    };
    let all = pairs(&pairs(&MEMORIES[..4], &MEMORIES[..4]), &subjects).into_iter().map(shader);
    all.filter(|shader| shader.subject == Subject::AtomicLoad || shader.memory == Buffer).collect()
}

fn rows() -> Vec<Row<Shader>> {
    use {Ordering::*, Subject::*};
    let atomics = [
        ("load", &[(AtomicLoad, Relaxed), (AtomicLoad, Acquire)][..]),
        ("store", &[(AtomicStore, Relaxed), (AtomicStore, Release)]),
        ("update", &[(Add, Release), (UnusedAdd, Acquire), (CompareExchange, AcquireRelease)]),
    ];
    let barriers = [
        (MemoryBarrier, Acquire),
        (MemoryBarrier, Release),
        (MemoryBarrier, AcquireRelease),
        (ControlBarrier, AcquireRelease),
    ];
    let mut rows = vec![
        Row { name: "barriers".into(), programs: synchronising(Buffer, &barriers) },
        Row { name: "readers".into(), programs: readers() },
    ];
    for (memory, place) in MEMORIES.into_iter().zip(["buffer", "pointer", "image", "texel-buffer", "shared"])
    {
        rows.push(Row { name: format!("{place}/qualifiers"), programs: qualified(memory) });
        for (name, subjects) in atomics {
            rows.push(Row { name: format!("{place}/{name}"), programs: synchronising(memory, subjects) });
        }
    }
    rows
}

/// What empties the caches between a wave and the others of `scope`, as AMDGPUUsage's memory model has it.
fn invalidation(target: Target, scope: Scope) -> Vec<(Opcode, Option<Bit>)> {
    use wavesmith_isa::Scope::{Device, ShaderEngine};
    let is_local = scope == Scope::Workgroup;
    if scope == Scope::Subgroup || (is_local && target.cu_mode()) {
        return vec![];
    }
    match target.generation() {
        Generation::Gfx6
        | Generation::Gfx7
        | Generation::Gfx8
        | Generation::Gfx9
        | Generation::Cdna1
        | Generation::Cdna2
        | Generation::Cdna3 => {
            vec![(Opcode::BufferWbinvl1, None)]
        }
        Generation::Gfx10 | Generation::Gfx10_3 | Generation::Gfx11 => match is_local {
            true => vec![(Opcode::BufferGl0Inv, None)],
            false => vec![(Opcode::BufferGl1Inv, None), (Opcode::BufferGl0Inv, None)],
        },
        Generation::Gfx12 => {
            vec![(Opcode::GlobalInv, Some(Bit::Scope(if is_local { ShaderEngine } else { Device })))]
        }
    }
}

/// The accesses without which a comparison would be empty.
fn essentials(shader: &Shader) -> Vec<Role> {
    let is_plain = matches!(shader.subject, Subject::Load | Subject::Store);
    let plains = match shader.payload {
        _ if is_plain || shader.only_reads.is_some() => &[][..],
        Shared => &[Plain::LdsLoad, Plain::LdsStore],
        _ => &[Plain::Load, Plain::Store],
    };
    let payload = plains.iter().flat_map(|&plain| [Role::Before(plain), Role::After(plain)]);
    payload.chain((shader.subject != Subject::MemoryBarrier).then_some(Role::Subject)).collect()
}

/// `theirs` is what ACO's code guarantees.
fn wanted(shader: &Shader, target: Target, theirs: &Guarantees) -> Guarantees {
    use {
        Guarantee::*,
        Role::{After, Before, Cache},
    };
    let is_barrier = matches!(shader.subject, Subject::MemoryBarrier | Subject::ControlBarrier);
    let order = Order {
        releases: shader.ordering.releases() || is_barrier,
        acquires: shader.ordering.acquires() || is_barrier,
        is_within_wave: shader.scope == Scope::Subgroup,
    };
    let by_semantics = shader.sharing == Sharing::Semantics;
    let is_needed = |it: &Guarantee| match it {
        Has(Before(_) | After(_), _) => !by_semantics,
        // ACO's flat accesses count as LDS too. Ours are buffer instructions there, and a pointer never reaches LDS.
        CompletesInLds(Before(Plain::Load | Plain::Store), _) if target.has_addr64() => false,
        CompletesInLds(Role::Subject, _) if target.has_addr64() && shader.memory == Pointer => false,
        // That load only keeps stores alive.
        Precedes(_, After(Plain::LdsLoad))
        | Completes(_, After(Plain::LdsLoad))
        | CompletesInLds(_, After(Plain::LdsLoad))
            if shader.payload != Shared =>
        {
            false
        }
        _ => order.asks_for(*it),
    };
    let mut wanted: Guarantees = theirs.iter().copied().filter(is_needed).collect();
    if !by_semantics || shader.payload == Shared {
        return wanted;
    }
    let has_subject = shader.subject != Subject::MemoryBarrier;
    let is_remote = matches!(shader.scope, Scope::Device | Scope::QueueFamily);
    if shader.ordering.releases() && is_remote {
        wanted.insert(Completes(
            Before(Plain::Store),
            if has_subject { Role::Subject } else { After(Plain::Store) },
        ));
    }
    // ACO's own code fails this if the shader only reads: it takes the payload from the scalar cache.
    let loads = [Some(Plain::Load), (!shader.payload.has_texels()).then_some(Plain::UniformLoad)];
    for load in loads.into_iter().flatten().map(After).filter(|_| shader.ordering.acquires()) {
        wanted.insert(Present(load));
        for (opcode, scope) in invalidation(target, shader.scope) {
            wanted.insert(Precedes(Cache(opcode), load));
            wanted.extend(has_subject.then_some(Precedes(Role::Subject, Cache(opcode))));
            wanted.extend(scope.map(|scope| Has(Cache(opcode), scope)));
        }
    }
    wanted
}

/// ACO's code without its vector arithmetic. ACO leaves 128 in unused register fields, where our decoder takes only 0.
fn listed(target: Target, compiled: &Compiled) -> Result<Vec<Inst>> {
    let decode_one = |words: Vec<u32>| {
        let cleared = (4..4 * words.len()).filter_map(|byte| {
            let (mut words, shift) = (words.clone(), 8 * (byte % 4));
            let is_unused = words[byte / 4] >> shift & 0xff == 128;
            words[byte / 4] &= !(0xff << shift);
            decode(target, &words).ok().filter(|_| is_unused)
        });
        decode(target, &words).or_else(|error| { cleared }.next().ok_or(error))
    };
    let kept = compiled.instructions(target)?.into_iter().filter(|(text, _)| !text.starts_with("v_"));
    kept.map(|(text, words)| Ok(decode_one(words).with_context(|| format!("cannot decode `{text}`"))?.inst))
        .collect()
}

fn compare(
    context: &Context,
    radv: &mut Radv,
    shader: &Shader,
    processor: Target,
) -> Result<Vec<Comparison>> {
    let module = spirv::assemble(&context.tools, shader.text().as_bytes(), "vulkan1.3")?;
    let theirs = guarantees::of(processor, &listed(processor, &radv.compile(&module)?)?);
    for role in essentials(shader) {
        ensure!(theirs.contains(&Guarantee::Present(role)), "ACO has dropped {role:?}");
    }
    let compare = |target: Target| {
        let output = Compiler::new().compile(&target.into(), Input::SpirV(&module), &compile::options())?;
        let object = CodeObject::parse(output.elf())?;
        let target = super::in_mode_of(&object, target);
        let ours = function(&object, &output.entry_points()[0].symbol, target)?;
        Ok(Comparison { name: format!("{shader:?}"), target, ours, wanted: wanted(shader, target, &theirs) })
    };
    modes(processor).into_iter().map(compare).collect()
}

pub fn run(context: &Context) -> Result<Vec<Case>> {
    context.tools.require(&["spirv-as", "cc"])?;
    let mesa = mesa_folder()?;
    let mut rows = rows();
    rows.retain(|row| {
        context.wants_stage(if row.programs[0].only_reads.is_some() { "fragment" } else { "compute" })
    });
    Ok(super::run(context, rows, ACQUIRE, |row, processor| {
        let (mut radv, mut all) = (Radv::start(Some(&mesa), processor, Work::Listing)?, Vec::new());
        for (index, shader) in row.programs.iter().enumerate() {
            context.keep(&format!("{}{index}", row.name), processor, "spvasm", shader.text().as_bytes())?;
            let compared =
                compare(context, &mut radv, shader, processor).with_context(|| format!("{shader:?}"))?;
            all.extend(
                compared.into_iter().map(|it| Comparison { name: format!("{index} {}", it.name), ..it }),
            );
        }
        Ok(all)
    }))
}
