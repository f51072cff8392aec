//! Kernel arguments, the registers of shaders, and attributes.

use wavesmith_interp::{Argument, Dispatch, Machine};
use wavesmith_ir::Location::{Sgpr, Vgpr};
use wavesmith_ir::{ArgKind, Denormals, Function, PixelInputs};
use wavesmith_llvm::Options;

use crate::read;

fn only_function(text: &str) -> Function {
    read(text).module.functions.values().next().unwrap().clone()
}

#[test]
fn kernel_arguments_are_laid_out_and_loaded() {
    let module = read(
        r#"define amdgpu_kernel void @k(ptr %out, i8 %a, i16 %b, <3 x i16> %c, ptr addrspace(3) align 16 %lds,
                                      ptr addrspace(4) byref({ i32, i8 }) align 32 %d) !kernel_arg_type !0 {
          %last = extractelement <3 x i16> %c, i32 2
          %field = getelementptr i8, ptr addrspace(4) %d, i32 4
          %byte = load i8, ptr addrspace(4) %field
          %r0 = insertvalue <{ i8, i16, i16, i8 }> poison, i8 %a, 0
          %r1 = insertvalue <{ i8, i16, i16, i8 }> %r0, i16 %b, 1
          %r2 = insertvalue <{ i8, i16, i16, i8 }> %r1, i16 %last, 2
          %r3 = insertvalue <{ i8, i16, i16, i8 }> %r2, i8 %byte, 3
          store <{ i8, i16, i16, i8 }> %r3, ptr %out
          ret void
        }
        !0 = !{!"char*", !"char"}"#,
    )
    .module;
    let (id, kernel) = module.functions.iter().next().unwrap();
    let args = &kernel.signature.kernel_args;
    let places: Vec<_> = args.iter().map(|arg| (arg.offset, arg.size)).collect();
    assert_eq!(places, [(0, 8), (8, 1), (10, 2), (16, 8), (24, 4), (32, 8)]);
    assert_eq!(
        (args[0].kind, args[0].name.as_str(), args[0].type_name.as_str()),
        (ArgKind::Buffer, "out", "char*")
    );
    assert_eq!(
        (args[4].kind, args[4].pointee_align, args[5].kind),
        (ArgKind::DynamicLds, 16, ArgKind::ByValue)
    );

    let mut machine = Machine::new(&module, Default::default());
    let out = machine.memory.allocate(&[0; 6]);
    let value = |bytes: &[u8]| Argument::Value(bytes.to_vec());
    let arguments = vec![
        Argument::Buffer(out),
        value(&[1]),
        value(&[2, 3]),
        value(&[9, 9, 9, 9, 4, 5, 9, 9]),
        Argument::Local(16),
        value(&[9, 9, 9, 9, 6, 9, 9, 9]),
    ];
    machine.dispatch(id, &Dispatch::new([1; 3], [1; 3], arguments)).unwrap();
    assert_eq!(machine.memory.read(out, 6).unwrap(), [1, 2, 3, 4, 5, 6]);
}

#[test]
fn shader_values_take_registers_in_order() {
    let func = only_function(
        "define amdgpu_vs { float, i32, double, <3 x half> } @f(i32 %a, ptr inreg %b, <3 x i16> %c, i1 inreg %d, i64 %e) {
          ret { float, i32, double, <3 x half> } zeroinitializer
        }",
    );
    assert_eq!(
        func.signature.inputs,
        [Vgpr(0), Sgpr(0), Sgpr(1), Vgpr(1), Vgpr(2), Sgpr(2), Vgpr(3), Vgpr(4)]
    );
    assert_eq!(func.signature.outputs, [Vgpr(0), Sgpr(0), Sgpr(1), Sgpr(2), Vgpr(1), Vgpr(2)]);
    assert_eq!(func.attributes.input_sgprs, 3);
}

#[test]
fn unused_pixel_inputs_get_no_registers() {
    let inputs = |used: &str, attribute: &str| {
        let func = only_function(&format!(
            "define amdgpu_ps float @f(i32 inreg %mask, <2 x float> %sample, <2 x float> %centre, <2 x float> %centroid,
                <3 x float> %pull, <2 x float> %i4, <2 x float> %i5, <2 x float> %i6, float %stipple, float %x) {attribute} {{
              {used}
            }}"
        ));
        (func.attributes.pixel_inputs, func.signature.inputs[1..].to_vec())
    };
    let set = |addressed, enabled| PixelInputs { addressed, enabled };
    let centre = "%r = extractelement <2 x float> %centre, i32 1\nret float %r";
    assert_eq!(inputs(centre, ""), (set(0b10, 0b10), vec![Vgpr(0), Vgpr(1)]));
    assert_eq!(inputs(centre, r#""InitialPSInputAddr"="1""#), (set(0b11, 0b10), (0..4).map(Vgpr).collect()));
    // The hardware needs some barycentric input, which then comes first.
    assert_eq!(inputs("ret float %x", ""), (set(0x101, 0x101), vec![Vgpr(2)]));
}

#[test]
fn attributes_set_modes_and_sizes() {
    let output = read(
        r#"target triple = "amdgcn-amd-amdhsa"
        define amdgpu_kernel void @k() #0 #7 !reqd_work_group_size !0 { ret void }
        attributes #0 = { nounwind memory(argmem: read) "denormal-fp-math-f32"="ieee,ieee" "amdgpu-waves-per-eu"="4,8"
            "denormal-fp-math"="preserve-sign,preserve-sign" "amdgpu-flat-work-group-size"="1,256"
            "target-cpu"="gfx1030" "target-features"="+dpp,-wavefrontsize32,+wavefrontsize64" }
        !0 = !{i32 8, i32 4, i32 2}"#,
    );
    let attributes = output.module.functions.values().next().unwrap().attributes;
    assert_eq!(
        (attributes.f32_denormals, attributes.f16_f64_denormals),
        (Denormals::Preserve, Denormals::Flush)
    );
    assert_eq!(
        (attributes.workgroup_size, attributes.max_workgroup_size, attributes.min_waves),
        (Some([8, 4, 2]), Some(256), Some(4))
    );
    assert_eq!((output.processors, output.wave_size), (["gfx1030".into()].into(), Some(64)));
    assert_eq!(output.warnings.len(), 1, "`#7` is not defined");
}

#[test]
fn only_what_an_entry_point_reaches_is_read() {
    let text = r#"define void @unused() { call void asm "s_nop 0", ""()
          ret void }
        define amdgpu_gs void @geometry() { ret void }
        define void @helper() { ret void }
        define amdgpu_kernel void @k() { call void @helper()
          ret void }"#;
    let output =
        wavesmith_llvm::read(text.as_bytes(), &Options { entry: Some("k"), ..Options::default() }).unwrap();
    assert_eq!(output.module.functions.values().map(|func| &func.name).collect::<Vec<_>>(), ["k", "helper"]);
}
