//! Inputs with libraries: which definition counts, what is refused, and what is never looked at.

use wavesmith::{Compiler, Error, ErrorKind, Input, Library, Location, OptLevel, Options, Output};
use wavesmith_elf::CodeObject;
use wavesmith_elf::hsa::KernelKind;
use wavesmith_emulator::{Argument, Device, Dispatch};

use crate::try_compile;

/// Stores what `@f` gives.
const CALLS_F: &str = "define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %x = call i32 @f()
  store i32 %x, ptr addrspace(1) %out
  ret void
}
";
const DECLARES_F: &str = "declare i32 @f()\n";

fn giving(linkage: &str, name: &str, value: u32) -> String {
    format!("define {linkage} i32 @{name}() {{ ret i32 {value} }}\n")
}

/// They are called `a`, `b` and so on.
fn with(libraries: &[&str]) -> Options {
    let mut options = Options::default();
    let library = |(name, text): (char, &&str)| Library::new(name, *text).unwrap();
    (options.libraries, options.verify) = (('a'..).zip(libraries).map(library).collect(), true);
    options
}

/// What `k` stores, after the constructors.
fn run(output: &Output) -> u32 {
    let mut device = Device::new(Default::default());
    let (program, out) = (device.load(output.elf()).unwrap(), device.memory.allocate(&[0xcd; 4]));
    for kernel in program.kernels().iter().filter(|kernel| kernel.metadata.kind == Some(KernelKind::Init)) {
        device.dispatch(&program, &Dispatch::new(&kernel.metadata.name, [1; 3], [1; 3], vec![])).unwrap();
    }
    device.dispatch(&program, &Dispatch::new("k", [1; 3], [1; 3], vec![Argument::Buffer(out)])).unwrap();
    u32::from_le_bytes(device.memory.read(out, 4).unwrap().try_into().unwrap())
}

/// What `@f` gives at either level, when the input has these lines beside the kernel.
#[track_caller]
fn result(input: &str, libraries: &[&str]) -> u32 {
    let mut options = with(libraries);
    let [first, second] = [OptLevel::Full, OptLevel::Minimal].map(|level| {
        options.opt_level = level;
        run(&try_compile(&[input, CALLS_F].concat(), "gfx1030", &options).unwrap())
    });
    assert_eq!(first, second);
    first
}

#[track_caller]
fn refusal(input: &str, libraries: &[&str]) -> Error {
    try_compile(&[input, CALLS_F].concat(), "gfx1030", &with(libraries)).unwrap_err()
}

#[track_caller]
fn says(error: &Error, parts: &[&str]) {
    assert!(parts.iter().all(|part| error.to_string().contains(part)), "{error}");
}

fn adding(name: &str, callee: &str, term: u32) -> String {
    format!(
        "define i32 @{name}() {{\n %x = call i32 @{callee}()\n %y = add i32 %x, {term}\n ret i32 %y\n}}\n"
    )
}

#[test]
fn libraries_use_each_other_and_the_input_in_any_order() {
    let first =
        adding("f", "g", 1) + "declare i32 @g()\n" + &adding("h", "back", 100) + "declare i32 @back()";
    let second = adding("g", "h", 10) + "declare i32 @h()";
    let input = DECLARES_F.to_owned() + &adding("back", "own", 1000) + &giving("internal", "own", 10_000);
    assert_eq!(result(&input, &[&first, &second]), 11_111);
    assert_eq!(result(&input, &[&second, &first]), 11_111);
}

#[test]
fn what_is_not_used_is_not_read() {
    let unused = "define void @bad() { frobnicate }\n@big = addrspace(1) global [9999 x i32] zeroinitializer\n\
                  define amdgpu_kernel void @other() { ret void }\n";
    let input = [DECLARES_F, CALLS_F].concat();
    let compile =
        |library: &str| try_compile(&input, "gfx900", &with(&[library, unused])).unwrap().into_elf();
    assert_eq!(compile(&(giving("", "f", 3) + unused)), compile(&giving("", "f", 3)));
}

#[test]
fn internal_symbols_stay_apart_and_are_shared_within_their_file() {
    let counting = |name: &str, start: u32| {
        format!(
            "@n = internal addrspace(1) global i32 {start}
            define internal i32 @step() noinline {{
              %n = atomicrmw add ptr addrspace(1) @n, i32 1 monotonic
              ret i32 %n
            }}
            define i32 @{name}() {{
              call i32 @step()
              %n = load i32, ptr addrspace(1) @n
              ret i32 %n
            }}\n"
        )
    };
    let sum = "declare i32 @g()\ndeclare i32 @h()
        define i32 @f() {\n %g = call i32 @g()\n %h = call i32 @h()\n %x = add i32 %g, %h\n ret i32 %x\n}\n";
    assert_eq!(result(sum, &[&counting("g", 10), &counting("h", 200)]), 212);
}

#[test]
fn a_strong_definition_wins_and_else_the_first() {
    for weak in ["weak", "weak_odr", "linkonce", "linkonce_odr", "available_externally"] {
        assert_eq!(result(&giving(weak, "f", 1), &[&giving("", "f", 2)]), 2, "{weak}");
        assert_eq!(result(&giving(weak, "f", 1), &[&giving("internal", "f", 2)]), 1, "{weak}");
        assert_eq!(result(DECLARES_F, &[&giving(weak, "f", 1), &giving("", "f", 2)]), 2, "{weak}");
        // The library's own call goes to the input too.
        let library = adding("f", "g", 10) + &giving(weak, "g", 1);
        assert_eq!(result(&(giving("", "g", 2) + DECLARES_F), &[&library]), 12, "{weak}");
    }
    assert_eq!(result(DECLARES_F, &[&giving("weak", "f", 1), &giving("weak", "f", 2)]), 1);
}

#[test]
fn variables_and_their_aliases_are_linked() {
    let reads = |declaration: &str| {
        format!(
            "@v = {declaration}\ndefine i32 @f() {{\n %x = load i32, ptr addrspace(1) @v\n ret i32 %x\n}}\n"
        )
    };
    let external = reads("external addrspace(1) global i32");
    assert_eq!(result(&external, &["@v = addrspace(1) global i32 5"]), 5);
    let alias = "@all = internal addrspace(1) constant [2 x i32] [i32 6, i32 7]
        @v = alias i32, getelementptr (i8, ptr addrspace(1) @all, i64 4)";
    assert_eq!(result(&external, &[alias]), 7);
    let as_ir =
        r#"global g0 "all" global size 8 align 4 init "\06\00\00\00\07" alias {name="v" offset=4 size=4}"#;
    assert_eq!(result(&external, &[as_ir]), 7);
    assert_eq!(result(&reads("weak addrspace(1) constant i32 1"), &["@v = addrspace(1) constant i32 2"]), 2);
    assert_eq!(result(DECLARES_F, &[&(giving("internal", "g", 8) + "@f = alias i32 (), ptr @g")]), 8);

    let common = reads("common addrspace(1) global i32 0");
    assert_eq!(result(&common, &["@v = weak addrspace(1) global i32 3"]), 0);
    assert_eq!(result(&common, &["@v = addrspace(1) global i32 4"]), 4);
    let larger = with(&["@v = common addrspace(1) global [5 x i32] zeroinitializer"]);
    let output = try_compile(&(common + CALLS_F), "gfx1030", &larger).unwrap();
    let object = CodeObject::parse(output.elf()).unwrap();
    assert_eq!(object.symbols.iter().find(|symbol| symbol.name == "v").unwrap().size, 20);
}

#[test]
fn a_table_of_functions_reaches_into_another_library() {
    let table = "@table = addrspace(1) global [1 x ptr] [ptr @g]\ndeclare i32 @g()
        define i32 @f() {\n %g = load ptr, ptr addrspace(1) @table\n %x = call i32 %g()\n ret i32 %x\n}";
    assert_eq!(result(DECLARES_F, &[&giving("", "g", 9), table]), 9);
}

#[test]
fn declarations_of_lds_mean_one_variable() {
    let shared = "@s = external addrspace(3) global i32\n";
    let input = [
        shared,
        "declare i32 @g()\ndefine i32 @f() {
        store i32 6, ptr addrspace(3) @s\n %x = call i32 @g()\n ret i32 %x\n}\n",
    ];
    let library = [shared, "define i32 @g() noinline {\n %x = load i32, ptr addrspace(3) @s\n ret i32 %x\n}"];
    assert_eq!(result(&input.concat(), &[&library.concat()]), 6);
}

#[test]
fn an_undefined_weak_symbol_is_null() {
    let input = "declare extern_weak i32 @g()
        @v = extern_weak addrspace(1) global i32
        @pointer = addrspace(1) global ptr addrspace(1) @v
        define i32 @f() {
          %v = load i32, ptr addrspace(1) @pointer
          %has = icmp ne ptr @g, null
          br i1 %has, label %call, label %none
        call:
          %x = call i32 @g()
          ret i32 %x
        none:
          ret i32 %v
        }\n";
    assert_eq!(result(input, &[]), 0);
    assert_eq!(result(input, &[&giving("", "g", 4)]), 4);
}

#[test]
fn the_constructors_of_a_library_run_if_it_is_used() {
    let constructor = |priority: u32, digit: u32| {
        format!(
            "@llvm.global_ctors = appending global [1 x {{ i32, ptr, ptr }}] \
               [{{ i32, ptr, ptr }} {{ i32 {priority}, ptr @init, ptr null }}]
            @log = weak addrspace(1) global i32 0
            define internal void @init() {{
              %old = load i32, ptr addrspace(1) @log
              %shifted = mul i32 %old, 10
              %new = add i32 %shifted, {digit}
              store i32 %new, ptr addrspace(1) @log
              ret void
            }}\n"
        )
    };
    let reads = "define i32 @f() {\n %x = load i32, ptr addrspace(1) @log\n ret i32 %x\n}";
    for (priority, expected) in [(200, 21), (201, 12)] {
        let used = constructor(priority, 2) + reads;
        assert_eq!(result(&(constructor(200, 1) + DECLARES_F), &[&constructor(1, 3), &used]), expected);
    }
}

#[test]
fn the_printf_formats_of_two_files_get_numbers_of_their_own() {
    let printing = |name: &str| {
        format!(
            "declare ptr addrspace(1) @__printf_alloc(i32)
            define void @{name}() {{
              %record = call ptr addrspace(1) @__printf_alloc(i32 4)
              store i32 1, ptr addrspace(1) %record
              ret void
            }}
            !llvm.printf.fmts = !{{!0}}
            !0 = !{{!\"1:0:{name}\"}}\n"
        )
    };
    let input = printing("ours")
        + "declare void @theirs()
        @record = internal addrspace(1) global i32 0
        define i32 @f() {
          call void @ours()
          call void @theirs()
          %id = load i32, ptr addrspace(1) @record
          ret i32 %id
        }\n";
    let allocator = "define ptr addrspace(1) @__printf_alloc(i32 %size) { ret ptr addrspace(1) @record }";
    let input = input.replace("declare ptr addrspace(1) @__printf_alloc(i32)", allocator);
    assert_eq!(result(&input, &[&printing("theirs")]), 2);
    let output = try_compile(&(input + CALLS_F), "gfx1030", &with(&[&printing("theirs")])).unwrap();
    let assembly = output.assembly().unwrap();
    assert!(assembly.contains("1:0:ours") && assembly.contains("2:0:theirs"), "{assembly}");
}

#[test]
fn either_side_may_be_ir_text() {
    let library = "func \"f\" exported -> (b32)\nb0:\n    return 7\nend\n";
    assert_eq!(result(DECLARES_F, &[library]), 7);
    let module =
        wavesmith_llvm::read([DECLARES_F, CALLS_F].concat().as_bytes(), &Default::default()).unwrap().module;
    let input = wavesmith_ir::text::print_module(&module);
    for library in [library, &giving("", "f", 7)] {
        let output = Compiler::new().compile(
            &"gfx900".parse().unwrap(),
            Input::IrText(input.as_bytes()),
            &with(&[library]),
        );
        assert_eq!(run(&output.unwrap()), 7);
    }
}

#[test]
fn a_missing_symbol_is_named_with_the_file_that_uses_it() {
    let error = refusal(DECLARES_F, &[]);
    says(&error, &["line 3", "`f` is undefined", "`k` uses it", "--library"]);
    let error = refusal(DECLARES_F, &["", &(adding("f", "__ocml_g", 1) + "declare i32 @__ocml_g()")]);
    says(&error, &["b: line 2", "`__ocml_g` is undefined", "not in a, b", "--device-libs"]);
    assert_eq!((error.kind(), error.diagnostic().library.as_deref()), (ErrorKind::Invalid, Some("b")));
}

#[test]
fn an_open_object_leaves_symbols_to_a_linker_and_offers_its_own() {
    let input = [DECLARES_F, CALLS_F, &giving("", "unused", 1)].concat();
    let mut options = with(&[]);
    options.allow_undefined = true;
    let assembly = try_compile(&input, "gfx1030", &options).unwrap().assembly().unwrap();
    assert!(assembly.contains("f@gotpcrel32") && assembly.contains(".globl unused"), "{assembly}");
    options.libraries = with(&[&giving("", "f", 1)]).libraries;
    assert!(!try_compile(&input, "gfx1030", &options).unwrap().assembly().unwrap().contains("unused"));
    options.export_functions = true;
    let assembly = try_compile(&input, "gfx1030", &options).unwrap().assembly().unwrap();
    assert!(assembly.contains(".globl unused") && !assembly.contains(".globl f\n"), "{assembly}");
}

#[test]
fn a_module_without_entry_points_keeps_what_a_linker_needs() {
    let assembly =
        |text: &str| try_compile(text, "gfx1030", &with(&[])).map(|output| output.assembly().unwrap());
    let hidden = assembly(&(giving("internal", "f", 1) + "@v = hidden addrspace(1) global i32 5")).unwrap();
    assert!(hidden.contains(".globl v") && !hidden.contains("f:"), "{hidden}");
    let internal = assembly(&giving("internal", "f", 1)).unwrap();
    assert!(internal.contains("\nf:") && !internal.contains(".globl"), "{internal}");
    says(&assembly(DECLARES_F).unwrap_err(), &["no kernel or shader"]);
}

#[test]
fn two_definitions_and_other_types_are_named_with_both_files() {
    let f = giving("", "f", 1);
    says(&refusal(DECLARES_F, &[&f, &f]), &["`f` is defined twice: in a and in b"]);
    says(&refusal(&f, &[&f]), &["`f` is defined twice: in the input and in a"]);
    let float = "define float @f() { ret float 1.0 }";
    says(&refusal(DECLARES_F, &[float]), &["`i32 ()` in the input", "`float ()` in a"]);
    says(&refusal(DECLARES_F, &["@f = global i32 0"]), &["in the input", "a variable of 4 bytes in a"]);
    let wide = f + "@v = external addrspace(1) global i64\n@p = addrspace(1) global ptr addrspace(1) @v\n";
    says(&refusal(&wide, &["@v = addrspace(1) global i8 0"]), &["8 bytes in the input", "1 bytes in a"]);
}

#[test]
fn a_fault_in_a_library_is_placed_in_it() {
    let unsupported = "declare i32 @llvm.amdgcn.s.sendmsg.rtn.i32(i32)\ndefine i32 @f() {
        %x = call i32 @llvm.amdgcn.s.sendmsg.rtn.i32(i32 128)\n ret i32 %x\n}";
    let unknown = "declare i32 @llvm.amdgcn.new()\ndefine i32 @f() {\n %x = call i32 @llvm.amdgcn.new()\n ret i32 %x\n}";
    for library in [unsupported, unknown, "\ndefine i32 @f() {\n frobnicate\n}"] {
        let error = refusal(DECLARES_F, &["; first\n", library]);
        assert_eq!(error.diagnostic().library.as_deref(), Some("b"), "{error}");
        assert!(matches!(error.diagnostic().location, Some(Location::Text { line: 3, .. })), "{error}");
    }
    let foreign = "define i32 @f() \"target-cpu\"=\"gfx900\" { ret i32 1 }";
    says(&refusal(DECLARES_F, &[foreign]), &["a: ", "made for gfx900"]);
    says(&Library::new("cut.ll", "define i32 @f() {").unwrap_err(), &["cut.ll: line 1"]);
}

/// A stand-in for ROCm's libraries, whose `f` gives the value of one control constant.
fn device_libraries(constant: &str, ty: &str) -> Options {
    let folder = tempfile::tempdir().unwrap();
    let ocml = format!(
        "@__oclc_{constant} = external addrspace(4) constant {ty}
        declare i32 @llvm.amdgcn.future()
        declare i32 @elsewhere()
        define linkonce_odr hidden i32 @f() {{
          %value = load {ty}, ptr addrspace(4) @__oclc_{constant}
          %wide = zext {ty} %value to i64
          %is_new = icmp ugt i64 %wide, 13000
          br i1 %is_new, label %new, label %old
        new:
          call i32 @llvm.amdgcn.future()
          %x = call i32 @elsewhere()
          ret i32 %x
        old:
          %y = trunc i64 %wide to i32
          ret i32 %y
        }}"
    );
    std::fs::write(folder.path().join("ocml.bc"), ocml).unwrap();
    says(&Library::device_libraries(folder.path()).unwrap_err(), &["no ockl.bc"]);
    std::fs::write(folder.path().join("ockl.bc"), "").unwrap();
    let mut options = with(&[]);
    options.libraries.push(Library::device_libraries(folder.path()).unwrap());
    options
}

#[test]
fn control_constants_follow_the_target_and_rule_out_code() {
    let input = [DECLARES_F, CALLS_F].concat();
    let mut options = device_libraries("ISA_version", "i32");
    options.opt_level = OptLevel::Minimal;
    // One library serves all targets and threads at once.
    std::thread::scope(|scope| {
        for (target, version) in [("gfx803", 8003), ("gfx90c", 9012), ("gfx1030", 10300), ("gfx1151", 11501)]
        {
            let (input, options) = (&input, &options);
            scope.spawn(move || assert_eq!(run(&try_compile(input, target, options).unwrap()), version));
        }
    });
    for (constant, ty, values) in [("wavefrontsize64", "i8", [0, 1]), ("wavefrontsize_log2", "i32", [5, 6])] {
        let options = device_libraries(constant, ty);
        let value = |target| run(&try_compile(&input, target, &options).unwrap());
        assert_eq!(["gfx1100", "gfx1100:wave64"].map(value), values);
    }
}

#[test]
fn control_constants_follow_the_input_unless_a_library_sets_them() {
    for (constant, attributes) in [
        ("finite_only_opt", r#""no-infs-fp-math"="true" "no-nans-fp-math"="true""#),
        ("unsafe_math_opt", r#""unsafe-fp-math"="true""#),
        ("daz_opt", r#""denormal-fp-math-f32"="preserve-sign""#),
    ] {
        let mut options = device_libraries(constant, "i8");
        let value = |attributes: &str, options: &Options| {
            let input = DECLARES_F.to_owned() + &CALLS_F.replace(") {", &format!(") {attributes} {{"));
            run(&try_compile(&input, "gfx1030", options).unwrap())
        };
        assert_eq!([value("", &options), value(attributes, &options)], [0, 1], "{constant}");
        let own = format!("@__oclc_{constant} = linkonce_odr hidden addrspace(4) constant i8 1");
        options.libraries.extend(with(&[&own]).libraries);
        assert_eq!(value("", &options), 1, "{constant}");
    }
}

#[test]
fn a_direct_call_puts_scalar_arguments_where_the_definition_wants_them() {
    let input =
        "declare i32 @next(i32 inreg)\ndefine i32 @f() { %x = call i32 @next(i32 inreg 41) ret i32 %x }\n";
    let library = "define i32 @next(i32 inreg %x) noinline \"amdgpu-no-dispatch-ptr\" { %y = add i32 %x, 1 ret i32 %y }";
    assert_eq!(result(input, &[library]), 42);
}

#[test]
fn a_constructor_may_be_a_kernel() {
    let input = "@value = addrspace(1) global i32 0
        @llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @init, ptr null }]
        define internal amdgpu_kernel void @init() { store i32 42, ptr addrspace(1) @value ret void }
        define i32 @f() { %x = load i32, ptr addrspace(1) @value ret i32 %x }\n";
    assert_eq!(result(input, &[]), 42);
}

#[test]
fn a_library_is_not_asked_for_the_hidden_arguments_of_version_4() {
    let input =
        [DECLARES_F, "@__oclc_ABI_version = weak_odr addrspace(4) constant i32 400\n", CALLS_F].concat();
    let library = "@__oclc_ABI_version = external addrspace(4) constant i32
        define i32 @f() { %x = load i32, ptr addrspace(4) @__oclc_ABI_version ret i32 %x }";
    let error = try_compile(&input, "gfx1030", &with(&[library])).unwrap_err();
    assert!(error.to_string().contains("code object version 4"), "{error}");
}

#[test]
fn a_library_that_hides_its_printf_numbers_is_refused() {
    let library = "define i32 @f() {
          %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
          %place = getelementptr i8, ptr addrspace(4) %hidden, i64 72
          %buffer = load ptr addrspace(1), ptr addrspace(4) %place
          store i32 1, ptr addrspace(1) %buffer
          ret i32 0
        }
        !llvm.printf.fmts = !{!0}
        !0 = !{!\"1:0:text\"}";
    let error = try_compile(&[DECLARES_F, CALLS_F].concat(), "gfx1030", &with(&[library])).unwrap_err();
    assert!(error.to_string().contains("printf formats"), "{error}");
}
