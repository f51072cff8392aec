//! Bitcode beside the text that it was made from. Each text says how its bitcode is made.

use wavesmith_ir::text::print_module;
use wavesmith_ir::verify_module;
use wavesmith_llvm::{Error, ErrorKind, Options, Parsed, symbols_at};

const FILES: [(&str, &[u8]); 4] = [
    (include_str!("llvm15.ll"), include_bytes!("llvm15.bc")),
    (include_str!("llvm22.ll"), include_bytes!("llvm22.bc")),
    (include_str!("llvm23.ll"), include_bytes!("llvm23.bc")),
    (include_str!("llvm24.ll"), include_bytes!("llvm24.bc")),
];
const REFUSED: &[u8] = include_bytes!("refused.bc");

fn listing(bytes: &[u8]) -> Result<String, Error> {
    let output = wavesmith_llvm::read(bytes, &Options { export_functions: true, ..Options::default() })?;
    verify_module(&output.module).unwrap();
    Ok(format!("{}{:?}", print_module(&output.module), output.processors))
}

fn wrapped(bitcode: &[u8]) -> Vec<u8> {
    let header = [0x0b17_c0de, 0, 20, bitcode.len() as u32, 0].map(u32::to_le_bytes);
    [header.as_flattened(), bitcode, b"not bitcode"].concat()
}

#[test]
fn bitcode_is_read_as_its_text_is() {
    for (text, bitcode) in FILES {
        let expected = listing(text.as_bytes()).unwrap();
        assert_eq!(listing(bitcode).unwrap(), expected);
        assert_eq!(listing(&wrapped(bitcode)).unwrap(), expected);
        assert_eq!(listing(&[bitcode, &[0; 11]].concat()).unwrap(), expected);
    }
}

#[test]
fn a_refusal_names_the_construct_and_its_symbol() {
    let read = |entry| wavesmith_llvm::read(REFUSED, &Options { entry: Some(entry), ..Options::default() });
    assert_eq!(read("fine").unwrap().module.functions.len(), 1);
    for (entry, construct, symbol) in [
        ("quadruple", "the type `fp128`", "quadruple"),
        ("indirect", "the instruction `indirectbr`", "indirect"),
        ("table", "`blockaddress`", "jumps"),
        ("attribute", "the attribute `naked`", "attribute"),
        ("attachment", "the metadata `novel`", "attachment"),
        ("bundle", "the operand bundle `novel`", "bundle"),
        ("chain", "the calling convention `amdgpu_cs_chain`", "chain"),
    ] {
        let error = read(entry).unwrap_err();
        assert_eq!(
            (error.kind(), error.to_string()),
            (ErrorKind::Unsupported, format!("{construct} is not supported"))
        );
        assert_eq!(symbols_at(REFUSED, &[error.offset() as u32]), [Some(symbol.to_owned())]);
    }
    assert!(listing(&REFUSED.repeat(2)).unwrap_err().to_string().contains("several modules"));
}

#[test]
fn only_the_bodies_that_are_needed_are_decoded() {
    let options = |entry| Options { entry: Some(entry), ..Options::default() };
    let at = wavesmith_llvm::read(REFUSED, &options("quadruple")).unwrap_err().offset();
    let mut damaged = REFUSED.to_vec();
    damaged[at..at + 3].fill(0xff);
    let parsed = Parsed::new(std::sync::Arc::new(damaged)).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            assert!(parsed.read(&options("quadruple")).unwrap_err().to_string().contains("damaged"))
        });
        scope.spawn(|| parsed.read(&options("fine")).unwrap());
    });
}

#[test]
fn bitcode_that_is_cut_short_is_refused() {
    let (_, bitcode) = FILES[1];
    for bytes in [bitcode, &wrapped(bitcode)[..bitcode.len() + 20]] {
        for length in 4..bytes.len() {
            let error = listing(&bytes[..length]).unwrap_err();
            assert!(error.to_string().contains("cut short"), "{length}: {error}");
        }
    }
}

#[test]
fn damaged_bitcode_is_refused_or_well_formed() {
    let mut refused = 0;
    for (_, bitcode) in FILES {
        for position in 4..bitcode.len() {
            let mut bytes = bitcode.to_vec();
            bytes[position] ^= 1 << (position % 8);
            refused += usize::from(listing(&bytes).is_err());
        }
    }
    assert!(refused > 1000, "{refused}");
}

#[test]
fn without_a_data_layout_an_access_is_aligned_as_llvm_as_would_have_it() {
    let align = |layout: &str, access: &str| {
        let text = format!("{layout}\ndefine void @f(ptr %p) {{ %a = load volatile {access}\nret void }}");
        let listing = listing(text.as_bytes()).unwrap();
        1 << listing.split_once("align_log2=").unwrap().1[..1].parse::<u32>().unwrap()
    };
    assert_eq!(align("target datalayout = \"i64:64\"", "i64, ptr %p"), 8);
    assert_eq!(align("", "i64, ptr %p"), 4);
    assert_eq!(align("", "i64, ptr %p, align 8"), 8);
    assert_eq!(align("", "double, ptr %p"), 8);
    // llvm-as takes every pointer to have 64 bits, and would promise too much.
    assert_eq!(align("", "ptr addrspace(3), ptr %p, align 8"), 4);
}
