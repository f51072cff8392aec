//! The vertex shader for a fragment shader that comes alone: one triangle that covers the picture.
//!
//! ```glsl
//! vec4 uv = vec4((gl_VertexIndex << 1) & 2, gl_VertexIndex & 2, 0, 1);  // Also the output at location 0.
//! gl_Position = uv + uv - vec4(1, 1, 0, 1);
//! ```

use spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionModel, MemoryModel, Op, StorageClass,
};

pub const ENTRY: &str = "uv";

/// The SPIR-V module.
pub fn vertex_shader() -> Vec<u8> {
    let mut ids = 1..;
    let [void, action, int, float, vector, int_input, vector_output] = next(&mut ids);
    let [int_one, int_two, zero, one, corner] = next(&mut ids);
    let [main, start, index_input, position_output, uv_output] = next(&mut ids);
    let [index, shifted, int_u, int_v, u, v, uv, doubled, position] = next(&mut ids);
    let (input, output) = (StorageClass::Input as u32, StorageClass::Output as u32);
    let name = ENTRY.bytes().rev().fold(0, |word, byte| word << 8 | u32::from(byte));

    let code: &[(Op, &[u32])] = &[
        (Op::Capability, &[Capability::Shader as u32]),
        (Op::MemoryModel, &[AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32]),
        (
            Op::EntryPoint,
            &[ExecutionModel::Vertex as u32, main, name, index_input, position_output, uv_output],
        ),
        (Op::Decorate, &[index_input, Decoration::BuiltIn as u32, BuiltIn::VertexIndex as u32]),
        (Op::Decorate, &[position_output, Decoration::BuiltIn as u32, BuiltIn::Position as u32]),
        (Op::Decorate, &[uv_output, Decoration::Location as u32, 0]),
        (Op::TypeVoid, &[void]),
        (Op::TypeFunction, &[action, void]),
        (Op::TypeInt, &[int, 32, 1]),
        (Op::TypeFloat, &[float, 32]),
        (Op::TypeVector, &[vector, float, 4]),
        (Op::TypePointer, &[int_input, input, int]),
        (Op::TypePointer, &[vector_output, output, vector]),
        (Op::Constant, &[int, int_one, 1]),
        (Op::Constant, &[int, int_two, 2]),
        (Op::Constant, &[float, zero, 0]),
        (Op::Constant, &[float, one, 1f32.to_bits()]),
        (Op::ConstantComposite, &[vector, corner, one, one, zero, one]),
        (Op::Variable, &[int_input, index_input, input]),
        (Op::Variable, &[vector_output, position_output, output]),
        (Op::Variable, &[vector_output, uv_output, output]),
        (Op::Function, &[void, main, 0, action]),
        (Op::Label, &[start]),
        (Op::Load, &[int, index, index_input]),
        (Op::ShiftLeftLogical, &[int, shifted, index, int_one]),
        (Op::BitwiseAnd, &[int, int_u, shifted, int_two]),
        (Op::BitwiseAnd, &[int, int_v, index, int_two]),
        (Op::ConvertSToF, &[float, u, int_u]),
        (Op::ConvertSToF, &[float, v, int_v]),
        (Op::CompositeConstruct, &[vector, uv, u, v, zero, one]),
        (Op::FAdd, &[vector, doubled, uv, uv]),
        (Op::FSub, &[vector, position, doubled, corner]),
        (Op::Store, &[uv_output, uv]),
        (Op::Store, &[position_output, position]),
        (Op::Return, &[]),
        (Op::FunctionEnd, &[]),
    ];
    let mut words = vec![spirv::MAGIC_NUMBER, 0x1_0000, 0, ids.start, 0];
    for &(op, operands) in code {
        words.push((operands.len() as u32 + 1) << 16 | op as u32);
        words.extend(operands);
    }
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn next<const N: usize>(ids: &mut std::ops::RangeFrom<u32>) -> [u32; N] {
    std::array::from_fn(|_| ids.next().unwrap_or_default())
}
