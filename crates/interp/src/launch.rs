//! Lays out a module's memory, and launches kernels and shader waves.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use wavesmith_ir::op::{Export, Space};
use wavesmith_ir::{AddressForm, Convention, FuncId, Function, GlobalId, Module, Symbol};

use crate::schedule::Schedule;
use crate::wave::{Group, Progress, Wave, lanes_of};
use crate::{Error, Memory, Resources, Scalar};

const MAX_GROUP_LANES: u64 = 1024;
const MAX_LDS_BYTES: u64 = 1 << 20;
const MAX_ARGUMENT_BYTES: u64 = 1 << 20;
const HIDDEN_ARGUMENT_BYTES: usize = 256;
/// Where the first function is. No memory is there.
const CODE: u64 = 0x7e00_0000_0000;
const FUNCTION_SPACING: u64 = 256;

/// The switches of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// 32 or 64.
    pub wave_size: u32,
    /// The most instructions that one wave may execute.
    pub step_limit: u64,
}

impl Default for Options {
    fn default() -> Options {
        Options { wave_size: 64, step_limit: 10_000_000 }
    }
}

/// One explicit argument of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// Little-endian bytes of the argument's size.
    Value(Vec<u8>),
    /// An address in `Machine::memory`.
    Buffer(u64),
    /// A pointer to this many bytes of LDS.
    Local(u32),
}

/// One launch of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dispatch {
    /// In work-items. It need not be a multiple of the group size.
    pub grid_size: [u32; 3],
    pub group_size: [u32; 3],
    pub dimensions: u32,
    pub global_offset: [u64; 3],
    /// LDS after the fixed variables.
    pub dynamic_lds_bytes: u32,
    pub arguments: Vec<Argument>,
}

impl Dispatch {
    /// A launch with no offset, no dynamic LDS and as few dimensions as the grid needs.
    pub fn new(grid_size: [u32; 3], group_size: [u32; 3], arguments: Vec<Argument>) -> Dispatch {
        let dimensions = grid_size.iter().rposition(|&extent| extent > 1).unwrap_or(0) as u32 + 1;
        Dispatch { grid_size, group_size, dimensions, global_offset: [0; 3], dynamic_lds_bytes: 0, arguments }
    }
}

/// One wave of a shader.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WaveLaunch {
    /// The active lanes. In a pixel shader the others of their quads run as helpers.
    pub lanes: u64,
    /// For each parameter, one value for all lanes or one for each.
    pub inputs: Vec<Vec<u32>>,
    /// For each attribute and channel, the terms P0, P10 and P20 of the wave's one primitive.
    pub attributes: Vec<[[u32; 3]; 4]>,
}

/// One executed export.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exported {
    pub export: Export,
    pub lanes: u64,
    /// The four operands, by lane.
    pub data: Vec<[Scalar; 4]>,
}

/// What a shader's wave hands on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WaveOutput {
    pub exports: Vec<Exported>,
    /// The immediate and the payload of each message.
    pub messages: Vec<(u16, Scalar)>,
    /// Each returned value, by lane.
    pub returned: Vec<Vec<Scalar>>,
    /// The lanes that were launched and neither killed nor demoted.
    pub live: u64,
}

/// A module with its memory.
#[derive(Debug)]
pub struct Machine<'m> {
    pub memory: Memory,
    pub resources: Resources,
    pub options: Options,
    program: Program<'m>,
}

/// What stays the same in all launches.
#[derive(Debug)]
pub(crate) struct Program<'m> {
    pub module: &'m Module,
    pub schedules: PrimaryMap<FuncId, Schedule>,
    pub addresses: SecondaryMap<GlobalId, u64>,
    pub fixed_lds_bytes: u64,
}

pub(crate) fn function_address(id: FuncId) -> u64 {
    CODE + FUNCTION_SPACING * u64::from(id.as_u32())
}

impl Program<'_> {
    pub fn function_at(&self, address: u64) -> Option<FuncId> {
        self.module.functions.keys().find(|&id| function_address(id) == address)
    }
}

impl<'m> Machine<'m> {
    /// Gives the globals of a verified module their addresses and values.
    pub fn new(module: &'m Module, options: Options) -> Machine<'m> {
        let mut memory = Memory::default();
        let mut addresses = SecondaryMap::new();
        let reserved = module.functions.values().map(|func| func.attributes.reserved_lds).max();
        let mut lds_bytes = u64::from(reserved.unwrap_or(0));
        let mut globals: Vec<_> = module.globals.iter().collect();
        globals.sort_by_key(|(_, global)| (global.size == 0, std::cmp::Reverse(global.align)));
        for (id, global) in globals {
            if global.space == Space::Lds {
                addresses[id] = lds_bytes.next_multiple_of(global.align.into());
                lds_bytes = addresses[id] + global.size;
            } else {
                let mut bytes = global.init.clone();
                bytes.resize(global.size as usize, 0);
                addresses[id] = memory.allocate_table(&bytes);
            }
        }
        for (id, global) in module.globals.iter().filter(|(_, global)| global.space != Space::Lds) {
            for pointer in &global.relocations {
                let target = match pointer.target {
                    Symbol::Global(id) => addresses[id],
                    Symbol::Function(id) => function_address(id),
                };
                let target = target.wrapping_add_signed(pointer.addend);
                let (place, ty) = (addresses[id] + pointer.offset, pointer.form.ty());
                let origin = if pointer.form == AddressForm::Absolute { 0 } else { place };
                memory.store(place, ty, Scalar::exact(target.wrapping_sub(origin) & ty.mask()));
            }
            if global.read_only || global.space.is_constant() {
                memory.protect(addresses[id]);
            }
        }
        let schedules = module.functions.values().map(Schedule::of).collect();
        let program = Program { module, schedules, addresses, fixed_lds_bytes: lds_bytes };
        Machine { memory, resources: Resources::default(), options, program }
    }

    /// Where a global lies, in `memory` or in LDS.
    pub fn address_of(&self, global: GlobalId) -> u64 {
        self.program.addresses[global]
    }

    /// Runs a kernel to its end, one workgroup after another.
    pub fn dispatch(&mut self, kernel: FuncId, dispatch: &Dispatch) -> Result<(), Error> {
        let func = self.entry(kernel, true)?;
        let lanes =
            dispatch.group_size.iter().fold(1u64, |lanes, &extent| lanes.saturating_mul(extent.into()));
        if !(1..=MAX_GROUP_LANES).contains(&lanes) {
            return Err(Error::Launch(format!("a workgroup has 1 to {MAX_GROUP_LANES} work-items")));
        }
        let (mut segment, lds_bytes) = self.explicit_arguments(func, dispatch)?;
        let explicit_bytes = segment.len() as u64;
        segment.extend(hidden_arguments(dispatch, (lds_bytes - self.program.fixed_lds_bytes) as u32));
        let arguments = self.memory.allocate_table(&segment);
        let packet = self.memory.allocate_table(&packet(dispatch, lds_bytes as u32, arguments));
        let counts = [0, 1, 2].map(|axis| dispatch.grid_size[axis].div_ceil(dispatch.group_size[axis]));
        let mut ids = (0..counts[2])
            .flat_map(|z| (0..counts[1]).flat_map(move |y| (0..counts[0]).map(move |x| [x, y, z])));
        let result = ids.try_for_each(|id| {
            let mut group = self.group(lds_bytes);
            group.id = id;
            group.size = [0, 1, 2].map(|axis| {
                dispatch.group_size[axis].min(dispatch.grid_size[axis] - id[axis] * dispatch.group_size[axis])
            });
            (group.arguments, group.hidden_arguments, group.packet) =
                (arguments, arguments + explicit_bytes, packet);
            run_group(&mut group, kernel)
        });
        self.memory.release(arguments..packet + 1);
        result
    }

    /// Runs one wave of a shader to its end, as a workgroup of its own.
    pub fn run_wave(&mut self, shader: FuncId, launch: &WaveLaunch) -> Result<WaveOutput, Error> {
        let func = self.entry(shader, false)?;
        let params = &func[Function::ENTRY].params;
        if params.len() != launch.inputs.len() {
            return Err(Error::Launch(format!("the shader takes {} inputs", params.len())));
        }
        let mut group = self.group(self.program.fixed_lds_bytes);
        group.attributes = &launch.attributes;
        let mut wave = Wave::new(&group, shader, 0, launch.lanes);
        for (&param, input) in params.iter().zip(&launch.inputs) {
            for lane in lanes_of(wave.all_lanes()) {
                let value = input.get(if input.len() == 1 { 0 } else { lane });
                let ty = func.ty(param);
                wave.set(
                    param,
                    lane,
                    value.map_or(Scalar::any(ty), |&value| Scalar::from(value).field(0, ty)),
                );
            }
        }
        while wave.advance(&mut group)? != Progress::Ended {}
        Ok(wave.into_output())
    }

    fn entry(&self, id: FuncId, is_kernel: bool) -> Result<&'m Function, Error> {
        if !matches!(self.options.wave_size, 32 | 64) {
            return Err(Error::Launch("a wave has 32 or 64 lanes".into()));
        }
        let truncates =
            |func: &Function| func.attributes.f32_toward_zero || func.attributes.f16_f64_toward_zero;
        if self.program.module.functions.get(id).is_some_and(truncates) {
            return Err(Error::Launch("rounding toward zero is not modelled".into()));
        }
        let fits = |func: &&Function| (func.signature.convention == Convention::Kernel) == is_kernel;
        let expected = if is_kernel { "kernel" } else { "shader" };
        self.program
            .module
            .functions
            .get(id)
            .filter(fits)
            .ok_or_else(|| Error::Launch(format!("{id} is no {expected}")))
    }

    fn group(&mut self, lds_bytes: u64) -> Group<'_> {
        let mut lds = Memory::default();
        lds.reserve(0, lds_bytes as usize);
        Group {
            program: &self.program,
            options: self.options,
            resources: &self.resources,
            memory: &mut self.memory,
            lds,
            id: [0; 3],
            size: [self.options.wave_size, 1, 1],
            arguments: 0,
            hidden_arguments: 0,
            packet: 0,
            attributes: &[],
        }
    }

    /// The explicit arguments, and the bytes of LDS that the launch needs.
    fn explicit_arguments(&self, func: &Function, dispatch: &Dispatch) -> Result<(Vec<u8>, u64), Error> {
        let slots = &func.signature.kernel_args;
        if slots.len() != dispatch.arguments.len() {
            return Err(Error::Launch(format!("the kernel takes {} arguments", slots.len())));
        }
        let size = slots.iter().map(|slot| u64::from(slot.offset) + u64::from(slot.size)).max().unwrap_or(0);
        if size > MAX_ARGUMENT_BYTES {
            return Err(Error::Launch(format!("the arguments take more than {MAX_ARGUMENT_BYTES} bytes")));
        }
        let mut segment = vec![0; size.next_multiple_of(8) as usize];
        let mut lds_bytes = self.program.fixed_lds_bytes + u64::from(dispatch.dynamic_lds_bytes);
        for (number, (slot, argument)) in (1..).zip(slots.iter().zip(&dispatch.arguments)) {
            let bytes = match argument {
                Argument::Value(bytes) => bytes.clone(),
                Argument::Buffer(address) => address.to_le_bytes().into(),
                Argument::Local(size) => {
                    let address = lds_bytes.next_multiple_of(slot.pointee_align.max(16).into());
                    lds_bytes = address + u64::from(*size);
                    (address as u32).to_le_bytes().into()
                }
            };
            if bytes.len() != slot.size as usize {
                return Err(Error::Launch(format!("argument {number} takes {} bytes", slot.size)));
            }
            segment[slot.offset as usize..][..bytes.len()].copy_from_slice(&bytes);
        }
        if lds_bytes > MAX_LDS_BYTES {
            return Err(Error::Launch(format!("the launch needs more than {MAX_LDS_BYTES} bytes of LDS")));
        }
        Ok((segment, lds_bytes))
    }
}

/// Waves take turns, so that one may spin on another, and pass a barrier when all that remain are at one.
fn run_group(group: &mut Group, kernel: FuncId) -> Result<(), Error> {
    let (lanes, wave_size) = (group.size.iter().product::<u32>(), group.options.wave_size);
    let launch =
        |index| Wave::new(group, kernel, index, u64::MAX >> (64 - wave_size.min(lanes - index * wave_size)));
    let mut waves: Vec<_> =
        (0..lanes.div_ceil(wave_size)).map(|index| (launch(index), Progress::Running)).collect();
    while !waves.is_empty() {
        let all_wait = waves.iter().all(|(_, progress)| *progress == Progress::AtBarrier);
        for (wave, progress) in
            waves.iter_mut().filter(|(_, progress)| all_wait || *progress == Progress::Running)
        {
            *progress = wave.advance(group)?;
        }
        waves.retain(|(_, progress)| *progress != Progress::Ended);
    }
    Ok(())
}

/// The block of code object v5.
fn hidden_arguments(dispatch: &Dispatch, dynamic_lds_bytes: u32) -> [u8; HIDDEN_ARGUMENT_BYTES] {
    let mut block = [0; HIDDEN_ARGUMENT_BYTES];
    let mut put = |offset: usize, bytes: &[u8]| block[offset..][..bytes.len()].copy_from_slice(bytes);
    for axis in 0..3 {
        let (grid, group) = (dispatch.grid_size[axis], dispatch.group_size[axis]);
        put(4 * axis, &(grid / group).to_le_bytes());
        put(12 + 2 * axis, &(group as u16).to_le_bytes());
        put(18 + 2 * axis, &((grid % group) as u16).to_le_bytes());
        put(40 + 8 * axis, &dispatch.global_offset[axis].to_le_bytes());
    }
    put(64, &(dispatch.dimensions as u16).to_le_bytes());
    put(120, &dynamic_lds_bytes.to_le_bytes());
    block
}

/// An `hsa_kernel_dispatch_packet_t`.
fn packet(dispatch: &Dispatch, lds_bytes: u32, arguments: u64) -> Vec<u8> {
    const KERNEL_DISPATCH: u32 = 2;
    let ([x, y, z], [width, height, depth]) = (dispatch.group_size, dispatch.grid_size);
    let words =
        [KERNEL_DISPATCH | dispatch.dimensions << 16, x | y << 16, z, width, height, depth, 0, lds_bytes];
    let pointers = [0, arguments, 0, 0];
    words
        .into_iter()
        .flat_map(u32::to_le_bytes)
        .chain(pointers.into_iter().flat_map(u64::to_le_bytes))
        .collect()
}
