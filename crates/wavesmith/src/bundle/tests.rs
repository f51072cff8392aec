use super::*;

fn text(targets: &[&str]) -> String {
    let entry = |id| format!("\n; {MAGIC}__START__ {id}\n{id}\n; {MAGIC}__END__ {id}\n");
    let ids = targets.iter().map(|target| format!("hip-amdgcn-amd-amdhsa--{target}"));
    ids.chain(["host-x86_64-unknown-linux-gnu".to_owned()]).map(entry).collect()
}

fn chosen(targets: &[&str], device: &str) -> String {
    match extract(text(targets).as_bytes(), Some(&device.parse().unwrap())) {
        Ok(entry) => entry.target.unwrap().to_string(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn the_nearest_entry_is_chosen() {
    let targets = ["gfx9-generic", "gfx90a", "gfx900:xnack+", "gfx900:xnack-", "gfx906:sramecc+", "gfx1100"];
    for (device, expected) in [
        ("gfx900:xnack-", "gfx900:xnack-"),
        (
            "gfx900",
            "several entries of the bundle fit gfx900; give the target's settings too: gfx900:xnack+, gfx900:xnack-",
        ),
        ("gfx902", "gfx9-generic"),
        ("gfx906", "gfx906:sramecc+"),
        ("gfx906:sramecc+:xnack+", "gfx906:sramecc+"),
        ("gfx906:sramecc-", "gfx9-generic"),
        ("gfx9-generic:xnack-", "gfx9-generic"),
        ("gfx1100:wave64", "gfx1100"),
    ] {
        assert_eq!(chosen(&targets, device), expected);
    }
    for device in ["gfx1101", "gfx11-generic"] {
        assert!(chosen(&targets, device).contains("no entry for gfx11"));
    }
    assert_eq!(chosen(&["gfx900"], "gfx1100"), "gfx900");
    assert!(chosen(&[], "gfx1100").contains("no entry for an AMD GPU"));
}

#[test]
fn a_text_keeps_its_lines_however_it_was_saved() {
    let clean = text(&["gfx900", "gfx1100"]);
    for saved in [clean.clone(), format!("\u{feff}{}", clean.replace('\n', "\r\n").trim_end())] {
        let entry = extract(saved.as_bytes(), Some(&"gfx1100".parse().unwrap())).unwrap();
        let contents = String::from_utf8(entry.contents).unwrap();
        assert_eq!(contents.trim(), entry.id);
        assert_eq!(contents.lines().position(|line| line == entry.id), Some(6));
        assert_eq!(contents.find("hip"), saved.find("\nhip-amdgcn-amd-amdhsa--gfx1100").map(|at| at + 1));
    }
}

#[cfg(all(feature = "compression", feature = "llvm"))]
mod binary {
    use super::*;
    use crate::{Compiler, Input, Options};

    fn bundle_for(targets: &[&str]) -> Result<Vec<u8>, Error> {
        let kernel = Input::LlvmIr(b"define amdgpu_kernel void @k() { ret void }");
        let compile = |target: &&str| Compiler::new().compile(&target.parse()?, kernel, &Options::default());
        write(&targets.iter().map(|target| compile(target).unwrap().into_elf()).collect::<Vec<_>>())
    }

    fn with_zlib(version: u16, size: usize, bundle: &[u8]) -> Vec<u8> {
        let packed = miniz_oxide::deflate::compress_to_vec_zlib(bundle, 1);
        let sizes = match version {
            1 => (size as u32).to_le_bytes().to_vec(),
            2 => [packed.len() + 24, size].map(|it| (it as u32).to_le_bytes()).concat(),
            _ => [packed.len() + 32, size].map(|it| (it as u64).to_le_bytes()).concat(),
        };
        [&b"CCOB"[..], &version.to_le_bytes(), &[0; 2], &sizes, &[0; 8], &packed].concat()
    }

    #[test]
    fn objects_that_a_runtime_cannot_tell_apart_are_refused() {
        let refusal = |targets: &[&str]| bundle_for(targets).unwrap_err().to_string();
        assert!(refusal(&["gfx1030", "gfx1030:wave64"]).contains("two objects are for gfx1030"));
        assert!(refusal(&["gfx900", "gfx900:xnack-"]).contains("cannot share"));
        assert!(refusal(&["amdgcn-amd-amdpal--gfx900"]).contains("HSA"));
        assert!(refusal(&[]).contains("at least one"));
        assert!(bundle_for(&["gfx900:xnack+", "gfx900:xnack-", "gfx9-generic"]).is_ok());
    }

    #[test]
    fn each_envelope_opens_and_is_bounded() {
        let bundle = bundle_for(&["gfx900"]).unwrap();
        let refusal = |file: &[u8]| extract(file, None).unwrap_err().to_string();
        for version in 1..=3 {
            assert_eq!(ids(&with_zlib(version, bundle.len(), &bundle)).unwrap(), ids(&bundle).unwrap());
            for wrong in [bundle.len() - 1, bundle.len() + 1] {
                assert!(refusal(&with_zlib(version, wrong, &bundle)).contains("does not expand"));
            }
            assert!(refusal(&with_zlib(version, u32::MAX as usize, &bundle)).contains("limit"));
        }
        assert!(refusal(&with_zlib(4, bundle.len(), &bundle)).contains("version 4"));
        assert!(refusal(&[&bundle[..], &[0; 9], &bundle].concat()).contains("several offload bundles"));
    }

    #[test]
    fn damage_is_an_error() {
        let bundle = bundle_for(&["gfx900"]).unwrap();
        for file in [with_zlib(3, bundle.len(), &bundle), bundle] {
            assert!((0..file.len()).step_by(7).all(|length| extract(&file[..length], None).is_err()));
            let refused = (0..160).filter(|&at| {
                let mut damaged = file.clone();
                damaged[at] ^= 0xff;
                extract(&damaged, None).is_err()
            });
            assert!(refused.count() > 80);
        }
    }
}
