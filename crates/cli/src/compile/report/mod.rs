//! `--report`: one self-contained page. All that comes from the input travels as JSON, and the
//! page's script puts it into text nodes, so no name can become markup.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use wavesmith::inspect::{self, Divergence, Form, Row, Step};
use wavesmith::{Input, Output};

struct Column {
    pass: &'static str,
    form: Form,
    micros: u128,
    rows: Vec<Row>,
}

/// The columns of each entry point.
#[derive(Default)]
pub struct Report(Vec<(String, Vec<Column>)>);

impl Report {
    pub fn add(&mut self, step: &Step<'_>) {
        if step.pass == "read" {
            self.0.push((step.entry.to_owned(), Vec::new()));
        }
        if let Some(((_, columns), (form, rows))) = self.0.last_mut().zip(step.rows()) {
            columns.push(Column { pass: step.pass, form, micros: step.time.as_micros(), rows });
        }
    }

    /// `output` is `None` if the compile failed.
    pub fn to_html(&self, file: &str, input: Input<'_>, output: Option<&Output>) -> String {
        let mut all_origins = BTreeSet::new();
        let mut entries = Vec::new();
        for (index, (name, columns)) in self.0.iter().enumerate() {
            let origins: BTreeSet<u32> =
                columns.iter().flat_map(|column| &column.rows).filter_map(|row| row.origin).collect();
            entries.push(json!({
                "name": name,
                "summary": output.and_then(|output| summary(output, index)),
                "input": input_rows(input, &origins),
                "passes": pass_columns(columns),
                "assembly": output.map(|output| rows_json(&inspect::assembly_rows(output, index))),
            }));
            all_origins.extend(origins);
        }
        let data =
            json!({ "file": file, "places": inspect::source_lines(input, all_origins), "entries": entries });
        // The data goes in last, so that nothing in it is taken for a placeholder.
        include_str!("page.html")
            .replace("/* style */", include_str!("page.css"))
            .replace("/* script */", include_str!("page.js"))
            .replace("/* data */", &data.to_string().replace('<', "\\u003c"))
    }
}

fn summary(output: &Output, entry: usize) -> Option<String> {
    let of = output.entry_points().get(entry)?.statistics;
    Some(format!(
        "{} · {} instructions · {} SGPRs · {} VGPRs · {} bytes of LDS · {} of scratch · {} waves per SIMD, limited by {}",
        output.target(),
        of.instructions,
        of.sgprs,
        of.vgprs,
        of.lds_bytes,
        of.scratch_bytes,
        of.waves_per_simd,
        of.occupancy_limit.name(),
    ))
}

/// A pass that changed nothing gets no rows.
fn pass_columns(columns: &[Column]) -> Value {
    let previous = [None].into_iter().chain(columns.iter().map(Some));
    let column = |(column, previous): (&Column, Option<&Column>)| {
        let changed = previous.is_none_or(|previous| previous.rows != column.rows);
        json!({
            "title": column.pass,
            "form": format!("{:?}", column.form),
            "micros": column.micros,
            "rows": changed.then(|| rows_json(&column.rows)),
        })
    };
    columns.iter().zip(previous).map(column).collect()
}

/// Each row is `[text, origin, classes, [live SGPRs, live VGPRs]]`.
fn rows_json(rows: &[Row]) -> Value {
    let row = |row: &Row| {
        let divergence =
            row.divergence.map(|found| if found == Divergence::Uniform { "uniform" } else { "divergent" });
        let classes: Vec<_> = divergence.into_iter().chain(row.whole_quad.then_some("wqm")).collect();
        json!([row.text, row.origin, classes.join(" "), row.live_registers])
    };
    rows.iter().map(row).collect()
}

/// The instructions of a text input that the entry point came from.
fn input_rows(input: Input<'_>, origins: &BTreeSet<u32>) -> Option<Value> {
    let (Input::LlvmIr(text) | Input::IrText(text)) = input else { return None };
    let row = |&origin: &u32| {
        let rest = text.get(origin as usize..).unwrap_or_default();
        let line = rest[..rest.len().min(400)].split(|&byte| byte == b'\n').next().unwrap_or_default();
        json!([String::from_utf8_lossy(line).trim_end(), origin, "", null])
    };
    Some(origins.iter().map(row).collect())
}
