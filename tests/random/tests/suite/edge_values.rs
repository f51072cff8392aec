//! Division, square roots and conversions on all pairs of edge values.

use wavesmith_ir::Type;
use wavesmith_random::{Case, float_bits, kernel};

const COUNT: usize = 32;

fn integers(ty: Type) -> Vec<u64> {
    let (top, half) = (ty.sign_bit(), 1 << (ty.bits() / 2));
    let mut values =
        vec![0, 1, 2, 3, 7, 10, 0xc32, 0xe3170d, top - 1, top, top + 1, half - 1, half, half + 1];
    // Ties and near ties when rounded to a half, a single or a double.
    values.extend([
        2049,
        2051,
        65519,
        65520,
        0x100_0001,
        0x100_0003,
        0x8000_0080_0000_0001,
        0x20_0000_0000_0001,
    ]);
    values.extend([1u64, 2, 3, 7, 0x100_0001, half].map(u64::wrapping_neg));
    values.extend([
        0x5555_5555_5555_5555,
        0xaaaa_aaaa_aaaa_aaab,
        0x7fff_ffff_8000_0000,
        0x1234_5678_9abc_def1,
    ]);
    values
}

fn floats(ty: Type) -> Vec<u64> {
    let (sign, infinity, one) = (ty.sign_bit(), float_bits(ty, f64::INFINITY), float_bits(ty, 1.0));
    let normal = sign - infinity;
    let mut values =
        vec![0, sign, 1, 3, normal - 1, normal, normal + 1, 5 * normal + 1, one - 1, one, one + 1];
    values.extend([
        one + normal - 1,
        infinity - normal,
        infinity - 2 * normal + 1,
        infinity - 1,
        infinity,
        sign | infinity,
    ]);
    let plain =
        [f64::NAN, 3.0, -7.0, 0.1, 2.5, -0.5, 65519.9, 6e-8, 1.00048828126, 2147483648.0, -2147483648.0];
    values.extend(
        plain.into_iter().chain([4294967296.0, 1e19, -9e18, 1e-40]).map(|value| float_bits(ty, value)),
    );
    values
}

/// Each lane takes one value as `a`, and loops over all of them as the uniform `b`.
fn on_pairs(values: &[u64], ty: Type, result: Type, operation: &str) -> Case {
    assert_eq!(values.len(), COUNT);
    let table: String =
        values.iter().flat_map(|value| value.to_le_bytes()).map(|byte| format!("\\{byte:02x}")).collect();
    kernel(&format!(
        "; setup: group={COUNT},1,1
        global g0 \"edges\" constant size 256 align 8 init \"{table}\"\n; kernel
            table:b64 = global_addr.g0
            own:b64 = shl wide_item, 3
            a_at:b64 = ptradd table, own
            a:{ty} = load{{space=constant align_log2=3}} a_at
            jump head(0:b64)
        head(offset:b64):
            b_at:b64 = ptradd table, offset
            b:{ty} = load{{space=constant align_log2=3}} b_at
            result:{result} = {operation}
            out:b64 = ptradd record, offset
            store{{align_log2=3}} out, result
            next:b64 = iadd offset, 8:b64
            more:bool = icmp.ult next, 256:b64
            branch more, head(next), after
        after:\n"
    ))
    .unwrap()
}

/// Every case, with its name.
pub fn cases() -> Vec<(String, Case)> {
    let mut cases = Vec::new();
    let mut add = |values: &[u64], ty, result, operation: &str| {
        let name = format!("{operation} {ty} {result}").replace(',', "").replace(' ', "-");
        cases.push((name, on_pairs(values, ty, result, operation)));
    };
    let float_types = [Type::B16, Type::B32, Type::B64];
    for ty in [Type::B8, Type::B16, Type::B32, Type::B64] {
        for operation in ["udiv a, b", "sdiv a, b", "urem a, b", "srem a, b"] {
            add(&integers(ty), ty, ty, operation);
        }
    }
    for ty in float_types {
        for operation in [
            "fdiv a, b",
            "fdiv a, b !relaxed",
            "frem a, b",
            "sqrt a",
            "sqrt a !relaxed",
            "round a",
            "fract a",
        ] {
            add(&floats(ty), ty, ty, operation);
        }
        for other in float_types {
            for operation in ["stof a", "utof a"] {
                add(&integers(other), other, ty, operation);
            }
            for operation in ["ftos a", "ftou a"] {
                add(&floats(ty), ty, other, operation);
            }
            if other != ty {
                add(&floats(ty), ty, other, "fconvert a");
            }
        }
    }
    cases
}
