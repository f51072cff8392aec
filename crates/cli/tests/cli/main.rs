//! Runs the `wavesmith` program as a user would, each test in a folder of its own.

mod assemble;
mod batch;
mod compare;
mod compile;
mod containers;
mod depfile;
mod draw;
mod errata;
mod inside;
mod lines;
mod link;
mod manual;
mod overwrite;
mod pipelines;
mod rays;
mod report;
mod run;
mod runtime;
mod stages;
mod stored;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

const PROGRAM: &str = env!("CARGO_BIN_EXE_wavesmith");
const SAXPY: &str = include_str!("../../../../examples/saxpy.ll");
const EMPTY_KERNEL: &str = "define amdgpu_kernel void @empty() { ret void }\n";
const BAD_KERNEL: &str = "define amdgpu_kernel void @bad() {\n  %x = frobnicate i32 1\n  ret void\n}\n";

struct Folder(tempfile::TempDir);

struct Ended {
    stdout: Vec<u8>,
    stderr: String,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text.as_bytes()));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// The paths of all files below `name`, sorted.
    fn list(&self, name: &str) -> Vec<String> {
        let entries = walkdir::WalkDir::new(self.path(name)).sort_by_file_name().into_iter().flatten();
        let relative =
            |path: &Path| path.strip_prefix(self.path(name)).unwrap().to_str().unwrap().replace('\\', "/");
        entries.filter(|entry| entry.file_type().is_file()).map(|entry| relative(entry.path())).collect()
    }

    /// Runs the program with these words, which must end with `status`. `<FILE` is its standard input.
    #[track_caller]
    fn expect(&self, status: i32, words: &str) -> Ended {
        let mut command = Command::new(PROGRAM);
        for word in words.split_whitespace() {
            match word.strip_prefix('<') {
                Some(file) => command.stdin(fs::File::open(self.path(file)).unwrap()),
                None => command.arg(word),
            };
        }
        let output = command.current_dir(&self.0).env_remove("RUST_BACKTRACE").output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "wavesmith {words}\n{stderr}");
        Ended { stdout: output.stdout, stderr }
    }
}

impl Ended {
    fn text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap()
    }

    #[track_caller]
    fn says(&self, parts: &[&str]) -> &Ended {
        for part in parts {
            assert!(self.stderr.contains(part), "standard error lacks `{part}`:\n{}", self.stderr);
        }
        self
    }

    #[track_caller]
    fn prints(&self, parts: &[&str]) -> &Ended {
        for part in parts {
            assert!(self.text().contains(part), "standard output lacks `{part}`:\n{}", self.text());
        }
        self
    }
}

/// Copies the files of a folder of the checkout whose names start so.
fn copy(folder: &Folder, from: &str, prefix: &str) {
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(from).read_dir().unwrap().flatten()
    {
        if let Some(name) = entry.file_name().to_str().filter(|name| name.starts_with(prefix)) {
            folder.write(name, &fs::read(entry.path()).unwrap());
        }
    }
}

fn pixels(file: &[u8]) -> Vec<[u8; 4]> {
    let mut reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    assert_eq!(reader.next_frame(&mut bytes).unwrap().color_type, png::ColorType::Rgba);
    bytes.as_chunks().0.to_vec()
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
