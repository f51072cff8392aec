//! What `compile --stats` writes and `compare` reads: one record for each entry point and function.
//!
//! Old files must stay readable. So a key never changes its meaning, and a new one needs `#[serde(default)]`.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use wavesmith::{InstructionMix, Output, Statistics};

use crate::unit::Unit;
use crate::{files, table};

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub file: String,
    pub entry: String,
    pub stage: String,
    #[serde(default)]
    pub hardware_stage: Option<String>,
    pub target: String,
    pub wave_size: u32,
    pub instructions: u32,
    pub code_bytes: u32,
    pub sgprs: u32,
    pub vgprs: u32,
    #[serde(default)]
    pub agprs: u32,
    pub spilled_sgprs: u32,
    pub spilled_vgprs: u32,
    pub scratch_bytes: u32,
    #[serde(default)]
    pub dynamic_stack: bool,
    pub lds_bytes: u32,
    pub waves_per_simd: u32,
    #[serde(default)]
    pub occupancy_limit: String,
    #[serde(default)]
    pub values: u32,
    #[serde(default)]
    pub regalloc2_values: u32,
    pub compile_us: u64,
    #[serde(flatten)]
    pub cost: Option<Cost>,
}

/// The instruction mix and the estimates of cycles, which release 0.1 did not write.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Cost {
    pub valu: u32,
    pub salu: u32,
    pub vector_memory: u32,
    pub scalar_memory: u32,
    pub lds: u32,
    pub exports: u32,
    pub branches: u32,
    pub waits: u32,
    pub delays: u32,
    pub other: u32,
    pub cycles: u32,
    pub issue_cycles: u32,
    pub loop_cycles: u32,
}

impl Cost {
    fn of(statistics: &Statistics) -> Cost {
        let InstructionMix {
            valu,
            salu,
            vector_memory,
            scalar_memory,
            lds,
            exports,
            branches,
            waits,
            delays,
            other,
            ..
        } = statistics.mix;
        let Statistics { cycles, issue_cycles, loop_cycles, .. } = *statistics;
        Cost {
            valu,
            salu,
            vector_memory,
            scalar_memory,
            lds,
            exports,
            branches,
            waits,
            delays,
            other,
            cycles,
            issue_cycles,
            loop_cycles,
        }
    }
}

impl Record {
    /// Its stage, which tells it from the other programs of its pipeline.
    pub fn role(&self) -> &str {
        match (&*self.stage, self.hardware_stage.as_deref()) {
            ("geometry", Some("vs")) => "copy",
            (stage, _) => stage,
        }
    }

    pub fn all(unit: &Unit, output: &Output) -> Vec<Record> {
        let record = |entry: &wavesmith::EntryPoint| {
            let statistics = entry.statistics;
            Record {
                file: unit.file_of(entry).to_owned(),
                entry: entry.name.clone(),
                stage: entry.stage.name().to_owned(),
                hardware_stage: entry.hardware_stage.map(String::from),
                target: output.target().name().to_owned(),
                wave_size: statistics.wave_size,
                instructions: statistics.instructions,
                code_bytes: statistics.code_bytes,
                sgprs: statistics.sgprs,
                vgprs: statistics.vgprs,
                agprs: statistics.agprs,
                spilled_sgprs: statistics.spilled_sgprs,
                spilled_vgprs: statistics.spilled_vgprs,
                scratch_bytes: statistics.scratch_bytes,
                dynamic_stack: statistics.dynamic_stack,
                lds_bytes: statistics.lds_bytes,
                waves_per_simd: statistics.waves_per_simd,
                occupancy_limit: statistics.occupancy_limit.name().to_owned(),
                values: statistics.values,
                regalloc2_values: statistics.regalloc2_values,
                compile_us: statistics.compile_time.as_micros() as u64,
                cost: Some(Cost::of(&statistics)),
            }
        };
        output.entry_points().iter().chain(output.functions()).map(record).collect()
    }
}

pub fn to_json_lines(records: &[Record]) -> serde_json::Result<String> {
    records.iter().map(|record| Ok(serde_json::to_string(record)? + "\n")).collect()
}

struct Column(&'static str, fn(&Record) -> String);

macro_rules! cost_column {
    ($title:literal, $key:ident) => {
        Column($title, |record| record.cost.map(|cost| cost.$key.to_string()).unwrap_or_default())
    };
}

const COLUMNS: [Column; 28] = [
    Column("file", |record| record.file.clone()),
    Column("entry", |record| record.entry.clone()),
    Column("stage", |record| record.role().to_owned()),
    Column("target", |record| record.target.clone()),
    Column("wave", |record| record.wave_size.to_string()),
    Column("instructions", |record| record.instructions.to_string()),
    Column("bytes", |record| record.code_bytes.to_string()),
    Column("sgprs", |record| record.sgprs.to_string()),
    Column("vgprs", |record| match record.agprs {
        0 => record.vgprs.to_string(),
        agprs => format!("{}+{agprs}", record.vgprs),
    }),
    Column("spills s/v", |record| format!("{}/{}", record.spilled_sgprs, record.spilled_vgprs)),
    Column("scratch", |record| {
        format!("{}{}", record.scratch_bytes, if record.dynamic_stack { "+" } else { "" })
    }),
    Column("lds", |record| record.lds_bytes.to_string()),
    Column("waves", |record| record.waves_per_simd.to_string()),
    Column("limited by", |record| record.occupancy_limit.clone()),
    Column("time µs", |record| record.compile_us.to_string()),
    cost_column!("valu", valu),
    cost_column!("salu", salu),
    cost_column!("vmem", vector_memory),
    cost_column!("smem", scalar_memory),
    cost_column!("ds", lds),
    cost_column!("exp", exports),
    cost_column!("branch", branches),
    cost_column!("wait", waits),
    cost_column!("delay", delays),
    cost_column!("other", other),
    cost_column!("cycles", cycles),
    cost_column!("issue", issue_cycles),
    cost_column!("loop", loop_cycles),
];

pub fn to_table(records: &[Record]) -> String {
    let mut rows = vec![COLUMNS.iter().map(|column| column.0.to_owned()).collect()];
    rows.extend(records.iter().map(|record| COLUMNS.iter().map(|column| column.1(record)).collect()));
    table::render(&rows, 4)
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
