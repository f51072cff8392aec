//! The variables and kernels that the host finds in an object.

use wavesmith::Options;
use wavesmith_elf::CodeObject;
use wavesmith_elf::hsa::KernelKind;
use wavesmith_emulator::{Argument, Device, Dispatch};
use wavesmith_isa::{Processor, Target};
use wavesmith_test_support::Programs;

use crate::{compile, try_compile};

#[test]
fn variables_and_their_aliases_have_symbols() {
    let output = compile(
        r#"@counter = linkonce_odr protected addrspace(1) externally_initialized global i32 0, comdat, align 4
        @fallback = weak addrspace(1) global i32 1, section ".mine"
        @pair = internal addrspace(1) global [2 x i32] [i32 2, i32 3]
        @second = alias i32, getelementptr (i32, ptr addrspace(1) @pair, i64 1)
        @flat = weak alias i32, addrspacecast (ptr addrspace(1) @fallback to ptr)
        @secret = hidden alias i32, ptr addrspace(1) @fallback
        @virtuals = linkonce_odr unnamed_addr addrspace(1) constant ptr @k
        @shown = alias void (), ptr @k
        define private amdgpu_kernel void @k() { ret void }"#,
        "gfx1030",
    );
    let (object, assembly) = (CodeObject::parse(output.elf()).unwrap(), output.assembly().unwrap());
    let image = object.image(0);
    let value = |name| object.symbol(name).map(|symbol| (image[symbol.address as usize], symbol.size));
    assert_eq!(
        ["counter", "fallback", "flat", "second"].map(value),
        [0, 1, 1, 3].map(|byte| Some((byte, 4)))
    );
    assert_eq!(["pair", "secret", "virtuals", "k", "k.kd"].map(value), [None; 5]);
    assert!(object.symbol("shown.kd").is_some());
    for line in [".weak counter", ".weak fallback", ".weak flat", ".globl second"] {
        assert!(assembly.contains(line), "{line} in {assembly}");
    }
}

/// Each function appends its digit to `@log`.
fn with_constructors() -> String {
    let list = |name: &str, entries: [(u32, u32); 3]| {
        let entries = entries.map(|(priority, digit)| {
            format!("{{ i32, ptr, ptr }} {{ i32 {priority}, ptr @f{digit}, ptr null }}")
        });
        format!("@llvm.global_{name} = appending global [3 x {{ i32, ptr, ptr }}] [{}]\n", entries.join(", "))
    };
    let functions = (1..=6).map(|digit| {
        format!(
            "define internal void @f{digit}() {{
              %old = load i32, ptr addrspace(1) @log
              %shifted = mul i32 %old, 10
              %new = add i32 %shifted, {digit}
              store i32 %new, ptr addrspace(1) @log
              ret void
            }}\n"
        )
    });
    list("ctors", [(65535, 2), (101, 1), (65535, 3)])
        + &list("dtors", [(200, 5), (101, 6), (200, 4)])
        + &functions.collect::<String>()
        + "@log = internal addrspace(1) global i32 0
        define amdgpu_kernel void @other() { ret void }
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {
          %log = load i32, ptr addrspace(1) @log
          store i32 %log, ptr addrspace(1) %out
          ret void
        }"
}

#[test]
fn constructors_and_destructors_run_in_order() {
    for processor in
        Processor::REPRESENTATIVES.into_iter().filter(|&it| Programs::Kernels.run_on(Target::new(it)))
    {
        let output = compile(&with_constructors(), processor.name());
        let mut device = Device::new(Default::default());
        let (program, out) = (device.load(output.elf()).unwrap(), device.memory.allocate(&[0; 4]));
        for (kind, expected) in [(KernelKind::Init, 123u32), (KernelKind::Fini, 123_456)] {
            let kernel = program.kernels().iter().find(|kernel| kernel.metadata.kind == Some(kind)).unwrap();
            assert_eq!(kernel.metadata.name, format!("amdgcn.device.{}", kind.keyword()));
            for (name, arguments) in [(&*kernel.metadata.name, vec![]), ("k", vec![Argument::Buffer(out)])] {
                device.dispatch(&program, &Dispatch::new(name, [1; 3], [1; 3], arguments)).unwrap();
            }
            assert_eq!(device.memory.read(out, 4).unwrap(), expected.to_le_bytes());
        }
    }
}

#[test]
fn constructors_are_never_left_out() {
    let (text, mut options) = (with_constructors(), Options::default());
    let refusal = try_compile(&text, "amdgcn-amd-amdpal--gfx1030", &options).unwrap_err();
    assert!(refusal.to_string().contains("constructors"));
    options.entry = Some("k".into());
    let output = try_compile(&text, "gfx1030", &options).unwrap();
    let names: Vec<_> = output.entry_points().iter().map(|entry| &entry.name).collect();
    assert_eq!(names, ["k", "amdgcn.device.init", "amdgcn.device.fini"]);
    options.entry = Some("missing".into());
    assert!(try_compile(&text, "gfx1030", &options).unwrap_err().to_string().contains("it has: other, k"));
}
