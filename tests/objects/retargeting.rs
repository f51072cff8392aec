//! LLVM IR meets a target that it was not made for.

use wavesmith::{ErrorKind, Options};

use crate::try_compile;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verdict {
    Silent,
    Warned,
    Refused,
}
use Verdict::{Refused, Silent, Warned};

fn kernel(attributes: &str) -> String {
    format!("define amdgpu_kernel void @k() {attributes} {{ ret void }}\n")
}

/// What is refused must compile with a warning on request.
#[track_caller]
fn verdict(text: &str, target: &str) -> Verdict {
    let mut options = Options::default();
    match try_compile(text, target, &options) {
        Ok(output) if output.warnings().is_empty() => Silent,
        Ok(_) => Warned,
        Err(error) => {
            assert!(
                error.kind() == ErrorKind::Options && error.to_string().contains("--retarget"),
                "{error}"
            );
            options.retarget = true;
            assert_eq!(
                try_compile(text, target, &options).unwrap().warnings()[0].message,
                error.diagnostic().message
            );
            Refused
        }
    }
}

#[test]
fn another_generation_is_refused() {
    for (origin, target, expected) in [
        ("gfx900", "gfx1030", Refused),
        ("gfx1010", "gfx1030", Refused),
        ("gfx90a", "gfx900", Refused),
        ("gfx9-4-generic", "gfx900", Refused),
        ("gfx1250", "gfx1201", Refused),
        ("gfx9999", "gfx900", Refused),
        ("gfx1030", "gfx1033", Warned),
        ("gfx1100", "gfx1151", Warned),
        ("tonga", "gfx803", Warned),
        ("fiji", "gfx803", Silent),
        ("gfx10-3-generic", "gfx1033", Silent),
        ("gfx9-generic", "gfx906", Silent),
        ("gfx9-4-generic", "gfx950", Silent),
        ("gfx950", "gfx9-4-generic", Warned),
        ("generic", "gfx1201", Silent),
    ] {
        assert_eq!(
            verdict(&kernel(&format!(r#""target-cpu"="{origin}""#)), target),
            expected,
            "{origin} on {target}"
        );
    }
    for (version, expected) in
        [("10.33", Silent), ("10.3", Silent), ("10.30", Warned), ("10.1", Refused), ("11", Refused)]
    {
        let text = format!("target triple = \"amdgpu{version}-amd-amdhsa\"\n{}", kernel(""));
        assert_eq!(verdict(&text, "gfx1033"), expected, "{version}");
    }
    let linked = r#"define amdgpu_kernel void @k() "target-cpu"="gfx1030" { call void @f()
        ret void }
        define void @f() #0 { ret void }
        attributes #0 = { "target-cpu"="gfx900" }"#;
    assert_eq!(verdict(linked, "gfx1030"), Refused);
}

#[test]
fn xnack_and_sramecc_are_taken_from_the_input_or_agree_with_it() {
    for (feature, target, expected) in [
        ("+xnack", "gfx900:xnack-", Refused),
        ("-xnack", "gfx900:xnack+", Refused),
        ("+xnack", "gfx1030", Refused),
        ("+sramecc", "gfx906:sramecc-", Refused),
        ("-xnack", "gfx1030", Silent),
        ("+xnack", "gfx900:xnack+", Silent),
    ] {
        assert_eq!(
            verdict(&kernel(&format!(r#""target-features"="{feature}""#)), target),
            expected,
            "{feature} on {target}"
        );
    }
    let text = kernel(r#""target-features"="-sramecc""#)
        + "!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"amdgpu.xnack\", i32 1}";
    let assembly = try_compile(&text, "gfx906", &Options::default()).unwrap().assembly().unwrap();
    assert!(assembly.contains("gfx906:sramecc-:xnack+"), "{assembly}");
}
