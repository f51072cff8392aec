//! Vectors and aggregates, which the reader takes apart.

use crate::Function;

const PATTERN: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;

#[test]
fn a_bitcast_is_a_store_and_a_load() {
    let families: [&[&str]; 4] = [
        &["i128", "<2 x double>", "<4 x i32>", "<8 x half>", "<16 x i8>", "<32 x i4>", "<128 x i1>"],
        &["i96", "<3 x float>", "<6 x i16>", "<4 x i24>", "<2 x i48>", "<32 x i3>"],
        &["i48", "<3 x half>", "<6 x i8>", "<4 x i12>"],
        &["i7", "<7 x i1>", "<1 x i7>"],
    ];
    for (family, bits) in families.into_iter().zip([128, 96, 48, 7]) {
        let value = PATTERN >> (128 - bits);
        for (from, to) in family.iter().flat_map(|from| family.iter().map(move |to| (from, to))) {
            Function::new(&[from], to, &format!("%r = bitcast {from} %a to {to}")).check(&[value], value);
        }
    }
}

#[test]
fn elements_by_constant_and_by_variable_index() {
    for (length, bits) in [(4, 32), (8, 16), (5, 16), (16, 8), (9, 1), (2, 64), (6, 20)] {
        let (vector, element) = (format!("<{length} x i{bits}>"), format!("i{bits}"));
        let (value, mask) = (PATTERN >> (128 - length * bits), u128::MAX >> (128 - bits));
        for (position, index) in (0..length).flat_map(|at| [(at, at.to_string()), (at, "%b".to_owned())]) {
            let old = value >> (position * bits) & mask;
            let params = [vector.as_str(), "i64", element.as_str()];
            let args = [value, position as u128, !old & mask];
            Function::new(&params, &element, &format!("%r = extractelement {vector} %a, i64 {index}"))
                .check(&args, old);
            Function::new(
                &params,
                &vector,
                &format!("%r = insertelement {vector} %a, {element} %c, i64 {index}"),
            )
            .check(&args, value ^ mask << (position * bits));
        }
    }
}

#[test]
fn shuffles_of_packed_and_unpacked_halves() {
    let shuffle = |result, mask| {
        Function::new(
            &["<4 x i16>"; 2],
            result,
            &format!("%r = shufflevector <4 x i16> %a, <4 x i16> %b, {mask}"),
        )
    };
    let args = [0x0003_0002_0001_0000, 0x0007_0006_0005_0004];
    shuffle("<4 x i16>", "<4 x i32> <i32 6, i32 7, i32 1, i32 2>").check(&args, 0x0002_0001_0007_0006);
    shuffle("<2 x i16>", "<2 x i32> <i32 2, i32 7>").check(&args, 0x0007_0002);
    shuffle("<3 x i16>", "<3 x i32> <i32 5, i32 3, i32 4>").check(&args, 0x0004_0003_0005);
    shuffle("<2 x i16>", "<2 x i32> splat (i32 5)").check(&args, 0x0005_0005);
}

#[test]
fn halves_do_not_carry_into_each_other() {
    let pairs = |body| Function::new(&["<2 x i16>"; 2], "<2 x i16>", body);
    pairs("%r = add <2 x i16> %a, %b").check(&[0x0001_ffff, 0x0002_0001], 0x0003_0000);
    pairs("%r = ashr <2 x i16> %a, %b").check(&[0x8000_8000, 0x000f_0001], 0xffff_c000);
    pairs("%r = udiv <2 x i16> %a, %b").check(&[0x0064_0009, 0x0007_0002], 0x000e_0004);
    pairs("%less = icmp slt <2 x i16> %a, %b\n%r = select <2 x i1> %less, <2 x i16> %a, <2 x i16> <i16 7, i16 8>")
        .check(&[0xffff_0005, 0x0001_0002], 0xffff_0007);
}

#[test]
fn reductions_see_every_element() {
    for (length, bits) in [(16, 8), (8, 16), (6, 16), (3, 32), (1, 64), (7, 5)] {
        let (vector, element) = (format!("<{length} x i{bits}>"), format!("i{bits}"));
        let (value, mask) = (PATTERN >> (128 - length * bits), u128::MAX >> (128 - bits));
        let sum: u128 = (0..length).map(|index| value >> (index * bits) & mask).sum();
        Function::new(
            &[&vector],
            &element,
            &format!("%r = call {element} @llvm.vector.reduce.add.v{length}{element}({vector} %a)"),
        )
        .check(&[value], sum & mask);
    }
}

#[test]
fn members_of_nested_aggregates() {
    let ty = "{ i8, [2 x { i16, <2 x i16> }] }";
    let small = "{ i8, [2 x { i16, i8 }], <2 x i16> }";
    let body = format!(
        "%inner = extractvalue {small} %a, 1, 1
        %byte = extractvalue {{ i16, i8 }} %inner, 1
        %made = insertvalue {ty} {{ i8 1, [2 x {{ i16, <2 x i16> }}] zeroinitializer }}, i8 %byte, 0
        %first = extractvalue {ty} %made, 0
        %r = insertvalue {small} %a, i8 %first, 1, 0, 1"
    );
    Function::new(&[small], small, &body)
        .check(&[0xdddd_cccc_0000_00bb_2222_00aa_1111_0099], 0xdddd_cccc_0000_00bb_2222_00bb_1111_0099);
}
