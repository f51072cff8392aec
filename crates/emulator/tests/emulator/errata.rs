//! Each erratum that the emulator can see stops a program on exactly the processors that have it, and the mended
//! program runs everywhere.

use wavesmith_elf::pal::{self, GraphicsRegisters, HardwareStage, Pipeline, Stage, UserData};
use wavesmith_elf::{Container, Function, Kernel, KernelInputs, UserSgprs};
use wavesmith_emulator::draw::{Draw, Topology};
use wavesmith_emulator::resource::{self, Buffer, Dimension, Number, Swizzle};
use wavesmith_emulator::{
    Device, Dispatch, Error, Fault, Options, Sgpr, UndefinedValues, WaveLaunch, check_hazards,
};
use wavesmith_isa::Opcode::*;
use wavesmith_isa::{
    CachePolicy, Counter, Depctr, Dependency, Dim, Dpp, DppControl, Encoding, ExportTarget, Extension,
    Feature, Hwreg, Inst, ModifierFlags as Flags, Modifiers, Nsa, Operand, Processor, Reg, Target, WaveSize,
    encode, encode_dual, message,
};

use crate::assemble::*;

/// `attempt` runs the broken program or the mended one. It gives `None` where the target lacks an instruction or a mode.
#[track_caller]
fn check(erratum: Feature, attempt: impl Fn(Target, bool) -> Option<Result<(), Fault>>) {
    for &processor in Processor::ALL {
        let targets =
            processor.wave_sizes().iter().map(|&size| Target::new(processor).with_wave_size(size).unwrap());
        let mut has_faulted = false;
        for target in targets {
            let meets = |is_mended| matches!(attempt(target, is_mended), Some(Err(Fault::Erratum(met, _))) if met == erratum);
            has_faulted |= meets(false);
            assert!(!meets(true), "{erratum:?} on {target}, mended");
            if target.has_feature(erratum) {
                assert!(
                    attempt(target, true).is_none_or(|result| result.is_ok()),
                    "{erratum:?} on {target}: {:?}",
                    attempt(target, true)
                );
            }
        }
        let default = Target::new(processor);
        assert_eq!(
            has_faulted,
            default.has_feature(erratum),
            "{erratum:?} on {default}: {:?}",
            attempt(default, false)
        );
    }
}

fn words(target: Target, insts: &[Inst]) -> Option<Vec<u32>> {
    let mut words = Vec::new();
    insts.iter().try_for_each(|inst| encode(target, inst, &mut words)).ok().map(|()| words)
}

/// The last of `insts` runs into `erratum` unless `remedy` comes before it.
#[track_caller]
fn sequence<const N: usize>(
    erratum: Feature,
    insts: impl Fn(Target) -> [Inst; N],
    remedy: impl Fn(Target) -> Inst,
) {
    check(erratum, |target, is_mended| {
        let mut insts = insts(target).to_vec();
        if is_mended {
            insts.insert(N - 1, remedy(target));
        }
        Some(check_hazards(target, &words(target, &insts)?))
    });
}

#[track_caller]
fn alternatives(erratum: Feature, broken: &[Inst], mended: &[Inst]) {
    check(erratum, |target, is_mended| {
        Some(check_hazards(target, &words(target, if is_mended { mended } else { broken })?))
    });
}

fn nop(states: u16) -> impl Fn(Target) -> Inst {
    move |_| Inst::with_imm(SNop, states - 1)
}

fn drain(dependency: Dependency) -> impl Fn(Target) -> Inst {
    move |target| Inst::with_imm(SWaitcntDepctr, Depctr::none(target).drain(dependency).0)
}

fn lanes(target: Target, first: u8) -> Operand {
    Operand::sgprs(first, target.wave_size().mask_dwords())
}

fn move_lanes(target: Target, to: Operand, from: Operand) -> Inst {
    op(target.by_wave_size(SMovB32, SMovB64), to, [from])
}

fn buffer_load(to: u8, address: u8) -> Inst {
    op(BufferLoadB32, v(to), [Operand::sgprs(0, 4), v(address), s(4)])
        .with_modifiers(Modifiers { flags: Flags::OFFEN, ..Modifiers::default() })
}

fn image(opcode: wavesmith_isa::Opcode, result: Operand, dim: Dim, addresses: Operand, more: &[u8]) -> Inst {
    let sampler = if opcode.image().unwrap().has_sampler() { Operand::sgprs(8, 4) } else { Operand::Off };
    let mut inst = op(opcode, result, [Operand::sgprs(0, 8), sampler, Operand::Off, addresses]);
    (inst.nsa, inst.modifiers.dim, inst.modifiers.dmask) = (Nsa::new(more).unwrap(), dim, 1);
    inst
}

fn short_nsa() -> Inst {
    image(ImageLoad, v(9), Dim::D2, v(0), &[5])
}

fn long_nsa() -> Inst {
    image(ImageSampleD, v(9), Dim::D2, v(0), &[2, 4, 6, 8, 10])
}

fn dpp(inst: Inst) -> Inst {
    let extension = Extension::Dpp(Dpp::new(DppControl::RowMirror));
    inst.with_modifiers(Modifiers { extension, ..Modifiers::default() }).with_encoding(Encoding::Short)
}

fn cmpx() -> Inst {
    effect(VCmpxEqU32, [v(0), v(1)]).with_encoding(Encoding::Short)
}

#[test]
fn sequences_on_gcn() {
    let first_lane = op(VReadfirstlaneB32, s(4), [v(0)]).with_encoding(Encoding::Short);
    let set_vskip = effect(SSetregB32, [s(0)])
        .with_modifiers(Modifiers::imm(Hwreg { id: Hwreg::MODE, offset: 28, size: 1 }.bits()));
    let load = |to, base| op(SLoadB32, s(to), [Operand::sgprs(base, 2)]);
    let vcc = Reg::VCC_LO.range(2).into();
    let select_lane = op(VReadlaneB32, s(5), [v(0), s(4)]);
    let reader =
        |it: Target| if it.has_feature(Feature::FewWaitStates) { select_lane } else { buffer_load(1, 2) };
    sequence(Feature::WaitStateHazard, |target| [first_lane, reader(target)], nop(5));
    sequence(Feature::WaitStateHazard, |_| [set_vskip, mov(v(0), v(1))], nop(2));
    sequence(
        Feature::ReadM0Hazard,
        |_| [op(SMovB32, Operand::M0, [s(0)]), op(SMovrelsB32, s(1), [s(2)])],
        nop(1),
    );
    sequence(Feature::XnackReplayHazard, |_| [load(4, 0), load(1, 2)], nop(1));
    sequence(
        Feature::PartialVccHazard,
        |_| [op(SMovB32, Reg::VCC_HI.into(), [s(0)]), Inst::with_imm(SCbranchVccz, 0)],
        |_| op(SMovB64, vcc, [vcc]),
    );
}

#[test]
fn sequences_on_gcn_1_and_2() {
    let first_lane = op(VReadfirstlaneB32, s(0), [v(0)]).with_encoding(Encoding::Short);
    let (load, vcc) = (op(SLoadB32, s(8), [Operand::sgprs(0, 2)]), Reg::VCC_LO.range(2).into());
    let from_buffer = op(SBufferLoadB32, s(8), [Operand::sgprs(0, 4)]);
    let (copy, branch) = (op(SMovB64, vcc, [vcc]), Inst::with_imm(SCbranchVccz, 0));
    let drain = wait(target("gfx700"), Counter::Lds, 0);
    sequence(Feature::ScalarLoadOperandHazard, |_| [first_lane, load], nop(4));
    sequence(Feature::ScalarLoadOperandHazard, |_| [op(SMovB32, s(3), [int(0)]), from_buffer], nop(4));
    sequence(Feature::InterpolatedLaneHazard, |_| [op(VInterpMovF32, v(0), []), first_lane], nop(1));
    alternatives(Feature::ScalarLoadVcczHazard, &[load, copy, drain, branch], &[load, drain, copy, branch]);
}

#[test]
fn a_store_holds_its_data_until_the_export_counter_falls() {
    let store = effect(BufferStoreB32, [Operand::sgprs(0, 4), Operand::Off, int(0), v(0)]);
    for target in ["gfx600", "gfx700"].map(target) {
        let overwrite = |pause| execute(target, &[store, pause, mov(v(0), int(0))], |_| vec![0; 4]).unwrap();
        let is_missed =
            matches!(overwrite(Inst::with_imm(SNop, 7)), Err(Fault::MissingWait { counter: "expcnt", .. }));
        assert_eq!(is_missed, target.has_feature(Feature::StoreDataHazard));
        assert_eq!(overwrite(wait(target, Counter::Export, 0)), Ok(()));
    }
}

#[test]
fn a_buffer_access_is_aligned_on_gfx6() {
    let flags = Flags::ADDR64;
    let load = op(BufferLoadB32, v(4), [Operand::sgprs(0, 4), Operand::vgprs(2, 2), int(0)]);
    for (target, offset) in ["gfx600", "gfx700"].map(target).into_iter().flat_map(|it| [(it, 2), (it, 4)]) {
        let body = [
            mov(v(2), s(4)),
            mov(v(3), s(5)),
            load.with_modifiers(Modifiers { flags, offset, ..Modifiers::default() }),
        ];
        let result = execute(target, &body, |device| {
            let address = device.memory.allocate(&[0; 8]);
            vec![0, 0, 0, 0, address as u32, (address >> 32) as u32]
        });
        let is_allowed = offset == 4 || target.has_feature(Feature::UnalignedBuffers);
        let expected =
            if is_allowed { Ok(()) } else { Err(Fault::Illegal("a buffer access is not aligned")) };
        assert_eq!(result, Some(expected), "{target}");
    }
}

#[test]
fn an_offset_mends_no_negative_lds_address() {
    check(Feature::LdsOffsetBug, |target, is_mended| {
        let address = mov(v(1), int(if is_mended { 4 } else { -4 }));
        let load = op(DsLoadB32, v(2), [v(1)]).with_modifiers(Modifiers::offset(8));
        execute(target, &[op(SMovB32, Operand::M0, [int(-1)]), address, load], |_| Vec::new())
    });
}

#[test]
fn sequences_on_rdna1_and_2() {
    let save_exec = |target: Target| {
        op(target.by_wave_size(SAndSaveexecB32, SAndSaveexecB64), lanes(target, 8), [lanes(target, 10)])
    };
    let first_lane = op(VReadfirstlaneB32, s(1), [v(0)]).with_encoding(Encoding::Short);
    let atomic = effect(GlobalAtomicMinF32, [v(0), Operand::sgprs(0, 2), v(1)]);
    let write_lane = op(VWritelaneB32, v(5), [s(0), int(3), v(5)]);
    let vm_vsrc = || drain(Dependency::VmVsrc);
    sequence(
        Feature::VmemToScalarWriteHazard,
        |_| [buffer_load(1, 2), op(SMovB32, s(4), [int(0)])],
        vm_vsrc(),
    );
    sequence(Feature::VmemToSaveexecHazard, |target| [buffer_load(1, 2), save_exec(target)], vm_vsrc());
    sequence(
        Feature::SmemToVectorWriteHazard,
        |_| [op(SLoadB32, s(4), [Operand::sgprs(0, 2)]), first_lane],
        |_| op(SMovB32, s(9), [int(0)]),
    );
    sequence(
        Feature::VcmpxExecWarHazard,
        |target| [move_lanes(target, lanes(target, 0), target.exec()), cmpx()],
        drain(Dependency::SaSdst),
    );
    sequence(
        Feature::VcmpxPermlaneHazard,
        |_| [cmpx(), op(VPermlane16B32, v(2), [v(3), s(0), s(1), v(2)])],
        |_| mov(v(3), v(3)),
    );
    sequence(
        Feature::LdsBranchVmemWarHazard,
        |_| [op(DsLoadB32, v(0), [v(1)]), Inst::with_imm(SCbranchScc0, 0), buffer_load(1, 2)],
        |target| wait(target, Counter::Store, 0),
    );
    sequence(Feature::FloatAtomicDenormHazard, |_| [atomic, Inst::with_imm(SDenormMode, 0)], nop(3));
    sequence(Feature::NsaAfterWritelaneHazard, |_| [write_lane, short_nsa()], nop(1));
    sequence(
        Feature::NsaClauseBug,
        |_| [Inst::with_imm(SClause, 1), buffer_load(1, 2), short_nsa()],
        |_| buffer_load(3, 2),
    );
    sequence(
        Feature::NggLaunchHazard,
        |_| [Inst::with_imm(SSendmsg, message::GS_ALLOC_REQ)],
        |_| effect(SBarrier, []),
    );
}

/// RDNA 1 has the first erratum too, but the instruction is too long for it in any case.
#[test]
fn long_address_lists() {
    for target in Processor::ALL.iter().map(|&processor| Target::new(processor)) {
        let Some(long) =
            words(target, &[long_nsa()]).filter(|_| target.has_feature(Feature::NsaAfterExecWriteHazard))
        else {
            continue;
        };
        let after = |first| check_hazards(target, &[words(target, &[first]).unwrap(), long.clone()].concat());
        assert!(matches!(
            after(move_lanes(target, target.exec(), s(12))),
            Err(Fault::Erratum(Feature::NsaAfterExecWriteHazard, _))
        ));
        assert_eq!(after(move_lanes(target, s(13), s(12))), Ok(()));
    }
    let long = words(target("gfx1030"), &[long_nsa()]).unwrap();
    assert!(matches!(check_hazards(target("gfx1010"), &long), Err(Fault::Erratum(Feature::NsaSizeBug, _))));
}

#[test]
fn sequences_on_rdna3_and_4() {
    let select = |target| op(VCndmaskB32, v(0), [v(1), v(2), lanes(target, 4)]);
    let rewrite = |target| move_lanes(target, lanes(target, 4), int(0));
    let parameter = op(LdsParamLoad, v(0), []).with_modifiers(Modifiers { wait: 15, ..Modifiers::default() });
    let (va_vdst, sa_sdst) = (|| drain(Dependency::VaVdst), || drain(Dependency::SaSdst));
    sequence(Feature::TransUseHazard, |_| [op(VRcpF32, v(0), [v(1)]), mov(v(2), v(0))], va_vdst());
    sequence(
        Feature::PartialForwardingHazard,
        |target| {
            [
                mov(v(0), v(9)),
                move_lanes(target, target.exec(), int(-1)),
                mov(v(1), v(9)),
                op(VAddF32, v(2), [v(0), v(1)]),
            ]
        },
        va_vdst(),
    );
    sequence(
        Feature::MaskWriteHazard,
        |target| [select(target), rewrite(target), op(SMovB32, s(0), [s(4)])],
        sa_sdst(),
    );
    sequence(
        Feature::ReadSgprHazard,
        |target| [mov(v(0), s(4)), rewrite(target), mov(v(0), s(4))],
        sa_sdst(),
    );
    sequence(Feature::LdsDirectValuHazard, |_| [mov(v(1), v(0)), parameter], va_vdst());
    sequence(Feature::LdsDirectVmemHazard, |_| [buffer_load(1, 0), parameter], drain(Dependency::VmVsrc));
    let priority = |level| Inst::with_imm(SSetprio, level);
    alternatives(Feature::ExportPriorityBug, &[observe(v(0)), priority(0)], &exporting(&[observe(v(0))]));
    sequence(
        Feature::ExportPriorityBug,
        |_| [priority(2), observe(v(0)), Inst::with_imm(SEndpgm, 0)],
        |_| priority(0),
    );
}

#[test]
fn single_instructions() {
    let scratch = |vector, scalar, offset| {
        [op(ScratchLoadB32, v(0), [vector, scalar]).with_modifiers(Modifiers::offset(offset))]
    };
    alternatives(
        Feature::NegativeScratchOffsetBug,
        &scratch(Operand::Off, s(0), -4),
        &scratch(v(1), Operand::Off, -4),
    );
    alternatives(
        Feature::NegativeUnalignedScratchOffsetBug,
        &scratch(v(1), Operand::Off, -3),
        &scratch(v(1), Operand::Off, -4),
    );
    alternatives(Feature::Offset3fBug, &[Inst::with_imm(SBranch, 0x3f)], &[Inst::with_imm(SBranch, 0x40)]);
    alternatives(Feature::PrefetchBug, &[Inst::with_imm(SSetInstPrefetchDistance, 1)], &[]);
    alternatives(Feature::LongClauseBug, &[Inst::with_imm(SClause, 32)], &[Inst::with_imm(SClause, 31)]);
    alternatives(
        Feature::ReversedDppBug,
        &[dpp(op(VLshlrevB32, v(0), [v(1), v(2)]))],
        &[dpp(op(VAndB32, v(0), [v(1), v(2)]))],
    );

    let dlc =
        Modifiers { cache: CachePolicy { dlc: true, ..CachePolicy::default() }, ..Modifiers::default() };
    let (address, base) = (v(0), Operand::sgprs(0, 2));
    alternatives(
        Feature::StoreDlcBug,
        &[effect(GlobalStoreB32, [address, base, v(1)]).with_modifiers(dlc)],
        &[op(GlobalLoadB32, v(1), [address, base]).with_modifiers(dlc)],
    );
    let dot = |op_sel| {
        [op(VDot2F32F16, v(0), [v(1), v(2), v(3)])
            .with_modifiers(Modifiers { op_sel, ..Modifiers::for_opcode(VDot2F32F16) })]
    };
    alternatives(Feature::DotOpSelBug, &dot(1), &dot(0));
    let mad =
        |result| [Inst::new(VMadU64U32, &[Operand::vgprs(result, 2), Operand::Null], &[v(0), v(1), int(0)])];
    alternatives(Feature::MadIntraForwardingBug, &mad(0), &mad(2));

    check(Feature::DualIssueInterlockHazard, |target, is_mended| {
        let mut words = Vec::new();
        encode_dual(target, &mov(v(0), v(4)), &mov(v(1), v(if is_mended { 5 } else { 6 })), &mut words)
            .ok()?;
        Some(check_hazards(target, &words))
    });
    // The encoder refuses the offset where it does not work.
    let flat = op(FlatLoadB32, v(0), [Operand::vgprs(2, 2)]).with_modifiers(Modifiers::offset(4));
    let flat = words(target("gfx1030"), &[flat]).unwrap();
    assert!(matches!(
        check_hazards(target("gfx1010"), &flat),
        Err(Fault::Erratum(Feature::FlatOffsetBug, _))
    ));
    assert_eq!(check_hazards(target("gfx1030"), &flat), Ok(()));
}

fn device() -> Device {
    Device::new(Options {
        undefined: UndefinedValues::Allow,
        tolerate: &[],
        step_limit: 1000,
        ..Options::default()
    })
}

fn outcome<T>(result: Result<T, Error>) -> Result<(), Fault> {
    result
        .map(drop)
        .map_err(|error| error.fault().cloned().unwrap_or(Fault::Illegal("the launch fails in another way")))
}

/// Runs one wave, with the SGPRs that `inputs` gives.
fn execute(
    target: Target,
    body: &[Inst],
    inputs: impl FnOnce(&mut Device) -> Vec<u32>,
) -> Option<Result<(), Fault>> {
    words(target, body)?;
    let mut device = device();
    let sgprs = inputs(&mut device).into_iter().map(Sgpr::Value).collect();
    let mut main = function(target, "main", body);
    main.resources.scratch_bytes = 64;
    Some(outcome(run_on(&mut device, target, &WaveLaunch { sgprs, ..launch(target) }, main)))
}

/// The descriptors of a small image and of a sampler.
fn texture(device: &mut Device, target: Target, dimension: Dimension, swizzles: bool) -> Vec<u32> {
    let address = device.memory.allocate(&[0; 1024]);
    let format = resource::Format::uniform(4, 8, Number::Unorm);
    let samples = if dimension == Dimension::D2 { 1 } else { 4 };
    let mut words =
        resource::Image { address, samples, ..resource::Image::new(dimension, format, [1, 1, 1]) }
            .encode(target.generation())
            .to_vec();
    words[3] ^= u32::from(swizzles);
    words.extend(resource::Sampler::new(resource::Filter::Nearest).encode(target.generation()));
    words
}

#[test]
fn accesses() {
    check(Feature::BarrierDrainHazard, |target, is_mended| {
        let load = [op(SMovB32, Operand::M0, [int(-1)]), mov(v(1), int(0)), op(DsLoadB32, v(2), [v(1)])];
        let pause = wait(target, Counter::Lds, u8::from(!is_mended));
        execute(target, &[&load[..], &[pause, effect(SBarrier, [])]].concat(), |_| Vec::new())
    });
    check(Feature::LdsMisalignedBug, |target, is_mended| {
        let address = mov(v(1), int(if is_mended { 8 } else { 4 }));
        dispatch(target, UserSgprs::QUEUE_PTR, 16, &[address, op(DsLoadB64, Operand::vgprs(2, 2), [v(1)])])
    });
    check(Feature::ScratchSwizzleBug, |target, is_mended| {
        let body = [mov(v(1), int(if is_mended { 4 } else { 2 })), op(ScratchLoadU8, v(2), [v(1), s(0)])];
        execute(target, &body, |_| vec![2])
    });
    check(Feature::ExportMaskBug, |target, is_mended| {
        let sources = [if is_mended { v(0) } else { Operand::Off }, v(0), Operand::Off, Operand::Off];
        execute(target, &exporting(&[export(ExportTarget::MrtZ, sources, Flags::empty())]), |_| Vec::new())
    });
    check(Feature::ScalarBoundsBug, |target, is_mended| {
        execute(target, &[op(SBufferLoadB32, s(8), [Operand::sgprs(0, 4), s(4)])], |device| {
            let buffer = Buffer::raw(device.memory.allocate(&[0; 16]), 16).encode(target.generation());
            [&buffer[..], &[if is_mended { 4108 } else { 4112 }]].concat()
        })
    });
    check(Feature::Gather4D16Bug, |target, is_mended| {
        let result = Operand::vgprs(VGPRS as u8 - if is_mended { 4 } else { 2 }, 2);
        let mut gather = image(ImageGather4Lz, result, Dim::D2, Operand::vgprs(0, 2), &[]);
        gather.modifiers.flags |= Flags::D16;
        execute(target, &[mov(v(1), int(0)), gather], |device| texture(device, target, Dimension::D2, false))
    });
    check(Feature::ShiftAmountBug, |target, is_mended| {
        let (amount, pair) = (v(VGPRS as u8 - if is_mended { 2 } else { 1 }), Operand::vgprs(0, 2));
        let body = [mov(v(1), int(0)), mov(amount, int(1)), op(VLshlrevB64, pair, [amount, pair])];
        execute(target, &body, |_| Vec::new())
    });
    check(Feature::StoreD16Bug, |target, is_mended| {
        let first = VGPRS as u8 - if is_mended { 4 } else { 2 };
        let mut store = image(ImageStore, Operand::Off, Dim::D2, Operand::vgprs(0, 2), &[]);
        (store.sources[2], store.modifiers.dmask) = (Operand::vgprs(first, 2), 0xf);
        store.modifiers.flags |= Flags::D16;
        let body = [1, first, first + 1].map(|number| mov(v(number), int(0)));
        execute(target, &[&body[..], &[store]].concat(), |device| {
            texture(device, target, Dimension::D2, false)
        })
    });
    alternatives(Feature::LdsBanksBug, &[op(VInterpP1F32, v(0), [v(0)])], &[op(VInterpP1F32, v(1), [v(0)])]);
    check(Feature::SgprInitBug, |target, is_mended| {
        let mut main = function(target, "main", &[]);
        main.resources.sgprs = if is_mended { 94 } else { 96 };
        let result = run_on(&mut Device::new(Options::default()), target, &launch(target), main);
        Some(result.map(drop).map_err(|error| error.fault().expect("a trap").clone()))
    });
    check(Feature::ImageLoadDccBug, |target, is_mended| {
        let load = image(ImageLoad, v(4), Dim::D2, Operand::vgprs(0, 2), &[]);
        execute(target, &[mov(v(1), int(0)), load], |device| {
            let plain = resource::Image::new(
                Dimension::D2,
                resource::Format::uniform(4, 8, Number::Unorm),
                [1, 1, 1],
            );
            let mut words = texture(device, target, Dimension::D2, false);
            words[6] =
                resource::Image { write_compression: !is_mended, ..plain }.encode(target.generation())[6];
            words
        })
    });
    check(Feature::MsaaLoadSwizzleBug, |target, is_mended| {
        let load = image(ImageMsaaLoad, Operand::vgprs(4, 4), Dim::D2Msaa, Operand::vgprs(0, 3), &[]);
        let body = [mov(v(1), int(0)), mov(v(2), int(0)), load];
        execute(target, &body, |device| texture(device, target, Dimension::D2Multisample, !is_mended))
    });
}

#[test]
fn samples_that_can_overtake_need_a_wait() {
    for target in
        ["gfx1100", "gfx1150", "gfx1151", "gfx1152", "gfx1153"].map(|name| name.parse::<Target>().unwrap())
    {
        let sample = image(ImageSampleLz, v(4), Dim::D2, Operand::vgprs(0, 2), &[]);
        let result = execute(target, &[mov(v(1), int(0)), sample, sample], |device| {
            texture(device, target, Dimension::D2, false)
        });
        let misses_wait = matches!(result.unwrap(), Err(Fault::MissingWait { .. }));
        assert_eq!(misses_wait, target.has_feature(Feature::PointSampleHazard), "{target}");
    }
}

/// `insts` at the priority that exports need, where they need one.
fn exporting(insts: &[Inst]) -> Vec<Inst> {
    let around = |&inst: &Inst| match inst.opcode {
        Exp => vec![Inst::with_imm(SSetprio, 2), inst, Inst::with_imm(SSetprio, 0)],
        _ => vec![inst],
    };
    insts.iter().flat_map(around).collect()
}

fn position(flags: Flags) -> Inst {
    export(ExportTarget::Position(0), [v(0); 4], flags)
}

#[test]
fn position_exports() {
    check(Feature::PositionSkipBug, |target, is_mended| {
        let flags = if is_mended { Flags::VALID_MASK } else { Flags::empty() };
        execute(target, &exporting(&[move_lanes(target, target.exec(), int(0)), position(flags)]), |_| {
            Vec::new()
        })
    });
    check(Feature::AttributeRingHazard, |target, is_mended| {
        let store = effect(BufferStoreB128, [Operand::sgprs(0, 4), v(0), s(4), Operand::vgprs(4, 4)])
            .with_modifiers(Modifiers { flags: Flags::IDXEN, ..Modifiers::default() });
        let body =
            exporting(&[store, wait(target, Counter::Store, u8::from(!is_mended)), position(Flags::DONE)]);
        target.has_feature(Feature::AttributeRing).then_some(())?;
        execute(target, &body, |device| {
            let raw = Buffer::raw(device.memory.allocate(&[0; 4096]), 4096);
            let ring = Buffer { stride: 16, swizzle: Some(Swizzle::ATTRIBUTE_RING), ..raw };
            [&ring.encode(target.generation())[..], &[0]].concat()
        })
    });
}

/// Runs a kernel whose first two SGPRs hold `pointer`. An abort that arrives is a success.
fn dispatch(
    target: Target,
    pointer: UserSgprs,
    user_sgpr_count: u32,
    body: &[Inst],
) -> Option<Result<(), Fault>> {
    words(target, body)?;
    let inputs = KernelInputs { user_sgprs: pointer, user_sgpr_count, ..KernelInputs::default() };
    let kernel = Some(Kernel { inputs, max_workgroup_size: 64, kernarg_align: 4, ..Kernel::default() });
    let mut device = device();
    let program = device
        .load(&object(target, Container::Hsa, vec![Function { kernel, ..function(target, "main", body) }]))
        .unwrap();
    let result = outcome(device.dispatch(&program, &Dispatch::new("main", [1; 3], [1; 3], Vec::new())));
    Some(if result == Err(Fault::Trapped) { Ok(()) } else { result })
}

#[test]
fn kernels() {
    let abort = Inst::with_imm(STrap, 2);
    for target in Processor::ALL.iter().map(|&processor| Target::new(processor)) {
        let is_refused = dispatch(target, UserSgprs::QUEUE_PTR, 15, &[]) != Some(Ok(()));
        assert_eq!(is_refused, target.has_feature(Feature::UserSgprInit16Bug), "{target}");
    }
    check(Feature::TrapQueueBug, |target, is_mended| {
        dispatch(target, if is_mended { UserSgprs::QUEUE_PTR } else { UserSgprs::DISPATCH_PTR }, 16, &[abort])
    });
    check(Feature::TrapNopBug, |target, is_mended| {
        let payload = Operand::Const(u64::from(is_mended) << 10);
        let body = [abort, op(SMovB32, Operand::M0, [payload]), Inst::with_imm(SSendmsg, message::INTERRUPT)];
        dispatch(target, UserSgprs::QUEUE_PTR, 16, &body)
    });
}

/// What a draw of one point is made of. As it stands it runs into no erratum.
struct Shaders {
    is_ngg: bool,
    wgp: bool,
    pixel_sgprs: usize,
    pixel_lds: u32,
    param_gen: bool,
    last_target: ExportTarget,
}

fn draw(target: Target, adjust: impl FnOnce(&mut Shaders)) -> Option<Result<(), Fault>> {
    let is_ngg = !target.has_feature(Feature::LegacyVertexStage);
    let mut shaders = Shaders {
        is_ngg,
        wgp: false,
        pixel_sgprs: 16,
        pixel_lds: 0,
        param_gen: false,
        last_target: ExportTarget::MrtZ,
    };
    adjust(&mut shaders);
    let primitive =
        export(ExportTarget::Primitive, [v(0), Operand::Off, Operand::Off, Operand::Off], Flags::DONE);
    let place = [
        mov(v(1), float(0.0)),
        mov(v(2), float(1.0)),
        export(ExportTarget::Position(0), [v(1), v(1), v(1), v(2)], Flags::DONE),
    ];
    let vertex = exporting(&[&[primitive][..usize::from(shaders.is_ngg)], &place].concat());
    let last = if target.has_export_modes() { Flags::DONE | Flags::VALID_MASK } else { Flags::DONE };
    let pixel = exporting(&[
        move_lanes(target, target.exec(), int(0)),
        export(shaders.last_target, [Operand::Off; 4], last),
    ]);
    words(target, &vertex)?;
    let stage = if shaders.is_ngg { Stage::Gs } else { Stage::Vs };
    let mut functions = vec![
        function(target, &stage.entry_symbol(), &vertex),
        function(target, &Stage::Ps.entry_symbol(), &pixel),
    ];
    (functions[0].mode.wgp, functions[1].resources.lds_bytes) = (shaders.wgp, shaders.pixel_lds);
    let inputs = Some(pal::PsInputs::from_bits(2));
    let registers = GraphicsRegisters {
        vgt_shader_stages_en: Some(pal::VgtShaderStagesEn {
            es_stage_en: if shaders.is_ngg { 2 } else { 0 },
            primgen_en: shaders.is_ngg,
            primgen_passthru_en: true,
            primgen_passthru_no_msg: true,
            ..Default::default()
        }),
        vgt_gs_onchip_cntl: Some(pal::VgtGsOnchipCntl {
            es_verts_per_subgroup: 32,
            gs_prims_per_subgroup: 1,
            gs_inst_prims_per_subgrp: 1,
        }),
        spi_shader_pos_format: Some([4, 0, 0, 0, 0]),
        spi_ps_input_ena: inputs,
        spi_ps_input_addr: inputs,
        spi_ps_in_control: Some(pal::SpiPsInControl { param_gen: shaders.param_gen, ..Default::default() }),
        spi_shader_z_format: Some(1),
        db_shader_control: Some(pal::DbShaderControl { kill_enable: true, ..Default::default() }),
        ..GraphicsRegisters::default()
    };
    let hardware_stages = vec![
        (stage, HardwareStage::new(&functions[0], target, &[])),
        (
            Stage::Ps,
            HardwareStage::new(&functions[1], target, &vec![UserData::Unmapped; shaders.pixel_sgprs]),
        ),
    ];
    let pipeline = Pipeline { hardware_stages, graphics_registers: Some(registers), ..Pipeline::default() };
    let mut device = device();
    let program = device.load(&object(target, Container::Pal(Box::new(pipeline)), functions)).unwrap();
    Some(outcome(device.draw(&program, &Draw::new(Topology::Points, 1, [1; 2]))))
}

#[test]
fn matrices() {
    let product = |target: Target, result, factor| {
        let shape = op(VWmmaF3216x16x16F16, Operand::Off, [Operand::Off; 3]);
        let factor = Operand::vgprs(factor, target.source_dwords(&shape, 0));
        let sum = Operand::vgprs(result, target.source_dwords(&shape, 2));
        op(shape.opcode, sum, [factor, factor, sum])
    };
    let chain = |target| [product(target, 8, 0), product(target, 16, 8)];
    sequence(Feature::MatrixOperandHazard, chain, |_| Inst::new(VNop, &[], &[]));
}

#[test]
fn accelerators() {
    let (sum, pair) = (Operand::agprs(0, 4), Operand::vgprs(8, 2));
    let (halves, doubles) = (op(VMfmaF3216x16x16F16, sum, [pair, pair, sum]), Operand::agprs(4, 2));
    let (fill, fetch) = (
        op(VAccvgprWriteB32, Operand::agprs(0, 1), [int(0)]),
        op(VAccvgprReadB32, v(0), [Operand::agprs(0, 1)]),
    );
    let (write, read) = (mov(v(0), int(0)), mov(v(1), v(0)));
    sequence(Feature::MfmaHazard, |_| [halves, fetch], nop(11));
    let passes = |target: Target| u16::from(target.matrix_passes(halves.opcode.matrix().unwrap()));
    sequence(
        Feature::LateMfmaHazard,
        |target| [halves, Inst::with_imm(SNop, passes(target) + 2), fetch],
        nop(1),
    );
    sequence(Feature::AccvgprHazard, |_| [fill, fetch], nop(3));
    sequence(Feature::DotHazard, |_| [op(VDot4U32U8, v(0), [v(2), v(3), v(4)]), read], nop(3));
    let product = op(VMfmaF644x4x44bF64, doubles, [pair, pair, doubles]);
    sequence(Feature::DgemmMemoryHazard, |_| [write, product, op(DsLoadB32, v(1), [v(0)])], nop(1));
    sequence(Feature::TransForwardingHazard, |_| [op(VRcpF32, v(0), [v(2)]), read], nop(1));
    let high =
        op(VAddNcI16, v(0), [v(2), v(3)]).with_modifiers(Modifiers { op_sel: 8, ..Modifiers::default() });
    sequence(Feature::DstSelForwardingHazard, |_| [high, read], nop(1));
    sequence(
        Feature::ValuCoexecutionHazard,
        |_| [op(VReadfirstlaneB32, s(0), [v(2)]), mov(v(0), s(0))],
        nop(2),
    );
    let store = effect(GlobalStoreB128, [pair, Operand::Off, Operand::vgprs(0, 4)]);
    sequence(Feature::LongStoreHazard, |_| [store, Inst::with_imm(SNop, 0), write], nop(1));

    // The generic target has these errata, but not the instructions.
    let swap = Inst::new(VPermlane32SwapB32, &[v(0), v(1)], &[v(1), v(0)]);
    let alone = [
        (
            "gfx950",
            "gfx950",
            Feature::PermlaneSwapHazard,
            vec![write, swap],
            vec![write, nop(2)(target("gfx950")), swap],
        ),
        (
            "gfx942",
            "gfx950",
            Feature::Fp8ShortFormBug,
            vec![op(VCvtF32Fp8, v(0), [v(1)])],
            vec![op(VCvtF32Fp8, v(0), [v(1)])],
        ),
    ];
    for (faulty, sound, erratum, broken, mended) in alone {
        let verdict =
            |name, insts: &[Inst]| check_hazards(target(name), &words(target(name), insts).unwrap());
        assert!(
            matches!(verdict(faulty, &broken), Err(Fault::Erratum(met, _)) if met == erratum),
            "{erratum:?}"
        );
        assert!(verdict(sound, &mended).is_ok(), "{erratum:?}");
    }
}

#[test]
fn draws() {
    check(Feature::NggBug, |target, is_mended| draw(target, |shaders| shaders.is_ngg |= !is_mended));
    check(Feature::NggWgpModeBug, |target, is_mended| {
        draw(target, |shaders| (shaders.is_ngg, shaders.wgp) = (true, !is_mended))
    });
    check(Feature::UserSgprInit16Bug, |target, is_mended| {
        draw(target, |shaders| shaders.pixel_sgprs = if is_mended { 16 } else { 2 })
    });
    check(Feature::PixelLdsBug, |target, is_mended| {
        draw(target, |shaders| (shaders.pixel_lds, shaders.param_gen) = (64, is_mended))
    });
    check(Feature::EmptyExportBug, |target, is_mended| {
        draw(target, |shaders| {
            shaders.last_target = if is_mended { ExportTarget::MrtZ } else { ExportTarget::Mrt(0) }
        })
    });
}

#[test]
fn a_tolerated_erratum_is_noted_once() {
    let target = target("gfx1100").with_wave_size(WaveSize::Wave32).unwrap();
    let clause = Inst::with_imm(SClause, 40);
    let mut device = Device::new(Options { tolerate: &[Feature::LongClauseBug], ..Options::default() });
    run_on(&mut device, target, &launch(target), function(target, "main", &[clause, clause])).unwrap();
    assert!(matches!(device.tolerated[..], [Fault::Erratum(Feature::LongClauseBug, _)]));
}

#[test]
fn a_mask_that_another_function_read_is_tolerated_only_in_foreign_code() {
    let target = target("gfx1100").with_wave_size(WaveSize::Wave64).unwrap();
    let mask = Operand::sgprs(4, 2);
    let attempt = |between: &[Inst], options| {
        let reads = [op(SMovB64, mask, [int(0)]), op(VCndmaskB32, v(1), [v(0), v(0), mask])];
        let body = [&reads, between, &[op(SMovB32, s(4), [int(1)]), op(SMovB32, s(0), [s(4)])]].concat();
        let ended =
            run_on(&mut Device::new(options), target, &launch(target), function(target, "main", &body));
        ended.err().and_then(|error| error.fault().cloned())
    };
    let call = [op(SCallB64, Operand::sgprs(8, 2), [])];
    assert!(matches!(attempt(&call, Options::default()), Some(Fault::DistantErratum(..))));
    assert_eq!(attempt(&call, Options::for_any_compiler()), None);
    assert!(matches!(attempt(&[], Options::for_any_compiler()), Some(Fault::Erratum(..))));
}
