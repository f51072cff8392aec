//! What is written reads back the same, and damage to it is an error.

use wavesmith_elf::hsa::{AddressSpace, KernelArg, ValueKind, hidden_args};
use wavesmith_elf::pal::{self, HardwareStage, Stage, UserData};
use wavesmith_elf::*;
use wavesmith_isa::Target;

const PROCESSORS: [&str; 6] = ["gfx803", "gfx900", "gfx1010", "gfx1030", "gfx1100", "gfx1201"];
const BASE: u64 = 0x7f12_0000_0000;

fn function(name: &str, target: Target) -> Function {
    let reference =
        |literal_offset, half| DataReference { literal_offset, pc_offset: 4, half, data: 0, addend: 2 };
    let buffer = KernelArg {
        name: Some("n".into()),
        size: 8,
        value_kind: ValueKind::GlobalBuffer,
        address_space: Some(AddressSpace::Global),
        ..KernelArg::default()
    };
    Function {
        name: name.into(),
        code: vec![0xbf80_0000; 7],
        references: vec![reference(8, Half::Low), reference(16, Half::High)],
        resources: Resources { sgprs: 15, vgprs: 17, uses_vcc: true, lds_bytes: 640, ..Resources::default() },
        mode: Mode::kernel(target.wave_size()),
        kernel: Some(Kernel {
            inputs: KernelInputs {
                user_sgprs: UserSgprs::KERNARG_SEGMENT_PTR,
                user_sgpr_count: 2,
                system: SystemValues {
                    workgroup_id: [true, false, true],
                    workgroup_info: false,
                    workitem_id: 1,
                },
                scratch: false,
            },
            args: [buffer].into_iter().chain(hidden_args(8, |_, bytes| bytes.contains(&12))).collect(),
            kernarg_bytes: 264,
            kernarg_align: 8,
            max_workgroup_size: 256,
            ..Kernel::default()
        }),
    }
}

fn program(processor: &str) -> Program {
    let target: Target = processor.parse().unwrap();
    let data = |symbol: &str, size, writable| Data {
        symbols: vec![DataSymbol { name: symbol.into(), size, ..DataSymbol::default() }],
        size,
        align: 8,
        writable,
        ..Data::default()
    };
    Program {
        target,
        container: Container::Hsa,
        functions: vec![function("first", target), function("sécond \"one\"", target)],
        data: vec![
            Data { bytes: vec![1, 2, 3, 4, 5], ..data("table", 7, false) },
            Data {
                pointers: vec![DataPointer { form: PointerForm::Absolute, offset: 8, data: 2, addend: 4 }],
                ..data("pointer", 16, false)
            },
            data("zeros", 5000, true),
        ],
        printf_formats: Vec::new(),
        version: Default::default(),
    }
}

fn pal_program(processor: &str) -> Program {
    let mut program = program(processor);
    program.functions[0].name = Stage::Ps.entry_symbol();
    let stage = HardwareStage::new(
        &program.functions[0],
        program.target,
        &[UserData::GlobalTable, UserData::Entry(3)],
    );
    let registers = pal::GraphicsRegisters {
        spi_ps_input_ena: Some(pal::PsInputs::from_bits(0x302)),
        spi_shader_col_format: Some(pal::SpiShaderColFormat::from_bits(0x94)),
        spi_ps_input_cntl: vec![pal::SpiPsInputCntl { offset: 3, flat_shade: true, ..Default::default() }],
        ..Default::default()
    };
    program.container = Container::Pal(Box::new(pal::Pipeline {
        kind: Some(pal::PipelineKind::VsPs),
        hardware_stages: vec![(Stage::Ps, stage)],
        graphics_registers: Some(registers),
        ..Default::default()
    }));
    program
}

/// Follows the function's reference and the pointer in data, as the code would.
fn check_addresses(image: &[u8], base: u64, entry: u64, zeros: u64, pointer: u64) {
    let word = |at: u64| u64::from(u32::from_le_bytes(image[at as usize..][..4].try_into().unwrap()));
    let referenced = (entry + 4).wrapping_add(word(entry + 16) << 32 | word(entry + 8));
    assert_eq!(image[referenced as usize..][..5], [3, 4, 5, 0, 0]);
    assert_eq!(word(pointer + 12) << 32 | word(pointer + 8), base + zeros + 4);
    assert!(zeros + 5000 <= image.len() as u64);
}

fn check_object(object: &CodeObject<'_>, entry: u64) {
    let address = |name| object.symbol(name).unwrap().address;
    check_addresses(&object.image(BASE), BASE, entry, address("zeros"), address("pointer"));
}

#[test]
fn kernels_read_back_on_every_generation() {
    for processor in PROCESSORS {
        let program = program(processor);
        let file = program.to_elf().unwrap();
        let object = CodeObject::parse(&file).unwrap();
        assert_eq!((object.abi, object.target.name()), (wavesmith_isa::Os::Hsa, processor));
        for function in &program.functions {
            let (read, written) = (object.kernel(&function.name).unwrap(), function.kernel.as_ref().unwrap());
            assert_eq!(read.entry, object.symbol(&function.name).unwrap().address);
            assert_eq!(read.metadata.args, written.args);
            assert_eq!(read.descriptor.inputs, written.inputs);
            assert_eq!(read.descriptor.mode.wave_size, function.mode.wave_size);
            assert_eq!((read.descriptor.lds_bytes, read.metadata.group_segment_fixed_size), (640, 640));
            assert!((17..=24).contains(&read.descriptor.vgprs));
            assert!(read.descriptor.sgprs.is_none_or(|sgprs| sgprs == 24));
            check_object(&object, read.entry);
        }
    }
}

#[test]
fn a_pipeline_reads_back() {
    let program = pal_program("gfx1100");
    let Container::Pal(written) = &program.container else { unreachable!() };
    let file = program.to_elf().unwrap();
    let object = CodeObject::parse(&file).unwrap();
    let read = object.pipeline().unwrap();
    assert_eq!(read.hardware_stages, written.hardware_stages);
    assert_eq!(read.graphics_registers, written.graphics_registers);
    assert_eq!(read.graphics_registers.as_ref().unwrap().spi_ps_input_cntl[0].bits(), 0x403);
    assert_eq!(read.shader_functions.len(), 1);
    assert_ne!(read.internal_pipeline_hash, [0, 0]);
    check_object(&object, object.symbol("_amdgpu_ps_main").unwrap().address);
}

#[test]
fn the_raw_image_is_resolved() {
    let program = pal_program("gfx900");
    let raw = program.to_raw().unwrap();
    let [pointer] = raw.pointers[..] else { panic!("one pointer expected") };
    check_addresses(&raw.image, 0, raw.entry_offsets[1], pointer + 8, pointer - 8);
    // Two user SGPRs, and two blocks of LDS.
    assert_eq!(program.registers(0), Some(ProgramRegisters { rsrc1: 0xaf_0084, rsrc2: 0x204, rsrc3: 0 }));
    assert_eq!(program.registers(1), None);
}

#[test]
fn the_sixth_bit_of_the_user_sgpr_count_moves_after_gfx9() {
    for (processor, rsrc2) in [("gfx900", 1 << 28), ("gfx1010", 1 << 27)] {
        let mut program = pal_program(processor);
        let Container::Pal(pipeline) = &mut program.container else { panic!("a pipeline expected") };
        (pipeline.hardware_stages[0].1.user_sgprs, pipeline.hardware_stages[0].1.lds_size) = (32, 0);
        assert_eq!(program.registers(0).unwrap().rsrc2, rsrc2, "{processor}");
    }
}

#[test]
fn an_empty_program_is_a_valid_object() {
    let program = Program { functions: Vec::new(), data: Vec::new(), ..program("gfx900") };
    assert!(CodeObject::parse(&program.to_elf().unwrap()).unwrap().kernels.is_empty());
}

#[test]
fn unusable_programs_are_refused() {
    let refusal = |change: fn(&mut Program)| {
        let mut program = program("gfx1030");
        change(&mut program);
        program.to_elf().unwrap_err()
    };
    assert!(matches!(
        refusal(|p| p.data[0].symbols[0].name = "first.kd".into()),
        WriteError::DuplicateSymbol(_)
    ));
    assert!(matches!(refusal(|p| p.functions[0].name = "a\0b".into()), WriteError::SymbolName(_)));
    assert!(matches!(refusal(|p| p.data[0].size = u64::MAX), WriteError::TooLarge));
}

#[test]
fn damage_never_panics() {
    for file in [program("gfx1030").to_elf().unwrap(), pal_program("gfx1030").to_elf().unwrap()] {
        assert!((0..file.len()).all(|length| CodeObject::parse(&file[..length]).is_err()));
        for (index, value) in (0..file.len()).flat_map(|index| [(index, 0), (index, 0xff)]) {
            let mut damaged = file.clone();
            damaged[index] = value;
            if let Ok(object) = CodeObject::parse(&damaged)
                && object.image_bytes() < 1 << 20
            {
                assert_eq!(object.image(BASE).len() as u64, object.image_bytes());
            }
        }
    }
}
