//! `wavesmith run`.

use crate::{Folder, SAXPY, json_lines};

const RUN: &str = "run k.co --kernel saxpy --groups 1 --group-size 3";

fn compiled() -> Folder {
    let folder = Folder::with(&[("k.ll", SAXPY)]);
    folder.expect(0, "compile k.ll --target gfx1030 -o k.co");
    folder
}

fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

#[test]
fn buffers_come_from_files_and_go_to_them() {
    let folder = compiled();
    folder.write("x.bin", &floats(&[1.0, 2.0, 3.0]));
    folder.write("y.bin", &floats(&[9.0, 9.0, 9.0, 9.0]));
    folder.expect(
        0,
        &format!("{RUN} --arg out:16:r.bin --arg f32:0.5 --arg in:x.bin --arg in:y.bin --stats s.json"),
    );
    assert_eq!(folder.read("r.bin"), floats(&[9.5, 10.0, 10.5, 0.0]));
    let statistics = &json_lines(&folder.text("s.json"))[0];
    assert!(
        statistics["cycles"].as_u64()
            > statistics["executed_instructions"].as_u64().filter(|&count| count > 0)
    );

    folder.expect(0, &format!("{RUN} --arg inout:y.bin --arg u32:0x40000000 --arg in:x.bin --arg in:x.bin"));
    assert_eq!(folder.read("y.bin"), floats(&[3.0, 6.0, 9.0, 9.0]));
}

#[test]
fn a_fault_names_its_instruction_and_writes_nothing() {
    let folder = compiled();
    let too_short = format!("{RUN} --arg out:8:r.bin --arg f32:1 --arg list:f32:1,2,3 --arg list:f32:1,2,3");
    folder.expect(1, &too_short).says(&["global_store_dword", "wild address", "lane 2"]);
    assert_eq!(folder.list(""), ["k.co", "k.ll"]);
}

#[test]
fn wrong_launches_are_refused() {
    let folder = compiled();
    folder.expect(1, &format!("{RUN} --arg f32:1")).says(&["argument"]);
    folder.expect(1, "run k.co --kernel daxpy --groups 1 --group-size 1").says(&["daxpy", "saxpy"]);
    folder.expect(1, "run k.ll --groups 1 --group-size 1").says(&["not an ELF file"]);
    folder.expect(2, &format!("{RUN} --arg u8:256")).says(&["`256`"]);
    folder.expect(2, &format!("{RUN} --arg out:99999999999999:r.bin")).says(&["limited"]);
    folder.expect(2, "run k.co --groups 0 --group-size 1").says(&["positive"]);
}
