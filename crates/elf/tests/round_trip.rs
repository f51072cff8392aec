//! What is written reads back the same, and damage to it is an error.

use wavesmith_elf::hsa::{AddressSpace, KernelArg, ValueKind, hidden_args};
use wavesmith_elf::pal::{self, HardwareStage, Stage, UserData};
use wavesmith_elf::*;
use wavesmith_isa::Target;

const PROCESSORS: [&str; 6] = ["gfx803", "gfx900", "gfx1010", "gfx1030", "gfx1100", "gfx1201"];
const BASE: u64 = 0x7f12_0000_0000;

fn function(name: &str, target: Target) -> Function {
    let reference = |literal_offset, half| Reference {
        literal_offset,
        pc_offset: 4,
        half,
        item: Item::Data(0),
        indirect: false,
        addend: 2,
    };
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
        callable: None,
        kernel: Some(Kernel {
            inputs: KernelInputs {
                preloaded_dwords: 0,
                first_preloaded_dword: 0,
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
        data: vec![
            Data { bytes: vec![1, 2, 3, 4, 5], ..data("table", 7, false) },
            Data {
                pointers: vec![DataPointer {
                    form: PointerForm::Absolute,
                    offset: 8,
                    item: Item::Data(2),
                    addend: 4,
                }],
                ..data("pointer", 16, false)
            },
            data("zeros", 5000, true),
        ],
        ..Program::new(
            target,
            Container::Hsa,
            vec![function("first", target), function("sécond \"one\"", target)],
        )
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

/// Its first kernel takes the address of a function and of an import, and a table holds both.
fn with_calls(mut program: Program, weak: bool) -> Program {
    use wavesmith_isa::{Inst, Opcode, Operand, encode};
    let mut caller = Function { code: Vec::new(), references: Vec::new(), ..program.functions[0].clone() };
    for item in [Item::Function(3), Item::Import(0)] {
        let pair = [Operand::sgprs(0, 2)];
        encode(program.target, &Inst::new(Opcode::SGetpcB64, &pair, &[]), &mut caller.code).unwrap();
        let (pc_offset, indirect) = (caller.code_bytes(), item == Item::Import(0));
        for (index, opcode, half) in [(0, Opcode::SAddU32, Half::Low), (1, Opcode::SAddcU32, Half::High)] {
            let (register, literal) = (Operand::sgprs(index, 1), Operand::Symbol(0, half));
            encode(program.target, &Inst::new(opcode, &[register], &[register, literal]), &mut caller.code)
                .unwrap();
            let literal_offset = caller.code_bytes() - 4;
            caller.references.push(Reference { literal_offset, pc_offset, half, item, indirect, addend: 0 });
        }
    }
    caller.resources.uses_dynamic_stack = true;
    program.functions[0] = caller;
    for (name, binding, aliases) in
        [("inner", Binding::Local, vec![]), ("outer", Binding::Weak, vec![("other".into(), Binding::Global)])]
    {
        let callable = Some(Callable { binding, aliases, align: None });
        program.functions.push(Function { kernel: None, callable, ..function(name, program.target) });
    }
    let pointer = |offset, item| DataPointer { form: PointerForm::Absolute, offset, item, addend: 0 };
    program.data[1].pointers = vec![pointer(0, Item::Function(2)), pointer(8, Item::Import(0))];
    program.imports.push(Import { name: "far away".into(), weak });
    program
}

#[test]
fn functions_and_imports_read_back() {
    for program in [program("gfx1030"), pal_program("gfx900")].map(|program| with_calls(program, false)) {
        let file = program.to_elf().unwrap();
        let object = CodeObject::parse(&file).unwrap();
        let [caller, inner, outer, other, table] =
            [&*program.functions[0].name, "inner", "outer", "other", "pointer"]
                .map(|name| *object.symbol(name).unwrap());
        assert_eq!([inner.exported, outer.exported, other.exported], [false, true, true]);
        assert_eq!([outer.address, other.address], [inner.address + inner.size; 2]);
        let image = object.image(BASE);
        let word = |at: u64| u64::from(u32::from_le_bytes(image[at as usize..][..4].try_into().unwrap()));
        assert_eq!(caller.address + 4 + word(caller.address + 8), outer.address);
        assert_eq!(word(table.address + 4) << 32 | word(table.address), BASE + inner.address);
        assert_eq!(
            object.check_loadable().unwrap_err().to_string(),
            "the symbol `far away` is used but not defined"
        );
        assert!(matches!(program.to_raw(), Err(WriteError::Undefined(name)) if name == "far away"));
        assert!(
            object
                .kernel("first")
                .is_none_or(|it| it.descriptor.uses_dynamic_stack && it.metadata.uses_dynamic_stack)
        );
        for text in [program.to_assembly().unwrap(), object.disassemble()] {
            for part in [
                "@rel32@lo+4",
                "\"far away\"@gotpcrel32@hi+12",
                ".quad \"far away\"+0",
                ".quad inner+0",
                ".weak outer",
            ] {
                assert!(text.contains(part), "{part} in {text}");
            }
        }
    }
}

#[test]
fn a_weak_import_is_null() {
    let file = with_calls(program("gfx1030"), true).to_elf().unwrap();
    let object = CodeObject::parse(&file).unwrap();
    object.check_loadable().unwrap();
    assert_eq!(object.image(BASE)[object.symbol("pointer").unwrap().address as usize + 8..][..8], [0; 8]);
}

#[test]
fn damage_never_panics() {
    for program in [program("gfx1030"), pal_program("gfx1030")] {
        let file = with_calls(program, false).to_elf().unwrap();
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
