//! Every matrix instruction of CDNA, with each kind of its fields, twice round a loop; and its transposing loads.
//!
//! The layouts are those of AMD's Matrix Instruction Calculator, and for what gfx950 adds of AMD's emulator rocjitsu.

use fastrand::Rng;
use wavesmith_isa::{Element, Feature, Matrix, MatrixFamily, Opcode, Target};

use super::formats::Format;
use super::layout::{Place, Registers};
use super::products::twice;
use super::{Kernel, kernel_text};

const LANES: u32 = 64;
/// By their numbers in the intrinsic.
const CHOICES: [Element; 5] = [Element::Fp8, Element::Bf8, Element::Fp6, Element::Bf6, Element::Fp4];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Variant {
    Plain,
    /// Once only, from a constant.
    Constant(i32),
    /// `cbsz` and `abid`.
    Broadcast(u32, u32),
    Pattern(u32),
    /// A bit for each matrix.
    Negated(u32),
    /// The field of the index.
    Key(u32),
    Formats(usize, usize),
}

pub fn kernels(target: Target) -> Vec<Kernel> {
    let mut kernels = Vec::new();
    for &opcode in Opcode::ALL.iter().filter(|&&opcode| target.has(opcode)) {
        let Some(matrix) = opcode.matrix().filter(|it| it.family != MatrixFamily::Wmma) else { continue };
        let (turn, is_fast) = (opcode as u32, target.has_feature(Feature::FastMfma));
        let mut variants = vec![Variant::Plain, Variant::Constant([0, 2, -5][turn as usize % 3])];
        match (matrix.a, u32::from(matrix.blocks)) {
            (Element::Chosen, _) => {
                variants.extend((0..5).flat_map(|a| [1, 3].map(|step| Variant::Formats(a, (a + step) % 5))))
            }
            (Element::F64, _) if is_fast => variants.extend([1, 6].map(Variant::Negated)),
            (Element::F64, _) => {}
            _ if matrix.sparse => {
                variants.extend((1..32 / target.sparse_index_bits(matrix)).map(Variant::Key))
            }
            (factors, 1) if is_fast && factors != Element::F32 => {}
            (Element::F32, 1) if matrix.side == 16 => variants.extend((1..8).map(Variant::Pattern)),
            (_, 1) => variants.push(Variant::Pattern(1 + turn % 7)),
            (_, blocks) => {
                let cbsz = 1 + turn % blocks.ilog2();
                variants.extend([Variant::Broadcast(cbsz, (1 << cbsz) - 1), Variant::Pattern(1 + turn % 7)]);
            }
        }
        kernels.extend(variants.into_iter().map(|variant| product(target, opcode, matrix, variant)));
    }
    if target.has(Opcode::DsReadB64TrB16) {
        kernels.extend([4, 6, 8, 16].map(columns));
    }
    kernels
}

/// Of element `k` of `depth`, in a row of `a` or a column of `b`.
fn factor_place(matrix: Matrix, element: Element, depth: u32, [block, line, k]: [u32; 3]) -> Place {
    let lines = u32::from(matrix.side * matrix.blocks);
    let (first, per_lane) = (block * u32::from(matrix.side) + line, depth * lines / LANES);
    match per_lane * element.bits() {
        // The second four registers hold the second half of the depth.
        256 => {
            let (half, k) = (k / (depth / 2), k % (depth / 2));
            (first + lines * (k / (per_lane / 2)), half * per_lane / 2 + k % (per_lane / 2))
        }
        _ => (first + lines * (k / per_lane), k % per_lane),
    }
}

fn result_place(matrix: Matrix, [block, row, column]: [u32; 3]) -> Place {
    match (matrix.result, matrix.side) {
        (Element::F64, 4) => (16 * row + 4 * block + column, 0),
        (Element::F64, _) => (16 * (row % 4) + column, row / 4),
        (_, 4) => (4 * block + column, row),
        (_, 16) => (16 * (row / 4) + column, 4 * block + row % 4),
        _ => (32 * (row / 4) % 64 + column, 16 * block + 4 * (row / 8) + row % 4),
    }
}

fn product(target: Target, opcode: Opcode, row: Matrix, variant: Variant) -> Kernel {
    let formats = if let Variant::Formats(a, b) = variant { [a, b] } else { [0; 2] };
    let matrix = match row.a {
        Element::Chosen => Matrix { a: CHOICES[formats[0]], b: CHOICES[formats[1]], ..row },
        _ => row,
    };
    let (mut random, dwords) = (Rng::with_seed(opcode as u64), target.matrix_dwords(matrix));
    let [mut a, mut b, mut c, mut extra, mut result] = [dwords[0], dwords[1], dwords[2], 1, dwords[2]]
        .map(|count| Registers::new(LANES, count, &mut random));
    let [side, blocks, depth] = [matrix.side, matrix.blocks, matrix.depth].map(u32::from);
    let set = |registers: &mut Registers, at: Place, element: Element, value: f64| {
        registers.set(at, element.bits(), Format::new(element, target).encode(value));
    };
    let pick = |random: &mut Rng, element: Element| match element {
        Element::I8 => f64::from(random.i8(..)),
        _ => f64::from(random.i8(-4..=4)) / 2.0,
    };
    // What each lane holds, by slot, and where a sparse element belongs.
    let mut held = [[[0.0; 32]; LANES as usize]; 2];
    let mut places = [[0; 32]; LANES as usize];
    let key = if let Variant::Key(key) = variant { key } else { 0 };
    for (index, (registers, element)) in [(&mut a, matrix.a), (&mut b, matrix.b)].into_iter().enumerate() {
        let slots = u32::from(dwords[index]) * 32 / element.bits();
        for (lane, slot) in (0..LANES).flat_map(|lane| (0..slots).map(move |slot| (lane, slot))) {
            let value = pick(&mut random, element);
            held[index][lane as usize][slot as usize] = value;
            set(registers, (lane, slot), element, value);
            if matrix.sparse && index == 0 {
                let places = &mut places[lane as usize];
                let least = if slot % 2 == 0 { 0 } else { places[slot as usize - 1] + 1 };
                places[slot as usize] = random.u32(least..3 + slot % 2);
                extra.set((lane, key * slots + slot), 2, places[slot as usize].into());
            }
        }
    }
    // Byte 1 scales `a`, and byte 2 `b`.
    let scales = [1, 2].map(|byte| {
        Vec::from_iter((0..LANES).map(|lane| {
            let exponent = if opcode.has_scales() { random.i32(-2..=2) } else { 0 };
            if opcode.has_scales() {
                extra.set((lane, byte), 8, (127 + exponent) as u64);
            }
            2f64.powi(exponent)
        }))
    });
    let term = |[block, row, column]: [u32; 3], kept: u32| {
        let source = match variant {
            Variant::Broadcast(cbsz, abid) => (block >> cbsz << cbsz) + abid,
            _ => block,
        };
        let (lane, slot) =
            factor_place(matrix, matrix.a, depth >> u32::from(matrix.sparse), [source, row, kept]);
        let k = if matrix.sparse { kept / 2 * 4 + places[lane as usize][slot as usize] } else { kept };
        let (other, other_slot) = factor_place(matrix, matrix.b, depth, [block, column, k]);
        let other = match variant {
            Variant::Pattern(blgp) => {
                let rows = [[0, 1, 0, 1], [2, 3, 2, 3], [1, 2, 3, 0], [0; 4], [1; 4], [2; 4], [3; 4]];
                16 * rows[blgp as usize - 1][other as usize / 16] + other % 16
            }
            _ => other,
        };
        let scale = |index: usize, line: u32| scales[index][((k / 32 * side + line) % LANES) as usize];
        held[0][lane as usize][slot as usize]
            * scale(0, row)
            * held[1][other as usize][other_slot as usize]
            * scale(1, column)
    };
    for at in (0..blocks * side * side).map(|it| [it / (side * side), it / side % side, it % side]) {
        let dot: f64 = (0..depth >> u32::from(matrix.sparse)).map(|k| term(at, k)).sum();
        let start =
            f64::from(if let Variant::Constant(value) = variant { value } else { random.i32(-8..=8) });
        let end = match variant {
            Variant::Constant(_) => start + dot,
            Variant::Negated(bits) => {
                let sign = |bit: u32| if bits >> bit & 1 == 0 { 1.0 } else { -1.0 };
                (0..2).fold(start, |sum, _| sign(2) * sum + sign(0) * sign(1) * dot)
            }
            _ => start + 2.0 * dot,
        };
        set(&mut c, result_place(matrix, at), matrix.result, start);
        // The sign of a zero sum is not documented.
        if end != 0.0 || matrix.result == Element::I32 {
            set(&mut result, result_place(matrix, at), matrix.result, end);
        }
    }
    Kernel {
        name: format!("{} {variant:?}", opcode.name()),
        text: product_text(opcode, row, dwords, variant, formats),
        lanes: LANES,
        inputs: vec![a.padded(), b.padded(), c.dwords, extra.dwords, vec![2; LANES as usize]],
        expected: result.dwords.into_iter().zip(result.known).collect(),
    }
}

/// The name of the intrinsic, which is the instruction's on the processor that first had it.
fn intrinsic(opcode: Opcode, matrix: Matrix) -> String {
    let Matrix { side, depth, blocks, .. } = matrix;
    let [c, a] = [matrix.result, matrix.a].map(|element| format!("{element:?}").to_lowercase());
    let per_lane = u32::from(depth) * u32::from(side * blocks) / LANES;
    match (matrix.a, per_lane) {
        (Element::Chosen, _) => format!("mfma.scale.f32.{side}x{side}x{depth}.f8f6f4"),
        (Element::Xf32, _) | (_, 8..) => opcode.name()[2..].replace('_', "."),
        (Element::Bf16, 4) => format!("mfma.f32.{side}x{side}x{depth}bf16.1k"),
        _ => format!("mfma.{c}.{side}x{side}x{depth}{a}"),
    }
}

fn product_text(
    opcode: Opcode,
    matrix: Matrix,
    dwords: [u8; 3],
    variant: Variant,
    formats: [usize; 2],
) -> String {
    let llvm_type = |element: Element, dwords: u8| {
        let (part, count) = match element {
            Element::F64 => ("double", dwords / 2),
            Element::F32 | Element::Xf32 => ("float", dwords),
            Element::F16 => ("half", 2 * dwords),
            Element::Bf16 if dwords >= 4 && (!matrix.sparse || matrix.depth * (matrix.side / 16) == 64) => {
                ("bfloat", 2 * dwords)
            }
            Element::Bf16 => ("i16", 2 * dwords),
            _ if dwords == 2 && !matrix.sparse => ("i64", 1),
            _ => ("i32", dwords),
        };
        (if count == 1 { part.into() } else { format!("<{count} x {part}>") }, part)
    };
    let [(a, _), (b, _), (c, part)] =
        [0, 1, 2].map(|it| llvm_type([matrix.a, matrix.b, matrix.result][it], dwords[it]));
    let fields = match variant {
        _ if matrix.a == Element::Chosen => {
            let scale = if opcode.has_scales() { "%in3" } else { "0" };
            format!("i32 {}, i32 {}, i32 1, i32 {scale}, i32 2, i32 {scale}", formats[0], formats[1])
        }
        Variant::Key(key) => format!("i32 %in3, i32 0, i32 {key}"),
        _ if matrix.sparse => "i32 %in3, i32 0, i32 0".into(),
        Variant::Broadcast(cbsz, abid) => format!("i32 {cbsz}, i32 {abid}, i32 0"),
        Variant::Pattern(blgp) | Variant::Negated(blgp) => format!("i32 0, i32 0, i32 {blgp}"),
        _ => "i32 0, i32 0, i32 0".into(),
    };
    let name = intrinsic(opcode, matrix);
    let call =
        |sum: &str| format!("%out = call {c} @llvm.amdgcn.{name}({a} %in0, {b} %in1, {c} {sum}, {fields})");
    let body = match variant {
        Variant::Constant(value) => {
            let number = if part == "i32" { value.to_string() } else { format!("{value}.0") };
            call(&if c == part { number } else { format!("splat ({part} {number})") })
        }
        _ => twice(&c, &call("%sum")),
    };
    kernel_text(&[&a, &b, &c, "i32", "i32"], &c, &body)
}

/// Four matrices of 16 columns go to LDS by rows, and each lane loads a column.
fn columns(bits: u32) -> Kernel {
    let (mut random, dwords) = (Rng::with_seed(bits.into()), if bits == 6 { 3 } else { 2 });
    let [mut memory, mut result] = [0; 2].map(|_| Registers::new(LANES, dwords, &mut random));
    let rows = u32::from(dwords) * 32 / bits;
    for (lane, row) in (0..LANES).flat_map(|lane| (0..rows).map(move |row| (lane, row))) {
        let value = random.u64(..);
        memory.set((lane / 16 * 16, 16 * row + lane % 16), bits, value);
        result.set((lane, row), bits, value);
    }
    let ty = format!("<{dwords} x i32>");
    let (loaded, width) = (if bits == 16 { "<4 x i16>" } else { &ty }, 32 * dwords);
    // The rows lie in the opposite order of the lanes, and after an offset.
    let body = format!(
        "%place = xor i32 %lane, 63
  %base = getelementptr {ty}, ptr addrspace(3) @shared, i32 %place
  %at = getelementptr inbounds i8, ptr addrspace(3) %base, i32 64
  store {ty} %in0, ptr addrspace(3) %at
  fence syncscope(\"workgroup\") acq_rel
  %column = call {loaded} @llvm.amdgcn.ds.read.tr{bits}.b{width}(ptr addrspace(3) %at)
  %out = bitcast {loaded} %column to {ty}"
    );
    Kernel {
        name: format!("ds_read_b{width}_tr_b{bits}"),
        text: kernel_text(&[&ty], &ty, &body)
            + "@shared = addrspace(3) global [2048 x i8] poison, align 16\n",
        lanes: LANES,
        inputs: vec![memory.padded()],
        expected: result.padded_expectation(),
    }
}
