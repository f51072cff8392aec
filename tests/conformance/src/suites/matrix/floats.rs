//! Conversions of 8-bit floats and dot products of narrow ones, against LLVM's software floats.

use fastrand::Rng;
use rustc_apfloat::Round;
use wavesmith_isa::{Element, Opcode, Target};

use super::formats::Format;
use super::{Kernel, kernel_text};

const LANES: u32 = 1024;
const FORMATS: [(Element, &str); 2] = [(Element::Fp8, "fp8"), (Element::Bf8, "bf8")];

fn encode(format: Format, value: f64) -> u32 {
    format.encode(value) as u32
}

fn decode(format: Format, byte: u32) -> f32 {
    format.decode(byte.into()) as f32
}

/// Of a NaN, only the exponent and the quiet bit count.
fn single(value: f32) -> (u32, u32) {
    if value.is_nan() { (0x7fc0_0000, 0x7fc0_0000) } else { (value.to_bits(), u32::MAX) }
}

/// `lane` gives the three inputs of each lane, and its outputs.
pub fn kernel(
    name: String,
    [x, y, z, out]: [&str; 4],
    body: &str,
    mut lane: impl FnMut(u32, &mut Rng) -> ([u32; 3], Vec<(u32, u32)>),
) -> Kernel {
    let mut random = Rng::with_seed(1);
    let lanes: Vec<_> = (0..LANES).map(|id| lane(id, &mut random)).collect();
    Kernel {
        name,
        text: kernel_text(&[x, y, z], out, body),
        lanes: LANES,
        inputs: (0..3).map(|index| lanes.iter().map(|lane| lane.0[index]).collect()).collect(),
        expected: lanes.into_iter().flat_map(|lane| lane.1).collect(),
    }
}

pub fn kernels(target: Target) -> Vec<Kernel> {
    let mut kernels = Vec::new();
    let (singles, bfloats) = ([Element::Bf16, Element::Bf16, Element::F32], [Element::Bf16; 3]);
    let dots = [
        (Opcode::VDot2F32Bf16, "fdot2.f32.bf16", singles),
        (Opcode::VDot2cF32Bf16, "fdot2c.f32.bf16", singles),
        (Opcode::VDot2Bf16Bf16, "fdot2.bf16.bf16", bfloats),
        (Opcode::VDot2F16F16, "fdot2.f16.f16", [Element::F16; 3]),
    ];
    kernels.extend(
        dots.into_iter().filter(|it| target.has(it.0)).map(|(_, name, types)| dot(target, name, types)),
    );
    for (element, name) in FORMATS.into_iter().filter(|_| target.has(Opcode::VCvtF32Fp8)) {
        let format = Format::new(element, target);
        for (second, other) in FORMATS.into_iter().filter(|_| target.has(Opcode::VDot4F32Fp8Fp8)) {
            kernels.push(dot(target, &format!("dot4.f32.{name}.{other}"), [element, second, Element::F32]));
        }
        kernels.extend((0..4).flat_map(|byte| [widen(format, name, byte), stochastic(format, name, byte)]));
        kernels.extend(
            [0, 1]
                .into_iter()
                .flat_map(|half| [widen_pair(format, name, half), narrow_pair(format, name, half)]),
        );
    }
    kernels
}

/// Every byte in every place.
fn bytes(lane: u32) -> u32 {
    u32::from_le_bytes([0, 85, 170, 213].map(|skew| (lane + skew) as u8))
}

fn widen(format: Format, name: &str, byte: u32) -> Kernel {
    let body = format!("%out = call float @llvm.amdgcn.cvt.f32.{name}(i32 %in0, i32 {byte})");
    kernel(format!("cvt.f32.{name} {byte}"), ["i32", "i32", "i32", "float"], &body, |lane, _| {
        ([bytes(lane), 0, 0], vec![single(decode(format, bytes(lane) >> (8 * byte)))])
    })
}

fn widen_pair(format: Format, name: &str, half: u32) -> Kernel {
    let body = format!("%out = call <2 x float> @llvm.amdgcn.cvt.pk.f32.{name}(i32 %in0, i1 {half})");
    kernel(format!("cvt.pk.f32.{name} {half}"), ["i32", "i32", "i32", "<2 x float>"], &body, |lane, _| {
        (
            [bytes(lane), 0, 0],
            [0, 8].map(|shift| single(decode(format, bytes(lane) >> (16 * half + shift)))).into(),
        )
    })
}

/// Each 8-bit float, the midpoint towards the next, and the singles on either side of that.
fn near_boundary(format: Format, lane: u32) -> f32 {
    let (byte, value) = (lane / 4, decode(format, lane / 4));
    let next = Some(decode(format, byte + 1)).filter(|next| next.is_finite() && byte & 0x7f != 0x7f);
    let middle = next
        .map_or(value + (value - decode(format, byte.wrapping_sub(1))) / 2.0, |next| (value + next) / 2.0);
    [value, middle, middle.next_up(), middle.next_down()][lane as usize % 4]
}

fn narrow_pair(format: Format, name: &str, half: u32) -> Kernel {
    let body = format!(
        "%out = call i32 @llvm.amdgcn.cvt.pk.{name}.f32(float %in0, float %in1, i32 %in2, i1 {half})"
    );
    kernel(format!("cvt.pk.{name}.f32 {half}"), ["float", "float", "i32", "i32"], &body, |lane, random| {
        let (values, old) = ([near_boundary(format, lane), f32::from_bits(random.u32(..))], random.u32(..));
        let (mut result, mut known) = (old.to_le_bytes(), [0xff; 4]);
        for (at, value) in (2 * half as usize..).zip(values) {
            let (bits, mask) = format.expected(format.encode(value.into()));
            (result[at], known[at]) = (bits as u8, mask as u8);
        }
        (
            [values[0].to_bits(), values[1].to_bits(), old],
            vec![(u32::from_le_bytes(result), u32::from_le_bytes(known))],
        )
    })
}

/// With no random bit set it rounds toward zero, and with all of them away from it.
fn stochastic(format: Format, name: &str, byte: u32) -> Kernel {
    let body =
        format!("%out = call i32 @llvm.amdgcn.cvt.sr.{name}.f32(float %in0, i32 %in1, i32 %in2, i32 {byte})");
    kernel(format!("cvt.sr.{name}.f32 {byte}"), ["float", "i32", "i32", "i32"], &body, |_, random| {
        let (value, old, goes_up) = (0.1 + 200.0 * random.f32(), random.u32(..), random.bool());
        let new = format
            .rounded(value.into(), if goes_up { Round::TowardPositive } else { Round::TowardZero })
            as u32;
        let result = old & !(0xff << (8 * byte)) | new << (8 * byte);
        ([value.to_bits(), if goes_up { u32::MAX } else { 0 }, old], vec![(result, u32::MAX)])
    })
}

fn dot(target: Target, intrinsic: &str, [first, second, sum]: [Element; 3]) -> Kernel {
    let encode = |element, value| encode(Format::new(element, target), value);
    let name = |element| match element {
        Element::F32 => "float",
        Element::F16 => "half",
        _ => "bfloat",
    };
    let vector = if first.bits() == 8 { "i32".to_owned() } else { format!("<2 x {}>", name(first)) };
    let (scalar, clamp) =
        (name(sum), if first.bits() < sum.bits() && first.bits() == 16 { ", i1 false" } else { "" });
    let (down, up) = if sum.bits() == 16 { ("trunc", "zext") } else { ("bitcast", "bitcast") };
    let body = format!(
        "%bits = {down} i32 %in2 to i{0}
  %addend = bitcast i{0} %bits to {scalar}
  %end = call {scalar} @llvm.amdgcn.{intrinsic}({vector} %in0, {vector} %in1, {scalar} %addend{clamp})
  %raw = bitcast {scalar} %end to i{0}
  %out = {up} i{0} %raw to i32",
        sum.bits()
    );
    kernel(intrinsic.into(), [&vector, &vector, "i32", "i32"], &body, |_, random| {
        let (mut vectors, start) = ([0; 2], f64::from(random.i32(-20..20)) + 0.5);
        let mut total = start;
        for shift in (0..32).step_by(first.bits() as usize) {
            let [x, y] = [0; 2].map(|_| f64::from(random.i32(-4..=4)));
            vectors = [vectors[0] | encode(first, x) << shift, vectors[1] | encode(second, y) << shift];
            total += x * y;
        }
        ([vectors[0], vectors[1], encode(sum, start)], vec![(encode(sum, total), u32::MAX)])
    })
}
