//! The other vector instructions that came with gfx950: every scaled conversion in each place, and those on bits.

use fastrand::Rng;
use rustc_apfloat::Round;
use wavesmith_isa::{Conversion, Element, Opcode, Target};

use super::floats::kernel;
use super::formats::Format;
use super::layout::Registers;
use super::{Kernel, kernel_text};

const LANES: u32 = 256;

pub fn kernels(target: Target) -> Vec<Kernel> {
    let mut kernels = Vec::new();
    for &opcode in Opcode::ALL.iter().filter(|&&opcode| target.has(opcode)) {
        let Some(it) = opcode.conversion() else { continue };
        let [from, to] = places(it);
        // Each place of the source and of the result, if not each pair of them.
        kernels
            .extend((0..from.max(to)).map(|at| conversion(target, opcode, it, [at % from, (at + 1) % to])));
    }
    if target.has(Opcode::VBitop3B32) {
        kernels.extend([0x00, 0x1e, 0x69, 0x80, 0xb4, 0xca, 0xe8, 0xf0].map(|table| bit_table(32, table)));
        kernels.extend([0x2d, 0xe8].map(|table| bit_table(16, table)));
        kernels.extend([prng(), shifted("i8", -128), shifted("u8", 0), swap(16), swap(32)]);
        kernels.extend([Element::Bf16, Element::F16].map(|element| narrowed(target, element)));
        kernels.extend([Element::F32, Element::F16].map(|element| extrema(target, element)));
    }
    kernels
}

fn llvm_name(element: Element) -> &'static str {
    match element {
        Element::F32 => "float",
        Element::F16 => "half",
        Element::Bf16 => "bfloat",
        _ => "i32",
    }
}

/// In how many places of a dword the intrinsic can have its floats, and its results.
fn places(it: Conversion) -> [u32; 2] {
    let count = |element: Element| (32 / (element.bits() * u32::from(it.count))).max(1);
    [if it.from.bits() > 8 { 1 } else { count(it.from) }, count(it.to)]
}

fn conversion(target: Target, opcode: Opcode, it: Conversion, at: [u32; 2]) -> Kernel {
    let (mut random, count) = (Rng::with_seed(opcode as u64), u32::from(it.count));
    let [from, to] = [it.from, it.to].map(|element| Format::new(element, target));
    let dwords = [it.from, it.to].map(|element| (element.bits() * count).div_ceil(32) as u8);
    let is_split = it.from == Element::F32 && !it.stochastic;
    let per_source = dwords[0] >> u8::from(is_split);
    let [mut first, mut second, mut old, mut seeds, mut scales, mut result] =
        [per_source, per_source, 1, 1, 1, dwords[1]].map(|dwords| Registers::new(LANES, dwords, &mut random));
    let narrows = it.to.bits() < it.from.bits();
    for lane in 0..LANES {
        let exponent = if it.scaled { random.i32(-3..=3) } else { 0 };
        scales.set((lane, 0), 32, ((127 + exponent) as u64) << 23 | random.u64(..1 << 23));
        // No random bit rounds toward zero. Set ones, of which the top ones outlast a few steps, round away from it.
        let goes_up = count <= 2 && random.bool();
        seeds.set((lane, 0), 32, if goes_up { u64::MAX } else { 0 });
        let kept = random.u64(..);
        old.set((lane, 0), 32, kept);
        // llc 22 loses the old bits of these. `tests/files/matrices/random-nibbles.ll` checks ours.
        if places(it)[1] > 1 && !(it.stochastic && count == 2) {
            result.set((lane, 0), 32, kept);
        }
        for index in 0..count {
            let bits = match narrows {
                // Floats of the result, midpoints and what lies between, but only some that overflow.
                true => {
                    let near = to.decode(random.u64(..to.sign() * 7 / 8))
                        * (1.0 + f64::from(random.u8(..32)) / 64.0);
                    let sign = if it.stochastic || random.bool() { 1.0 } else { -1.0 };
                    from.encode(sign * near * 2f64.powi(exponent))
                }
                false => u64::from(lane + 37 * index),
            };
            let (source, slot) = if is_split { (index % 2, index / 2) } else { (0, at[0] * count + index) };
            [&mut first, &mut second][source as usize].set((lane, slot), it.from.bits(), bits);
            let round = match (it.stochastic, goes_up) {
                (false, _) => Round::NearestTiesToEven,
                (true, false) => Round::TowardZero,
                (true, true) => Round::TowardPositive,
            };
            let exact = from.decode(bits) * 2f64.powi(if narrows { -exponent } else { exponent });
            let (value, known) = to.expected(to.rounded(exact, round));
            result.set_some((lane, at[1] * count + index), it.to.bits(), value, known);
        }
    }
    let vector = |element: Element, dwords: u8| match u32::from(dwords) * 32 / element.bits() {
        _ if element.bits() <= 8 && dwords == 1 => "i32".to_owned(),
        _ if element.bits() <= 8 => format!("<{dwords} x i32>"),
        1 => llvm_name(element).to_owned(),
        count => format!("<{count} x {}>", llvm_name(element)),
    };
    let source = vector(it.from, per_source);
    let out = if (it.to.bits(), count) == (8, 2) { "<2 x i16>".to_owned() } else { vector(it.to, dwords[1]) };
    let mut args = Vec::from_iter((places(it)[1] > 1).then(|| format!("{out} %in2")));
    let is_half = (it.from.bits(), count) == (16, 1);
    args.push(if is_half { format!("{} %low", llvm_name(it.from)) } else { format!("{source} %in0") });
    args.extend(is_split.then(|| format!("{source} %in1")));
    args.extend(it.stochastic.then(|| "i32 %in3".to_owned()));
    args.extend(it.scaled.then(|| "float %in4".to_owned()));
    for (places, at) in places(it).into_iter().zip(at).filter(|&(places, _)| places > 1) {
        args.push(format!("{} {at}", if places == 2 { "i1" } else { "i32" }));
    }
    let low = if is_half { format!("%low = extractelement {source} %in0, i32 0\n  ") } else { String::new() };
    let name = opcode.name()[2..].replace('_', ".");
    let body = format!("{low}%out = call {out} @llvm.amdgcn.{name}({})", args.join(", "));
    Kernel {
        name: format!("{} {at:?}", opcode.name()),
        text: kernel_text(
            &[&source, &source, if dwords[1] == 1 { &out } else { "i32" }, "i32", "float"],
            &out,
            &body,
        ),
        lanes: LANES,
        inputs: [first, second, old, seeds, scales].map(|it| it.padded()).into(),
        expected: result.padded_expectation(),
    }
}

/// A kernel on three random dwords.
fn on_dwords(name: String, body: &str, expected: impl Fn([u32; 3]) -> u32) -> Kernel {
    kernel(name, ["i32"; 4], body, |_, random| {
        let inputs = [0; 3].map(|_| (random.i32(..) >> random.u32(..32)) as u32);
        (inputs, vec![(expected(inputs), u32::MAX)])
    })
}

fn bit_table(width: u32, table: u32) -> Kernel {
    let (down, up) = if width == 16 { ("trunc", "zext") } else { ("bitcast", "bitcast") };
    let mut body = String::from_iter((0..3).map(|it| format!("%x{it} = {down} i32 %in{it} to i{width}\n  ")));
    body += &format!(
        "%y = call i{width} @llvm.amdgcn.bitop3(i{width} %x0, i{width} %x1, i{width} %x2, i32 {table})
  %out = {up} i{width} %y to i32"
    );
    on_dwords(format!("bitop3.i{width} {table:#04x}"), &body, |inputs| {
        let row = |bit: u32| inputs.iter().fold(0, |row, input| 2 * row + (input >> bit & 1));
        (0..width).map(|bit| (table >> row(bit) & 1) << bit).sum()
    })
}

fn prng() -> Kernel {
    let body = "%out = call i32 @llvm.amdgcn.prng.b32(i32 %in0)";
    on_dwords("prng".into(), body, |[bits, ..]| (bits << 1) ^ (197 * (bits >> 31)))
}

fn shifted(kind: &str, lowest: i32) -> Kernel {
    let body = format!(
        "%pair = call i16 @llvm.amdgcn.ashr.pk.{kind}.i32(i32 %in0, i32 %in1, i32 %in2)
  %frozen = freeze i16 %pair
  %out = insertelement <2 x i16> splat (i16 7), i16 %frozen, i32 1"
    );
    kernel(format!("ashr.pk.{kind}"), ["i32", "i32", "i32", "<2 x i16>"], &body, |_, random| {
        let inputs = [0; 3].map(|_| (random.i32(..) >> random.u32(..32)) as u32);
        let byte =
            |value: u32| u32::from((value as i32 >> (inputs[2] % 32)).clamp(lowest, lowest + 255) as u8);
        (inputs, vec![(byte(inputs[1]) << 24 | byte(inputs[0]) << 16 | 7, u32::MAX)])
    })
}

/// The first input is used again afterwards, so it needs a copy.
fn swap(run: u32) -> Kernel {
    let body = format!(
        "%both = call {{i32, i32}} @llvm.amdgcn.permlane{run}.swap(i32 %in0, i32 %in1, i1 false, i1 false)
  %x = extractvalue {{i32, i32}} %both, 0
  %y = extractvalue {{i32, i32}} %both, 1
  %sum = add i32 %x, %in0
  %half = insertelement <2 x i32> poison, i32 %sum, i32 0
  %out = insertelement <2 x i32> %half, i32 %y, i32 1"
    );
    kernel(format!("permlane{run}.swap"), ["i32", "i32", "i32", "<2 x i32>"], &body, |lane, _| {
        let [first, second] = [1 << 12, 1 << 20].map(|mark| move |lane: u32| mark + lane);
        let (x, y) = if lane & run == 0 {
            (first(lane), first(lane + run))
        } else {
            (second(lane - run), second(lane))
        };
        ([first(lane), second(lane), 0], vec![(x + first(lane), u32::MAX), (y, u32::MAX)])
    })
}

/// Two singles that are rounded together, and one alone.
fn narrowed(target: Target, element: Element) -> Kernel {
    let (ty, format) = (llvm_name(element), Format::new(element, target));
    let body = format!(
        "%opposite = fneg float %in1
  %x = fptrunc float %in0 to {ty}
  %y = fptrunc float %opposite to {ty}
  %z = fptrunc float %in2 to {ty}
  %one = insertelement <4 x {ty}> zeroinitializer, {ty} %x, i32 0
  %two = insertelement <4 x {ty}> %one, {ty} %y, i32 1
  %out = insertelement <4 x {ty}> %two, {ty} %z, i32 3"
    );
    kernel(
        format!("fptrunc to {ty}"),
        ["float", "float", "float", &format!("<4 x {ty}>")],
        &body,
        |_, random| {
            let inputs = [0, 0x7fff, 0xfff].map(|cleared| random.u32(..) & !cleared);
            let [x, y, z] = [inputs[0], inputs[1] ^ 1 << 31, inputs[2]].map(|bits| {
                let (value, known) = format.expected(format.encode(f32::from_bits(bits).into()));
                (value as u32, known as u32 & 0xffff)
            });
            (inputs, vec![(y.0 << 16 | x.0, y.1 << 16 | x.1), (z.0 << 16, z.1 << 16 | 0xffff)])
        },
    )
}

/// A minimum of three, and a maximum of two, among zeros and NaNs.
fn extrema(target: Target, element: Element) -> Kernel {
    let (ty, format, width) = (llvm_name(element), Format::new(element, target), element.bits());
    let (down, up) = if width == 16 { ("trunc", "zext") } else { ("bitcast", "bitcast") };
    let unpack = |it| {
        format!("%b{it} = {down} i32 %in{it} to i{width}\n  %x{it} = bitcast i{width} %b{it} to {ty}\n  ")
    };
    let body = String::from_iter((0..3).map(unpack))
        + &format!(
            "%two = call {ty} @llvm.minimum({ty} %x0, {ty} %x1)
  %three = call {ty} @llvm.minimum({ty} %two, {ty} %x2)
  %end = call {ty} @llvm.maximum({ty} %three, {ty} -1.0)
  %bits = bitcast {ty} %end to i{width}
  %out = {up} i{width} %bits to i32"
        );
    kernel(format!("minimum3 of {ty}"), ["i32"; 4], &body, |_, random| {
        let values = [0; 3].map(|_| [0.0, -0.0, 0.0, 1.5, 3.0, -0.75, -2.0, f64::NAN][random.usize(..8)]);
        let least = values.into_iter().min_by(f64::total_cmp).unwrap_or_default();
        let end = if values.iter().any(|it| it.is_nan()) { f64::NAN } else { least.max(-1.0) };
        let (value, known) = format.expected(format.encode(end));
        (values.map(|value| format.encode(value) as u32), vec![(value as u32, known as u32)])
    })
}
