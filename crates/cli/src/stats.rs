//! What `compile --stats` writes and `compare` reads: one record for each entry point.
//!
//! Old files must stay readable. So a key never changes its meaning, and a new one needs `#[serde(default)]`.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use wavesmith::Output;

use crate::diagnostics::Source;
use crate::files;
use crate::table::{self, row};

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub file: String,
    pub entry: String,
    pub stage: String,
    pub target: String,
    pub wave_size: u32,
    pub instructions: u32,
    pub code_bytes: u32,
    pub sgprs: u32,
    pub vgprs: u32,
    pub spilled_sgprs: u32,
    pub spilled_vgprs: u32,
    pub scratch_bytes: u32,
    pub lds_bytes: u32,
    pub waves_per_simd: u32,
    #[serde(default)]
    pub occupancy_limit: String,
    #[serde(default)]
    pub values: u32,
    #[serde(default)]
    pub regalloc2_values: u32,
    pub compile_us: u64,
}

impl Record {
    pub fn all(sources: &[Source], output: &Output) -> Vec<Record> {
        let record = |(index, entry): (usize, &wavesmith::EntryPoint)| {
            let statistics = entry.statistics;
            Record {
                file: Source::of_entry(sources, index).name.clone(),
                entry: entry.name.clone(),
                stage: entry.stage.name().to_owned(),
                target: output.target().name().to_owned(),
                wave_size: statistics.wave_size,
                instructions: statistics.instructions,
                code_bytes: statistics.code_bytes,
                sgprs: statistics.sgprs,
                vgprs: statistics.vgprs,
                spilled_sgprs: statistics.spilled_sgprs,
                spilled_vgprs: statistics.spilled_vgprs,
                scratch_bytes: statistics.scratch_bytes,
                lds_bytes: statistics.lds_bytes,
                waves_per_simd: statistics.waves_per_simd,
                occupancy_limit: statistics.occupancy_limit.name().to_owned(),
                values: statistics.values,
                regalloc2_values: statistics.regalloc2_values,
                compile_us: statistics.compile_time.as_micros() as u64,
            }
        };
        output.entry_points().iter().enumerate().map(record).collect()
    }
}

pub fn to_json_lines(records: &[Record]) -> serde_json::Result<String> {
    records.iter().map(|record| Ok(serde_json::to_string(record)? + "\n")).collect()
}

pub fn to_table(records: &[Record]) -> String {
    let header = row![
        "file",
        "entry",
        "stage",
        "target",
        "wave",
        "instructions",
        "bytes",
        "sgprs",
        "vgprs",
        "spills s/v",
        "scratch",
        "lds",
        "waves",
        "limited by",
        "time µs"
    ];
    let rows = records.iter().map(|record| {
        row![
            record.file,
            record.entry,
            record.stage,
            record.target,
            record.wave_size,
            record.instructions,
            record.code_bytes,
            record.sgprs,
            record.vgprs,
            format!("{}/{}", record.spilled_sgprs, record.spilled_vgprs),
            record.scratch_bytes,
            record.lds_bytes,
            record.waves_per_simd,
            record.occupancy_limit,
            record.compile_us,
        ]
    });
    table::render(&[header].into_iter().chain(rows).collect::<Vec<_>>(), 4)
}

/// Writes what a run or a draw cost.
pub fn write_emulated(path: &Path, statistics: &wavesmith_emulator::Statistics) -> Result<()> {
    let json = serde_json::json!({
        "executed_instructions": statistics.executed_instructions,
        "cycles": statistics.cycles,
        "waves": statistics.waves,
    });
    files::write(path, format!("{json}\n").as_bytes())
}
