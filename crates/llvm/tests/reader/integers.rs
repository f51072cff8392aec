//! Integers of every kind of width, against Rust's 128-bit arithmetic.

use crate::Function;

const WIDTHS: [u32; 12] = [1, 3, 8, 12, 16, 24, 32, 33, 64, 65, 100, 128];

#[derive(Clone, Copy)]
struct Width(u32);

impl Width {
    fn mask(self) -> u128 {
        u128::MAX >> (128 - self.0)
    }

    fn signed(self, bits: u128) -> i128 {
        (bits << (128 - self.0)) as i128 >> (128 - self.0)
    }

    fn signed_max(self) -> i128 {
        (self.mask() >> 1) as i128
    }

    fn clamp(self, value: i128) -> u128 {
        value.clamp(!self.signed_max(), self.signed_max()) as u128
    }

    fn edges(self) -> Vec<u128> {
        let (top, pattern) = (1 << (self.0 - 1), 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
        let mut values = [0, 1, 7, top - 1, top, u128::MAX, u64::MAX.into(), pattern]
            .map(|bits| bits & self.mask())
            .to_vec();
        values.sort_unstable();
        values.dedup();
        values
    }

    fn shifts(self) -> impl Iterator<Item = u128> {
        [0, 1, 31, 63, 64, 65, self.0 - 1].into_iter().filter(move |&amount| amount < self.0).map(u128::from)
    }

    /// In `body`, `T` stands for the type.
    fn function(self, arity: usize, result: &str, body: &str) -> Function {
        let ty = format!("i{}", self.0);
        Function::new(&vec![ty.as_str(); arity], &result.replace('T', &ty), &body.replace('T', &ty))
    }
}

/// `expected` gives nothing where the result is poison.
fn check_binary(result: &str, body: &str, expected: impl Fn(Width, u128, u128) -> Option<u128>) {
    for width in WIDTHS.map(Width) {
        let function = width.function(2, result, body);
        for (a, b) in width.edges().into_iter().flat_map(|a| width.edges().into_iter().map(move |b| (a, b))) {
            if let Some(bits) = expected(width, a, b) {
                function.check(&[a, b], if result == "T" { bits & width.mask() } else { bits });
            }
        }
    }
}

fn instruction(name: &str, expected: impl Fn(Width, u128, u128) -> Option<u128>) {
    check_binary("T", &format!("%r = {name} T %a, %b"), expected);
}

fn intrinsic(name: &str, expected: impl Fn(Width, u128, u128) -> u128) {
    check_binary("T", &format!("%r = call T @llvm.{name}.T(T %a, T %b)"), |w, a, b| Some(expected(w, a, b)));
}

#[test]
fn sums_products_and_logic() {
    instruction("add", |_, a, b| Some(a.wrapping_add(b)));
    instruction("sub", |_, a, b| Some(a.wrapping_sub(b)));
    instruction("mul", |_, a, b| Some(a.wrapping_mul(b)));
    instruction("xor", |_, a, b| Some(a ^ b));
}

#[test]
fn quotients_and_remainders() {
    let signed = |w: Width, a, b| {
        Some((w.signed(a), w.signed(b))).filter(|&(a, b)| b != 0 && (a, b) != (!w.signed_max(), -1))
    };
    instruction("udiv", |_, a, b| a.checked_div(b));
    instruction("urem", |_, a, b| a.checked_rem(b));
    instruction("sdiv", |w, a, b| signed(w, a, b).map(|(a, b)| (a / b) as u128));
    instruction("srem", |w, a, b| signed(w, a, b).map(|(a, b)| (a % b) as u128));
}

#[test]
fn comparisons() {
    let compare = |name: &str, holds: fn(Width, u128, u128) -> bool| {
        check_binary("i1", &format!("%r = icmp {name} T %a, %b"), |w, a, b| Some(holds(w, a, b).into()));
    };
    compare("eq", |_, a, b| a == b);
    compare("ne", |_, a, b| a != b);
    compare("ule", |_, a, b| a <= b);
    compare("ugt", |_, a, b| a > b);
    compare("slt", |w, a, b| w.signed(a) < w.signed(b));
    compare("sge", |w, a, b| w.signed(a) >= w.signed(b));
    check_binary("i8", "%r = call i8 @llvm.scmp.i8.T(T %a, T %b)", |w, a, b| {
        Some((w.signed(a).cmp(&w.signed(b)) as u8).into())
    });
}

#[test]
fn bounds_and_saturation() {
    intrinsic("umin", |_, a, b| a.min(b));
    intrinsic("smax", |w, a, b| w.signed(a).max(w.signed(b)) as u128);
    intrinsic("uadd.sat", |w, a, b| a.saturating_add(b).min(w.mask()));
    intrinsic("usub.sat", |_, a, b| a.saturating_sub(b));
    intrinsic("sadd.sat", |w, a, b| w.clamp(w.signed(a).saturating_add(w.signed(b))));
    intrinsic("ssub.sat", |w, a, b| w.clamp(w.signed(a).saturating_sub(w.signed(b))));
}

#[test]
fn overflow() {
    let check = |name: &str, fits: fn(Width, u128, u128) -> bool| {
        let body = format!(
            "%pair = call {{ T, i1 }} @llvm.{name}.with.overflow.T(T %a, T %b)\n%r = extractvalue {{ T, i1 }} %pair, 1"
        );
        check_binary("i1", &body, |w, a, b| Some((!fits(w, a, b)).into()));
    };
    fn fits(w: Width, exact: Option<i128>) -> bool {
        exact.is_some_and(|value| w.clamp(value) == value as u128)
    }
    check("uadd", |w, a, b| a.checked_add(b).is_some_and(|sum| sum <= w.mask()));
    check("usub", |_, a, b| a >= b);
    check("umul", |w, a, b| a.checked_mul(b).is_some_and(|product| product <= w.mask()));
    check("sadd", |w, a, b| fits(w, w.signed(a).checked_add(w.signed(b))));
    check("ssub", |w, a, b| fits(w, w.signed(a).checked_sub(w.signed(b))));
    check("smul", |w, a, b| fits(w, w.signed(a).checked_mul(w.signed(b))));
}

#[test]
fn shifts() {
    for width in WIDTHS.map(Width) {
        let [left, right, signed] =
            ["shl", "lshr", "ashr"].map(|name| width.function(2, "T", &format!("%r = {name} T %a, %b")));
        let [funnel_left, funnel_right] = ["fshl", "fshr"]
            .map(|name| width.function(3, "T", &format!("%r = call T @llvm.{name}.T(T %a, T %b, T %c)")));
        let saturating = width.function(2, "T", "%r = call T @llvm.ushl.sat.T(T %a, T %b)");
        let (mask, bits) = (width.mask(), u128::from(width.0));
        for (a, n) in width.edges().into_iter().flat_map(|a| width.shifts().map(move |n| (a, n))) {
            left.check(&[a, n], a << n & mask);
            right.check(&[a, n], a >> n);
            signed.check(&[a, n], (width.signed(a) >> n) as u128 & mask);
            saturating.check(&[a, n], if (a << n & mask) >> n == a { a << n } else { mask });
            let (b, wrapped) = (!a.rotate_left(5) & mask, if n + bits <= mask { n + bits } else { n });
            funnel_left.check(&[a, b, wrapped], (a << n | b >> 1 >> (bits - 1 - n)) & mask);
            funnel_right.check(&[a, b, wrapped], (b >> n | a << 1 << (bits - 1 - n)) & mask);
        }
    }
}

#[test]
fn bit_counts_and_reversals() {
    for width in WIDTHS.map(Width) {
        let check = |name: &str, flag: &str, expected: &dyn Fn(u128) -> u128| {
            let function = width.function(1, "T", &format!("%r = call T @llvm.{name}.T(T %a{flag})"));
            width.edges().into_iter().for_each(|a| function.check(&[a], expected(a) & width.mask()));
        };
        let spare = 128 - width.0;
        check("ctpop", "", &|a| a.count_ones().into());
        check("ctlz", ", i1 false", &|a| (a.leading_zeros() - spare).into());
        check("cttz", ", i1 false", &|a| a.trailing_zeros().min(width.0).into());
        check("abs", ", i1 false", &|a| width.signed(a).unsigned_abs());
        check("bitreverse", "", &|a| a.reverse_bits() >> spare);
    }
    Width(48)
        .function(1, "T", "%r = call T @llvm.bswap.T(T %a)")
        .check(&[0x0102_0304_0506], 0x0605_0403_0201);
    Width(80)
        .function(1, "T", "%r = call T @llvm.bswap.T(T %a)")
        .check(&[0x0102_0304_0506_0708_090a], 0x0a09_0807_0605_0403_0201);
}

#[test]
fn truncation_and_extension() {
    for (narrow, wide) in
        WIDTHS.into_iter().flat_map(|a| WIDTHS.map(|b| (Width(a), Width(b)))).filter(|(a, b)| a.0 < b.0)
    {
        let cast = |name, from: Width, to: Width| {
            from.function(1, &format!("i{}", to.0), &format!("%r = {name} T %a to i{}", to.0))
        };
        let (zext, sext, trunc) =
            (cast("zext", narrow, wide), cast("sext", narrow, wide), cast("trunc", wide, narrow));
        for a in narrow.edges() {
            zext.check(&[a], a);
            sext.check(&[a], narrow.signed(a) as u128 & wide.mask());
        }
        wide.edges().into_iter().for_each(|a| trunc.check(&[a], a & narrow.mask()));
    }
}

#[test]
fn literals_of_any_size() {
    let plus = |literal: &str| Function::new(&["i128"], "i128", &format!("%r = add i128 %a, {literal}"));
    plus("170141183460469231731687303715884105727").check(&[0], i128::MAX as u128);
    plus("-18446744073709551617").check(&[0], (-18446744073709551617i128) as u128);
    plus("u0x10000000000000002").check(&[0], (1 << 64) + 2);
}

#[test]
fn a_switch_finds_every_case() {
    // More ranges than one chain tests, some of several values, with shared targets and one that is the default.
    let target = |case: u128| ["x", "x", "y", "z", "done", "x", "y"][case as usize % 7];
    let cases: String =
        (3..40).chain([255]).map(|case| format!("i8 {case}, label %{}\n", target(case))).collect();
    let body = format!(
        "switch i8 %a, label %done [ {cases} ]
        x: br label %done
        y: br label %done
        z: br label %done
        done: %r = phi i32 [ 0, %entry ], [ 0, %entry ], [ 1, %x ], [ 2, %y ], [ 3, %z ]"
    );
    let function = Function::new(&["i8"], "i32", &body);
    for value in 0..256 {
        let label = if (3..40).contains(&value) || value == 255 { target(value) } else { "done" };
        function.check(
            &[value],
            ["done", "x", "y", "z"].iter().position(|&known| known == label).unwrap() as u128,
        );
    }
}

#[test]
fn bit_tricks_of_the_hardware() {
    let unary = |from, to, name| {
        Function::new(&[from], to, &format!("%r = call {to} @llvm.amdgcn.{name}({from} %a)"))
    };
    unary("i32", "i64", "s.bitreplicate").check(&[0x8001_0005], 0xc000_0003_0000_0033);
    unary("i32", "i32", "s.wqm.i32").check(&[0x8001_0240], 0xf00f_0ff0);
    unary("i32", "i32", "s.quadmask.i32").check(&[0x8001_0240], 0b1001_0110);
    unary("i64", "i64", "s.quadmask.i64").check(&[0x1000_0004_8001_0240], 0x8196);
    let field = Function::new(
        &["i64", "i32", "i32"],
        "i64",
        "%r = call i64 @llvm.amdgcn.sbfe.i64(i64 %a, i32 %b, i32 %c)",
    );
    field.check(&[0xa5 << 36, 36, 8], 0xffff_ffff_ffff_ffa5);
    field.check(&[u64::MAX.into(), 3, 0], 0);
    let align =
        Function::new(&["i32"; 3], "i32", "%r = call i32 @llvm.amdgcn.alignbyte(i32 %a, i32 %b, i32 %c)");
    align.check(&[0x8877_6655, 0x4433_2211, 5], 0x5544_3322);
    let sums = "%r = call i64 @llvm.amdgcn.qsad.pk.u16.u8(i64 %a, i32 %b, i64 %c)";
    Function::new(&["i64", "i32", "i64"], "i64", sums)
        .check(&[0x0807_0605_0403_0201, 0, 1 << 48], 0x0017_0012_000e_000a);
}
