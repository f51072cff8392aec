//! The litmus programs: each test of `tests.h` at each scope, in each memory, with each way to order it.

use std::fmt;

use anyhow::{Result, ensure};
use wavesmith_emulator::Synchronization;

pub const AGENTS: usize = 4;
/// The size of `Cells`, which starts with a report of 16 bytes from each agent.
pub const CELL_BYTES: usize = (16 + 2 * 8 + 4) * AGENTS;
/// The most lanes of a wave.
const WAVE: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Llvm,
    Spirv,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Message,
    Barrier,
    StoreBuffering,
    SequentialStoreBuffering,
    SpinLock,
    TicketLock,
    LookBack,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Wave,
    Workgroup,
    /// Only SPIR-V has it.
    QueueFamily,
    Device,
    /// Only LLVM has it.
    System,
}

#[derive(Clone, Copy, Debug)]
pub struct Program {
    pub language: Language,
    pub test: Test,
    pub scope: Scope,
    pub has_local_data: bool,
    pub has_local_flags: bool,
    /// Relaxed atomics between fences, and not atomics that release and acquire.
    pub has_fences: bool,
}

impl Test {
    const ALL: [(Test, &str); 7] = [
        (Test::Message, "message"),
        (Test::Barrier, "barrier"),
        (Test::StoreBuffering, "store-buffering"),
        (Test::SequentialStoreBuffering, "sequential-store-buffering"),
        (Test::SpinLock, "spin-lock"),
        (Test::TicketLock, "ticket-lock"),
        (Test::LookBack, "look-back"),
    ];

    fn name(self) -> &'static str {
        Test::ALL[self as usize].1
    }

    fn has_flags(self) -> bool {
        !matches!(self, Test::Barrier | Test::SequentialStoreBuffering)
    }
}

impl Program {
    pub fn all() -> Vec<Program> {
        use Scope::*;
        let mut all = Vec::new();
        for (language, widest) in [(Language::Llvm, System), (Language::Spirv, QueueFamily)] {
            for ((test, _), scope) in Test::ALL
                .into_iter()
                .flat_map(|it| [Wave, Workgroup, Device, widest].map(|scope| (it, scope)))
            {
                let choices = (0..8).map(|bits| [1, 2, 4].map(|bit| bits & bit != 0));
                all.extend(choices.map(|[has_fences, has_local_data, has_local_flags]| Program {
                    language,
                    test,
                    scope,
                    has_local_data,
                    has_local_flags,
                    has_fences,
                }));
            }
        }
        all.retain(Program::exists);
        all
    }

    fn exists(&self) -> bool {
        let fits_test = match self.test {
            Test::Barrier => self.scope == Scope::Workgroup,
            Test::SequentialStoreBuffering => self.language == Language::Llvm,
            _ => true,
        };
        let fits_scope = !self.spans_groups() || !(self.has_local_data || self.has_local_flags);
        fits_test && fits_scope && (self.test.has_flags() || !self.has_local_flags)
    }

    pub fn spans_groups(&self) -> bool {
        !matches!(self.scope, Scope::Wave | Scope::Workgroup)
    }

    /// Whether it may read data in LDS that no agent has written.
    pub fn clears_data(&self) -> bool {
        self.has_local_data && !matches!(self.test, Test::Message | Test::Barrier | Test::LookBack)
    }

    /// The number of workgroups, and their size.
    pub fn launch(&self) -> (u32, u32) {
        match self.scope {
            Scope::Wave => (1, WAVE),
            Scope::Workgroup => (1, WAVE * AGENTS as u32),
            _ => (AGENTS as u32, WAVE),
        }
    }

    pub fn synchronization(&self) -> Synchronization {
        match self.test {
            Test::SequentialStoreBuffering => Synchronization::Sequential,
            _ => Synchronization::AcquireRelease,
        }
    }

    /// In C or GLSL.
    pub fn source(&self) -> String {
        let (llvm, spirv, coherent) = match self.scope {
            Scope::Wave => ("WVFRNT", "Subgroup", "subgroup"),
            Scope::Workgroup => ("WRKGRP", "Workgroup", "workgroup"),
            Scope::QueueFamily => ("", "QueueFamily", "queuefamily"),
            Scope::Device => ("DEVICE", "Device", "device"),
            Scope::System => ("SYSTEM", "", ""),
        };
        let (start, scope, words) = match self.language {
            Language::Llvm => ("", format!("__MEMORY_SCOPE_{llvm}"), include_str!("kernel.c")),
            Language::Spirv => ("#version 460\n", format!("gl_Scope{spirv}"), include_str!("shader.comp")),
        };
        let agents = match self.scope {
            Scope::Wave => "LANES",
            Scope::Workgroup => "WAVES",
            _ => "GROUPS",
        };
        let switches = [
            ("FENCES", self.has_fences),
            ("LOCAL_DATA", self.has_local_data),
            ("LOCAL_FLAGS", self.has_local_flags),
            ("CLEARS_DATA", self.clears_data()),
            ("CLEARS_FLAGS", self.has_local_flags),
        ];
        let definitions = [
            self.test.name().to_uppercase().replace('-', "_"),
            agents.into(),
            format!("AGENTS {AGENTS}"),
            format!("GROUP_SIZE {}", self.launch().1),
            format!("SPACING {WAVE}u"),
            format!("SCOPE {scope}"),
            format!("COHERENT {coherent}coherent"),
        ];
        let switches = switches.map(|(name, is_on)| format!("{name} {}", u8::from(is_on)));
        let lines: String = definitions.iter().chain(&switches).map(|it| format!("#define {it}\n")).collect();
        [start, &lines, words, include_str!("tests.h")].concat()
    }

    /// Whether the agents' reports are an outcome that the memory model allows.
    pub fn check(&self, cells: &[u8]) -> Result<()> {
        let value = |agent: usize| ((agent as u64 + 1) * 0x10001) << 20;
        let halves: Vec<u64> = cells.as_chunks().0.iter().map(|&half| u64::from_le_bytes(half)).collect();
        let seen: [u64; AGENTS] = std::array::from_fn(|agent| halves[2 * agent]);
        let place = |agent: usize| halves[2 * agent + 1] as u32;
        let saw_partner = |agent: usize| seen[agent] == value(agent ^ 1);
        let is_allowed = |agent: usize| match self.test {
            Test::Message => agent.is_multiple_of(2) || saw_partner(agent),
            Test::Barrier => saw_partner(agent),
            Test::StoreBuffering => {
                place(agent) + place(agent ^ 1) == 1
                    && (saw_partner(agent) || (seen[agent], place(agent)) == (0, 0))
            }
            Test::SequentialStoreBuffering => {
                saw_partner(agent) || (seen[agent] == 0 && saw_partner(agent ^ 1))
            }
            Test::SpinLock | Test::TicketLock => seen.contains(&(agent as u64 * value(0))),
            Test::LookBack => seen[agent] == (0..agent).map(value).sum::<u64>(),
        };
        ensure!((0..AGENTS).all(is_allowed), "the agents report {:#x?}", &halves[..2 * AGENTS]);
        Ok(())
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Program { language, test, scope, .. } = self;
        let place = format!("{language:?}/{}/{scope:?}", test.name()).to_lowercase();
        let data = if self.has_local_data { "-local-data" } else { "" };
        let flags = if self.has_local_flags { "-local-flags" } else { "" };
        write!(f, "{place}/{}{data}{flags}", if self.has_fences { "fences" } else { "atomics" })
    }
}
