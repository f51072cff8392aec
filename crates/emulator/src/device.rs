//! The emulated GPU, and the code objects loaded into it.

use std::ops::Range;
use std::sync::OnceLock;

use wavesmith_debug::Lines;
use wavesmith_elf::{CodeObject, LoadedKernel, SymbolKind, pal};
use wavesmith_isa::{Immediate, Opcode, Target, WaveSize};

use crate::check::hazards::Hazards;
use crate::decode::Code;
use crate::error::{Error, Fault};
use crate::exec::StreamRegisters;
use crate::host::{Console, Host};
use crate::memory::Memory;
use crate::options::{Options, Step};

/// An image instruction with all its addresses apart.
const MAX_INSTRUCTION_WORDS: usize = 5;

/// An emulated GPU. It takes on the processor of whichever program it runs.
#[derive(Debug, Default)]
pub struct Device {
    /// Its memory.
    pub memory: Memory,
    /// The switches for the launches that follow.
    pub options: Options,
    /// One fault for each erratum that a launch ran into, of those in [`Options::tolerate`].
    pub tolerated: Vec<Fault>,
    /// If there is a list, each instruction that a wave executes is added to it.
    pub trace: Option<Vec<Step>>,
    /// What its kernels have printed, those that failed too.
    pub console: Console,
    pub(crate) host: Host,
    pub(crate) streams: StreamRegisters,
}

/// A code object in the memory of one [`Device`].
#[derive(Debug)]
pub struct Program {
    target: Target,
    /// The device address of the object's address 0.
    pub(crate) base: u64,
    pub(crate) kernels: Vec<LoadedKernel>,
    pub(crate) printf_formats: Vec<String>,
    pub(crate) pipeline: Option<pal::Pipeline>,
    pub(crate) functions: Vec<Function>,
    pub(crate) lines: Option<Lines>,
    /// The address and the words of each executable segment.
    text: Vec<(u64, Vec<u32>)>,
    /// Decoded on first use, for each wave size.
    code: [OnceLock<Code>; 2],
    /// Only in a driver's memory: the next of the shaders that its waves have jumped to.
    others: Option<OnceLock<Box<Program>>>,
}

#[derive(Debug)]
pub(crate) struct Function {
    pub name: String,
    pub address: u64,
    pub size: u64,
}

impl Device {
    /// A GPU with empty memory.
    pub fn new(options: Options) -> Device {
        Device { options, ..Device::default() }
    }

    /// Loads and relocates an HSA or PAL code object, linked or not.
    pub fn load(&mut self, file: &[u8]) -> Result<Program, Error> {
        let object = CodeObject::parse(file).and_then(|object| object.check_loadable().map(|()| object));
        let object = object.map_err(|error| Error::Load(error.to_string()))?;
        let base = self.memory.next_table_address();
        let image = object.image(base);
        let text = object.segments.iter().filter(|segment| segment.executable).map(|segment| {
            let bytes = &image[segment.address as usize..][..segment.bytes.len()];
            (segment.address, bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
        });
        let functions =
            object.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Function).map(|symbol| {
                Function { name: symbol.name.to_owned(), address: symbol.address, size: symbol.size }
            });
        let program = Program {
            target: object.target,
            base,
            pipeline: object.pipeline().cloned(),
            functions: functions.collect(),
            // Code runs without them, so damage to them only costs a fault its line.
            lines: object.lines().ok().flatten(),
            text: text.collect(),
            code: Default::default(),
            others: None,
            kernels: object.kernels.clone(),
            printf_formats: object.printf_formats.clone(),
        };
        let writable = object.segments.iter().find(|segment| segment.writable);
        let constant_bytes = writable.map_or(image.len(), |segment| segment.address as usize);
        self.memory.allocate_protected(image, constant_bytes);
        Ok(program)
    }

    /// Runs `launch`, then frees the tables and the scratch memory that it allocated.
    pub(crate) fn with_temporaries<T>(&mut self, launch: impl FnOnce(&mut Device) -> T) -> T {
        let first = self.memory.next_table_address();
        let result = launch(self);
        self.memory.free_tables_from(first);
        self.memory.rings = Default::default();
        result
    }
}

impl Program {
    /// The shader that starts at `address`. It ends with the first `s_endpgm` or jump that no branch passes.
    pub(crate) fn at(memory: &Memory, target: Target, address: u64) -> Result<Program, Error> {
        let rest = memory.read_to_end(address)?.as_chunks().0;
        let words = |range: Range<usize>| -> Vec<u32> {
            rest.iter().take(range.end).skip(range.start).map(|&word| u32::from_le_bytes(word)).collect()
        };
        let (mut end, mut furthest) = (0, 0);
        while end < rest.len() {
            let Ok(decoded) = wavesmith_isa::decode(target, &words(end..end + MAX_INSTRUCTION_WORDS)) else {
                // It faults only if it is reached.
                end += 1;
                if end > furthest {
                    break;
                }
                continue;
            };
            let (opcode, offset) = (decoded.inst.opcode, decoded.inst.modifiers.imm as i16);
            end += decoded.words;
            if opcode.info().immediate == Some(Immediate::Branch) {
                furthest = furthest.max(end.saturating_add_signed(offset.into()));
            }
            if end > furthest && matches!(opcode, Opcode::SEndpgm | Opcode::SBranch | Opcode::SSetpcB64) {
                break;
            }
        }
        let text = vec![(0, words(0..end))];
        let (kernels, printf_formats, pipeline, functions, code) = Default::default();
        Ok(Program {
            target,
            base: address,
            kernels,
            printf_formats,
            pipeline,
            functions,
            lines: None,
            text,
            code,
            others: Some(OnceLock::new()),
        })
    }

    /// The shader of the same driver that has an instruction at `address`, and the index of that. An object has none.
    pub(crate) fn other_at(
        &self,
        memory: &Memory,
        address: u64,
        wave_size: WaveSize,
    ) -> Option<(&Program, usize)> {
        let mut program = self;
        loop {
            let next = program.others.as_ref()?;
            if let Ok(index) = program.code(wave_size).index_of(address.wrapping_sub(program.base)) {
                return Some((program, index));
            }
            program = match next.get() {
                Some(known) => known,
                None => {
                    let found = Program::at(memory, self.target, address).ok()?;
                    next.get_or_init(|| Box::new(found))
                }
            };
        }
    }

    /// The processor that it was compiled for, or [moved to](Self::move_to).
    pub fn target(&self) -> Target {
        self.target
    }

    /// Makes it run on `processor`, with that one's errata. Only code for a generic target can move, to a member.
    pub fn move_to(&mut self, processor: Target) -> Result<(), Error> {
        let refusal = || Error::Load(format!("the object is for {}, and not for {processor}", self.target));
        self.target = self.target.on(processor.processor()).ok_or_else(refusal)?;
        self.code = Default::default();
        Ok(())
    }

    /// The kernels of an HSA object.
    pub fn kernels(&self) -> &[LoadedKernel] {
        &self.kernels
    }

    /// The metadata of a PAL object.
    pub fn pipeline(&self) -> Option<&pal::Pipeline> {
        self.pipeline.as_ref()
    }

    /// Where the code of a stage of a PAL object starts in the device's memory.
    pub fn entry_address(&self, stage: pal::Stage) -> Option<u64> {
        let symbol = &self.pipeline()?.stage(stage)?.entry_point_symbol;
        Some(self.base + self.function(symbol).ok()?.address)
    }

    pub(crate) fn function(&self, name: &str) -> Result<&Function, Error> {
        self.functions.iter().find(|function| function.name == name).ok_or_else(|| Error::NoSuchEntry {
            name: name.to_owned(),
            available: self.functions.iter().map(|function| function.name.clone()).collect(),
        })
    }

    pub(crate) fn code(&self, wave_size: WaveSize) -> &Code {
        let decode = || Code::decode(self.target_for(wave_size), &self.text);
        self.code[usize::from(wave_size == WaveSize::Wave64)].get_or_init(decode)
    }

    /// The instruction at `address`, as assembly.
    pub(crate) fn disassemble(&self, address: u64, wave_size: WaveSize) -> String {
        let target = self.target_for(wave_size);
        let words = self
            .text
            .iter()
            .find_map(|(start, words)| words.get((address.checked_sub(*start)? / 4) as usize..));
        match words.map(|words| (words, wavesmith_isa::decode(target, words))) {
            Some((_, Ok(decoded))) => decoded.display(target).to_string(),
            Some(([word, ..], Err(_))) => format!(".long {word:#010x}"),
            _ => "the end of the code".to_owned(),
        }
    }

    fn target_for(&self, wave_size: WaveSize) -> Target {
        self.target.with_wave_size(wave_size).unwrap_or(self.target)
    }
}

/// Applies the hazard rules alone to instructions that are taken to run in the order given.
pub fn check_hazards(target: Target, words: &[u32]) -> Result<(), Fault> {
    let code = Code::decode(target, &[(0, words.to_vec())]);
    let mut hazards = Hazards::new(target, target.wave_size());
    code.ops.iter().try_for_each(|op| hazards.step(&op.effects))
}
