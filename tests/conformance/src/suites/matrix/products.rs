//! Every matrix instruction of RDNA, with each of its modifiers, twice round a loop; and the transposing loads.

use fastrand::Rng;
use wavesmith_isa::{Element, Matrix, MatrixFamily, Opcode, Target};

use super::formats::Format;
use super::layout::{Layout, Registers};
use super::{Kernel, kernel_text};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Variant {
    Plain,
    /// Once only, from a constant.
    Constant(i64),
    /// `a` and the accumulator.
    Negated,
    Signed {
        a: bool,
        b: bool,
    },
    Saturated,
    HighHalves,
    /// The low halves must survive.
    Tied,
    /// The index is this field of its register.
    Key(u32),
}

pub fn kernels(target: Target) -> Vec<Kernel> {
    let mut kernels = Vec::new();
    for &opcode in Opcode::ALL.iter().filter(|&&opcode| target.has(opcode)) {
        let Some(matrix) = opcode.matrix().filter(|it| it.family == MatrixFamily::Wmma) else { continue };
        let layout = Layout::new(target, matrix);
        let mut variants =
            vec![Variant::Plain, Variant::Constant(0), Variant::Constant(2), Variant::Constant(-5)];
        if matrix.result == Element::I32 {
            variants.extend([true, false].map(|a| Variant::Signed { a, b: !a }));
            variants.push(Variant::Saturated);
        }
        variants.extend((matrix.a == Element::F16).then_some(Variant::Negated));
        if layout.replicated && matrix.result.bits() == 16 {
            variants.extend([Variant::HighHalves, Variant::Tied]);
        }
        if matrix.sparse {
            variants.extend((1..32 / target.sparse_index_bits(matrix)).map(Variant::Key));
        }
        kernels.extend(variants.into_iter().map(|variant| product(target, opcode, layout, variant)));
    }
    if target.has(Opcode::GlobalLoadTrB64) {
        kernels.extend([8, 16].map(|bits| transposed(target, bits)));
    }
    kernels
}

fn product(target: Target, opcode: Opcode, layout: Layout, variant: Variant) -> Kernel {
    let Layout { matrix, lanes, replicated } = layout;
    let (mut random, dwords) = (Rng::with_seed(opcode as u64), target.matrix_dwords(matrix));
    let [mut a, mut b, mut c, mut index, mut result] = [dwords[0], dwords[1], dwords[2], 1, dwords[2]]
        .map(|count| Registers::new(lanes, count, &mut random));
    let encode = |element, value| Format::new(element, target).encode(value);
    let signed = match variant {
        Variant::Signed { a, b } => [a, b],
        _ => [variant == Variant::Saturated; 2],
    };
    let pick = |random: &mut Rng, element: Element, signed: bool| match element {
        Element::Iu8 | Element::Iu4 => {
            random.i64(0..1 << element.bits()) - (i64::from(signed) << (element.bits() - 1))
        }
        _ => random.i64(-2..=2),
    };
    let (depth, key) = (u32::from(matrix.depth), if let Variant::Key(key) = variant { key } else { 0 });
    let (mut rows, mut columns) = ([[0; 64]; 16], [[0; 64]; 16]);
    for (line, k) in (0..16).flat_map(|line| (0..depth).map(move |k| (line, k))) {
        let value = pick(&mut random, matrix.b, signed[1]);
        columns[line as usize][k as usize] = value;
        layout
            .factor(line, k)
            .into_iter()
            .for_each(|at| b.set(at, matrix.b.bits(), encode(matrix.b, value as f64)));
        if !matrix.sparse {
            let value = pick(&mut random, matrix.a, signed[0]);
            rows[line as usize][k as usize] = value;
            layout
                .factor(line, k)
                .into_iter()
                .for_each(|at| a.set(at, matrix.a.bits(), encode(matrix.a, value as f64)));
        } else if k % 4 == 0 {
            let ((lane, slot), first) = (layout.sparse_pair(line, k), random.u32(0..3));
            for (slot, place) in [(slot, first), (slot + 1, random.u32(first + 1..4))] {
                let value = pick(&mut random, matrix.a, signed[0]);
                rows[line as usize][(k + place) as usize] = value;
                a.set((lane, slot), matrix.a.bits(), encode(matrix.a, value as f64));
                index.set((lane, slot + key * target.sparse_index_bits(matrix) / 2), 2, place.into());
            }
        }
    }
    let (bits, is_high) = (matrix.result.bits(), matches!(variant, Variant::HighHalves | Variant::Tied));
    for (row, column) in (0..16).flat_map(|row| (0..16).map(move |column| (row, column))) {
        let dot: i64 = rows[row as usize].iter().zip(columns[column as usize]).map(|(x, y)| x * y).sum();
        let start = match variant {
            Variant::Constant(value) => value,
            Variant::Saturated => i64::from([i32::MIN + 9, 7, i32::MAX - 9][random.usize(..3)]),
            _ => random.i64(-8..=8),
        };
        let end = match variant {
            Variant::Constant(_) => start + dot,
            Variant::Negated => -start - dot,
            Variant::Saturated => (start + 2 * dot).clamp(i32::MIN.into(), i32::MAX.into()),
            _ => start + 2 * dot,
        };
        let (lane, slot) = layout.accumulator(row, column);
        let at = (lane, if replicated && bits == 16 { 2 * slot + u32::from(is_high) } else { slot });
        c.set(at, bits, encode(matrix.result, start as f64));
        // The sign of a zero sum is not documented.
        if end != 0 || matrix.result == Element::I32 {
            result.set(at, bits, encode(matrix.result, end as f64));
        }
        if variant == Variant::Tied {
            let other = random.u32(..).into();
            [&mut c, &mut result].into_iter().for_each(|it| it.set((lane, 2 * slot), 16, other));
        }
    }
    Kernel {
        name: format!("{} {variant:?}", opcode.name()),
        text: product_text(target, opcode, matrix, variant, signed),
        lanes,
        inputs: vec![a.dwords, b.dwords, c.dwords, index.dwords, vec![2; lanes as usize]],
        expected: result.dwords.into_iter().zip(result.known).collect(),
    }
}

/// LLVM's type for so many dwords of `element`, and that of each of its parts.
fn llvm_type(element: Element, dwords: u8) -> (String, &'static str) {
    let (part, count) = match element {
        Element::F32 => ("float", dwords),
        Element::F16 => ("half", 2 * dwords),
        Element::Bf16 => ("i16", 2 * dwords),
        _ => ("i32", dwords),
    };
    (if count == 1 { part.into() } else { format!("<{count} x {part}>") }, part)
}

fn product_text(
    target: Target,
    opcode: Opcode,
    matrix: Matrix,
    variant: Variant,
    signed: [bool; 2],
) -> String {
    let dwords = target.matrix_dwords(matrix);
    let [(a, _), (b, _), (c, part)] =
        [0, 1, 2].map(|it| llvm_type([matrix.a, matrix.b, matrix.result][it], dwords[it]));
    let index_bits = if matrix.sparse { target.sparse_index_bits(matrix) } else { 32 };
    let index = format!("i{index_bits}");
    let key = if let Variant::Key(key) = variant { key } else { 0 };
    let call = |first: &str, sum: &str| {
        let is_integer = matrix.result == Element::I32;
        let sign = |index: usize| if is_integer { format!("i1 {}, ", signed[index]) } else { String::new() };
        let mut args = format!("{}{a} {first}, {}{b} %in1, {c} {sum}", sign(0), sign(1));
        args.extend(matrix.sparse.then(|| format!(", {index} %index")));
        if is_integer || (matrix.result.bits() == 16 && !matrix.sparse) {
            args += &format!(
                ", i1 {}",
                matches!(variant, Variant::Saturated | Variant::HighHalves | Variant::Tied)
            );
        }
        let tied = if variant == Variant::Tied { ".tied" } else { "" };
        format!("%out = call {c} @llvm.amdgcn.{}{tied}({args})", opcode.name()[2..].replace('_', "."))
    };
    let narrowed = if index_bits == 32 { "bitcast" } else { "trunc" };
    let mut body =
        format!("%key = lshr i32 %in3, {}\n  %index = {narrowed} i32 %key to {index}\n  ", key * index_bits);
    body += &match variant {
        Variant::Constant(value) if part == "i16" => {
            call("%in0", &format!("splat (i16 {})", Format::new(matrix.result, target).encode(value as f64)))
        }
        Variant::Constant(value) if part == "i32" => call("%in0", &format!("splat (i32 {value})")),
        Variant::Constant(value) => call("%in0", &format!("splat ({part} {value}.0)")),
        Variant::Negated => format!("%a = fneg {a} %in0\n  %c = fneg {c} %in2\n  {}", call("%a", "%c")),
        _ => twice(&c, &call("%in0", "%sum")),
    };
    kernel_text(&[&a, &b, &c, "i32", "i32"], &c, &body)
}

/// A loop of `%in4` trips round `call`, which makes `%out` from `%sum`, at first `%in2`. Their type is `c`.
pub fn twice(c: &str, call: &str) -> String {
    format!(
        "%trips = call i32 @llvm.amdgcn.readfirstlane(i32 %in4)
  br label %loop
loop:
  %done = phi i32 [0, %start], [%next, %loop]
  %sum = phi {c} [%in2, %start], [%out, %loop]
  {call}
  %next = add i32 %done, 1
  %more = icmp ult i32 %next, %trips
  br i1 %more, label %loop, label %end
end:"
    )
}

/// A matrix that is stored by rows, loaded so that each lane holds part of a column, as the accumulator's lanes do.
fn transposed(target: Target, bits: u32) -> Kernel {
    let matrix = Opcode::VWmmaF3216x16x16F16.matrix().expect("it is a matrix instruction");
    let (layout, mut random) = (Layout::new(target, matrix), Rng::with_seed(bits.into()));
    let dwords = target.transposed_dwords(bits as u8 / 8);
    let mut memory = Registers::new(layout.lanes, dwords, &mut random);
    let mut result = Registers::new(layout.lanes, dwords, &mut random);
    for (row, column) in (0..16).flat_map(|row| (0..16).map(move |column| (row, column))) {
        let value = random.u32(..).into();
        memory.set((0, 16 * row + column), bits, value);
        result.set(layout.accumulator(row, column), bits, value);
    }
    // Lanes from 32 on give an address that would fault.
    let offset =
        |lane: u32| if lane < 32 { (lane / 16 * 8 + lane % 8) * 16 + lane / 8 % 2 * 8 } else { 1 << 28 };
    let ty = llvm_type(if bits == 16 { Element::Bf16 } else { Element::Iu8 }, dwords).0;
    let body = format!(
        "%from = getelementptr i{bits}, ptr addrspace(1) %buffer0, i32 %in1
  %out = call {ty} @llvm.amdgcn.global.load.tr.b{}(ptr addrspace(1) %from)",
        8 * bits
    );
    Kernel {
        name: format!("global_load_tr_b{}", 8 * bits),
        text: kernel_text(&["i32", "i32"], &ty, &body),
        lanes: layout.lanes,
        inputs: vec![memory.dwords, (0..layout.lanes).map(offset).collect()],
        expected: result.dwords.into_iter().zip(result.known).collect(),
    }
}
