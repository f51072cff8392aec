//! Dispatches an HSA kernel: its arguments, its packet, and the SGPRs that its descriptor asks for.

use wavesmith_elf::hsa::{KernelArg, ValueKind};
use wavesmith_elf::{KernelInputs, LoadedKernel, UserSgprs};
use wavesmith_isa::{Feature, FlatScratchSetup, Target, WaveSize};

use super::compute::{Grid, Inputs};
use super::residents::MAX_WAVES;
use super::runner::{Runner, split};
use crate::alu::float::Mode;
use crate::device::{Device, Program};
use crate::error::Error;
use crate::exec::{ScratchPlace, Setup};
use crate::host::Host;
use crate::memory::{Memory, PRIVATE_APERTURE, SHARED_APERTURE, WINDOW};
use crate::options::{Options, Statistics};
use crate::resource::Buffer;
use crate::word::Word;

const MAX_ARGUMENT_BYTES: u32 = 1 << 20;

/// One explicit argument of a kernel.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Argument {
    /// A value, as little-endian bytes of the argument's size.
    Value(Vec<u8>),
    /// A device address.
    Buffer(u64),
    /// A pointer to this many bytes of LDS, as for OpenCL's `local` parameters.
    Local(u32),
}

impl From<u32> for Argument {
    fn from(value: u32) -> Self {
        Argument::Value(value.to_le_bytes().into())
    }
}

impl From<f32> for Argument {
    fn from(value: f32) -> Self {
        value.to_bits().into()
    }
}

/// One launch of an HSA kernel.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dispatch {
    /// The kernel's name.
    pub kernel: String,
    /// In work-items. It need not be a multiple of the group size.
    pub grid_size: [u32; 3],
    /// In work-items.
    pub group_size: [u32; 3],
    /// What OpenCL's `get_work_dim` returns.
    pub dimensions: u32,
    /// What OpenCL adds to global ids.
    pub global_offset: [u64; 3],
    /// LDS after the kernel's own, as for HIP's `extern __shared__`.
    pub dynamic_lds_bytes: u32,
    /// The explicit arguments.
    pub arguments: Vec<Argument>,
}

impl Dispatch {
    /// A launch with no offset, no dynamic LDS and as few dimensions as the grid needs.
    pub fn new(
        kernel: &str,
        grid_size: [u32; 3],
        group_size: [u32; 3],
        arguments: Vec<Argument>,
    ) -> Dispatch {
        Dispatch {
            kernel: kernel.to_owned(),
            grid_size,
            group_size,
            dimensions: grid_size.iter().rposition(|&extent| extent > 1).unwrap_or(0) as u32 + 1,
            global_offset: [0; 3],
            dynamic_lds_bytes: 0,
            arguments,
        }
    }

    /// The work-items of so many workgroups.
    pub fn grid_of(groups: [u32; 3], group_size: [u32; 3]) -> Result<[u32; 3], Error> {
        match [0, 1, 2].map(|axis| groups[axis].checked_mul(group_size[axis])) {
            [Some(x), Some(y), Some(z)] => Ok([x, y, z]),
            _ => Err(Error::Launch("a grid is limited to 2^32 - 1 work-items each way".into())),
        }
    }
}

impl Device {
    /// Runs a kernel of `program` to its end.
    pub fn dispatch(&mut self, program: &Program, dispatch: &Dispatch) -> Result<Statistics, Error> {
        let names = || program.kernels.iter().map(|kernel| kernel.metadata.name.clone()).collect();
        let kernel = program.kernels.iter().find(|kernel| kernel.metadata.name == dispatch.kernel);
        let kernel =
            kernel.ok_or_else(|| Error::NoSuchEntry { name: dispatch.kernel.clone(), available: names() })?;
        let grid = Grid::new(dispatch.grid_size, dispatch.group_size)?;
        check_launch(program, kernel, &grid)?;
        self.with_temporaries(|device| {
            let groups =
                grid.groups().iter().fold(1u64, |groups, &count| groups.saturating_mul(count.into()));
            let waves = grid.group_items().div_ceil(kernel.descriptor.mode.wave_size.lanes());
            let resident = groups.saturating_mul(waves.into()).min(MAX_WAVES as u64);
            device.host.start(&mut device.memory, &kernel.metadata, groups, resident);
            let outcome = launch(device, program, kernel, dispatch, &grid);
            let printed = device.host.finish(&device.memory, &program.printf_formats, &mut device.console);
            outcome.and_then(|statistics| printed.map(|()| statistics))
        })
    }
}

fn launch(
    device: &mut Device,
    program: &Program,
    kernel: &LoadedKernel,
    dispatch: &Dispatch,
    grid: &Grid,
) -> Result<Statistics, Error> {
    let queue = allocate_queue(&mut device.memory);
    let (arguments, lds_bytes) = lay_out_arguments(kernel, dispatch, queue, &device.host)?;
    let preloaded = preloaded(kernel.descriptor.inputs, &arguments, &device.options);
    let arguments = device.memory.allocate_protected(arguments, usize::MAX);
    let setup = setup(program.target(), kernel, lds_bytes, queue, &device.options);
    let packet = device.memory.allocate_words(&packet(program, kernel, dispatch, &setup, arguments));
    let waves = (grid.group_items() as usize).div_ceil(setup.lanes());
    let mut runner = Runner::new(&mut device.memory, program, setup, waves)?;
    let user_sgprs = user_sgprs(kernel, &runner, packet, queue, arguments, preloaded)?;
    let inputs = kernel.descriptor.inputs;
    grid.run(
        device,
        &mut runner,
        &Inputs { user_sgprs: &user_sgprs, system: inputs.system, scratch: inputs.scratch },
    )
}

fn check_launch(program: &Program, kernel: &LoadedKernel, grid: &Grid) -> Result<(), Error> {
    let (metadata, inputs) = (&kernel.metadata, kernel.descriptor.inputs);
    let system_sgprs =
        inputs.system.workgroup_id.iter().chain([&inputs.system.workgroup_info]).filter(|&&on| on);
    let input_sgprs = inputs.user_sgpr_count + system_sgprs.count() as u32;
    let needs_16_inputs = program.target().has_feature(Feature::UserSgprInit16Bug)
        && kernel.descriptor.mode.wave_size == WaveSize::Wave32;
    let reason = if grid.group_items() > metadata.max_flat_workgroup_size {
        format!("the kernel allows workgroups of at most {} work-items", metadata.max_flat_workgroup_size)
    } else if let Some([x, y, z]) = metadata.reqd_workgroup_size.filter(|&size| size != grid.group_size) {
        format!("the kernel needs workgroups of {x},{y},{z} work-items")
    } else if metadata.kernarg_segment_size > MAX_ARGUMENT_BYTES {
        format!("the kernel has more than {MAX_ARGUMENT_BYTES} bytes of arguments")
    } else if kernel.descriptor.splits_workgroups {
        "workgroups that are split over compute units (`tgsplit`) are not modelled".into()
    } else if needs_16_inputs && input_sgprs < 16 {
        "user-sgpr-init16-bug: in wave32 this processor needs at least 16 user and system SGPRs".into()
    } else {
        return Ok(());
    };
    Err(Error::Launch(reason))
}

fn setup(target: Target, kernel: &LoadedKernel, lds_bytes: u32, queue: u64, options: &Options) -> Setup {
    let descriptor = &kernel.descriptor;
    let stack = if descriptor.uses_dynamic_stack { options.stack_bytes } else { 0 };
    let vgprs = descriptor.vgprs.min(descriptor.first_agpr.unwrap_or(256));
    // Separate files give a wave as many registers of each.
    let agprs = descriptor.vgprs - descriptor.first_agpr.map_or(0, |_| vgprs);
    let is_preloaded = descriptor.inputs.preloaded_dwords != 0 && options.preloads_arguments;
    Setup {
        entry: kernel.entry + if is_preloaded { KernelInputs::PRELOAD_SKIP.into() } else { 0 },
        epilog: None,
        wave_size: descriptor.mode.wave_size,
        mode: Mode::new(descriptor.mode.float.bits(), descriptor.mode.dx10_clamp, descriptor.mode.ieee),
        wgp: descriptor.mode.wgp,
        queue: Some(queue),
        follows_parameters: false,
        follows_vertices: false,
        unformatted_targets: [None; 2],
        sgprs: descriptor.sgprs,
        vgprs,
        agprs: agprs.min(target.addressable_agprs()),
        shared_vgprs: 0,
        lds_bytes,
        scratch: ScratchPlace::Anywhere,
        has_dynamic_stack: descriptor.uses_dynamic_stack,
        scratch_bytes: if descriptor.inputs.scratch {
            descriptor.scratch_bytes.saturating_add(stack)
        } else {
            0
        },
    }
}

/// The part of `amd_queue_t` that code reads: the apertures.
fn allocate_queue(memory: &mut Memory) -> u64 {
    let mut queue = [0; 64];
    queue[16..18].copy_from_slice(&[SHARED_APERTURE, PRIVATE_APERTURE]);
    memory.allocate_words(&queue)
}

/// An `hsa_kernel_dispatch_packet_t`.
fn packet(
    program: &Program,
    kernel: &LoadedKernel,
    dispatch: &Dispatch,
    setup: &Setup,
    arguments: u64,
) -> Vec<u32> {
    const KERNEL_DISPATCH: u32 = 2;
    let [x, y, z] = dispatch.group_size;
    let mut packet = vec![KERNEL_DISPATCH | dispatch.dimensions << 16, x | y << 16, z];
    packet.extend(dispatch.grid_size);
    packet.extend([setup.scratch_bytes, setup.lds_bytes]);
    packet.extend([program.base + kernel.descriptor_address, arguments, 0, 0].into_iter().flat_map(split));
    packet
}

/// The argument segment, and how much LDS the launch needs.
fn lay_out_arguments(
    kernel: &LoadedKernel,
    dispatch: &Dispatch,
    queue: u64,
    host: &Host,
) -> Result<(Vec<u8>, u32), Error> {
    let (hidden, explicit): (Vec<&KernelArg>, _) =
        kernel.metadata.args.iter().partition(|arg| arg.value_kind.is_hidden());
    if explicit.len() != dispatch.arguments.len() {
        let (wanted, given) = (explicit.len(), dispatch.arguments.len());
        return Err(Error::Launch(format!("the kernel takes {wanted} arguments, not {given}")));
    }
    // A runtime fills only what is listed, so the rest is not zero.
    let mut segment = vec![0x6b; (kernel.metadata.kernarg_segment_size as usize).next_multiple_of(16)];
    let mut lds_bytes = kernel.descriptor.lds_bytes.saturating_add(dispatch.dynamic_lds_bytes);
    for (number, (slot, argument)) in (1..).zip(explicit.into_iter().zip(&dispatch.arguments)) {
        let bytes = match argument {
            Argument::Value(bytes) => bytes.clone(),
            Argument::Buffer(address) => address.to_le_bytes().into(),
            Argument::Local(size) => {
                let align = slot.pointee_align.unwrap_or(16);
                let address = lds_bytes.checked_next_multiple_of(align).unwrap_or(u32::MAX);
                lds_bytes = address.saturating_add(*size);
                address.to_le_bytes().into()
            }
        };
        if bytes.len() != slot.size as usize {
            let (wanted, given) = (slot.size, bytes.len());
            return Err(Error::Launch(format!("argument {number} takes {wanted} bytes, not {given}")));
        }
        segment[slot.offset as usize..][..bytes.len()].copy_from_slice(&bytes);
    }
    for slot in hidden {
        let value = host.address_of(slot.value_kind).unwrap_or_else(|| {
            hidden_value(slot.value_kind, dispatch, lds_bytes - kernel.descriptor.lds_bytes, queue)
        });
        let bytes = segment[slot.offset as usize..][..slot.size as usize].iter_mut();
        bytes.zip(value.to_le_bytes()).for_each(|(to, from)| *to = from);
    }
    Ok((segment, lds_bytes))
}

fn hidden_value(kind: ValueKind, dispatch: &Dispatch, dynamic_lds_bytes: u32, queue: u64) -> u64 {
    use ValueKind::*;
    let axis = |first: ValueKind| kind as usize - first as usize;
    let sizes = |first| (dispatch.grid_size[axis(first)], dispatch.group_size[axis(first)]);
    match kind {
        HiddenBlockCountX | HiddenBlockCountY | HiddenBlockCountZ => {
            let (grid, group) = sizes(HiddenBlockCountX);
            (grid / group).into()
        }
        HiddenRemainderX | HiddenRemainderY | HiddenRemainderZ => {
            let (grid, group) = sizes(HiddenRemainderX);
            (grid % group).into()
        }
        HiddenGroupSizeX | HiddenGroupSizeY | HiddenGroupSizeZ => sizes(HiddenGroupSizeX).1.into(),
        HiddenGlobalOffsetX | HiddenGlobalOffsetY | HiddenGlobalOffsetZ => {
            dispatch.global_offset[axis(HiddenGlobalOffsetX)]
        }
        HiddenGridDims => dispatch.dimensions.into(),
        HiddenDynamicLdsSize => dynamic_lds_bytes.into(),
        HiddenPrivateBase => PRIVATE_APERTURE.into(),
        HiddenSharedBase => SHARED_APERTURE.into(),
        HiddenQueuePtr => queue,
        _ => 0,
    }
}

/// The SGPRs that firmware fills from the argument segment.
fn preloaded(inputs: KernelInputs, segment: &[u8], options: &Options) -> Vec<Word> {
    let dwords = if options.preloads_arguments { segment.as_chunks().0 } else { &[] };
    let word = |index: u32| {
        dwords.get(index as usize).map_or(Word::UNDEFINED, |it| Word::new(u32::from_le_bytes(*it)))
    };
    (inputs.first_preloaded_dword..).take(inputs.preloaded_dwords as usize).map(word).collect()
}

fn user_sgprs(
    kernel: &LoadedKernel,
    runner: &Runner,
    packet: u64,
    queue: u64,
    arguments: u64,
    preloaded: Vec<Word>,
) -> Result<Vec<Word>, Error> {
    let (inputs, target, scratch) = (kernel.descriptor.inputs, runner.target(), runner.scratch().base);
    let mut sgprs = Vec::new();
    for input in inputs.user_sgprs {
        match input {
            UserSgprs::PRIVATE_SEGMENT_BUFFER => {
                sgprs.extend(
                    Buffer::scratch(scratch, runner.setup.lanes() as u32).encode(target.generation()),
                );
            }
            UserSgprs::DISPATCH_PTR => sgprs.extend(split(packet)),
            UserSgprs::QUEUE_PTR => sgprs.extend(split(queue)),
            UserSgprs::KERNARG_SEGMENT_PTR => sgprs.extend(split(arguments)),
            UserSgprs::DISPATCH_ID => sgprs.extend(split(0)),
            UserSgprs::FLAT_SCRATCH_INIT
                if target.properties().flat_scratch_setup == FlatScratchSetup::SizeAndOffset =>
            {
                sgprs.extend([(scratch - WINDOW) as u32, runner.setup.scratch_bytes]);
            }
            UserSgprs::FLAT_SCRATCH_INIT => sgprs.extend(split(scratch)),
            _ => sgprs.push(runner.setup.scratch_bytes.next_multiple_of(4)),
        }
    }
    let mut words: Vec<Word> = sgprs.into_iter().map(Word::new).chain(preloaded).collect();
    if words.len() > inputs.user_sgpr_count as usize {
        return Err(Error::Launch("the descriptor enables more user SGPRs than it counts".into()));
    }
    words.resize(inputs.user_sgpr_count as usize, Word::UNDEFINED);
    Ok(words)
}
