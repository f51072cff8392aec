//! `--report`: one self-contained page. All that comes from the input travels as JSON, and the
//! page's script puts it into text nodes, so no name can become markup.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value, json};
use wavesmith::inspect::{self, Divergence, Form, Origin, Row, SourceFile, Step};
use wavesmith::{EntryPoint, Input, Output};

use crate::diagnostics::Source;
use crate::unit::Unit;

struct Column {
    pass: &'static str,
    form: Form,
    micros: u128,
    rows: Vec<Row>,
}

/// The columns of each entry point and function.
#[derive(Default)]
pub struct Report(Vec<(String, Vec<Column>)>);

impl Report {
    pub fn add(&mut self, step: &Step<'_>) {
        if step.pass == "read" {
            self.0.truncate(step.index);
            self.0.push((step.entry.to_owned(), Vec::new()));
        }
        if let Some(((_, columns), (form, rows))) = self.0.get_mut(step.index).zip(step.rows()) {
            columns.push(Column { pass: step.pass, form, micros: step.time.as_micros(), rows });
        }
    }

    /// `output` is `None` if the compile failed.
    pub fn to_html(&self, unit: &Unit, output: Option<&Output>) -> String {
        let entry = |(index, (name, columns)): (usize, &(String, Vec<Column>))| {
            let offsets: BTreeSet<u32> =
                columns.iter().flat_map(|column| &column.rows).filter_map(|row| row.origin).collect();
            let entry = output.and_then(|output| compiled(output, index));
            let origins = origins(&unit.sources_of(entry, index), offsets);
            json!({
                "name": name,
                "stage": entry.map(stage_name),
                "summary": output.zip(entry).map(|(output, entry)| summary(output, entry)),
                "places": Value::from_iter(origins.iter().map(|origin| (origin.offset.to_string(), &*origin.place))),
                "source": source_json(&origins),
                "input": Value::from_iter(origins.iter().map(|origin| json!([origin.text, origin.offset, "", null]))),
                "passes": pass_columns(columns),
                "assembly": output.map(|output| rows_json(&inspect::assembly_rows(output, index))),
            })
        };
        let names: Vec<_> = unit.sources.iter().map(|source| &*source.name).collect();
        let data = json!({ "file": names.join(" + "), "entries": Value::from_iter(self.0.iter().enumerate().map(entry)) });
        // The data goes in last, so that nothing in it is taken for a placeholder.
        include_str!("page.html")
            .replace("/* style */", include_str!("page.css"))
            .replace("/* script */", include_str!("page.js"))
            .replace("/* data */", &data.to_string().replace('<', "\\u003c"))
    }
}

fn compiled(output: &Output, index: usize) -> Option<&EntryPoint> {
    output.entry_points().get(index).or_else(|| output.functions().get(index - output.entry_points().len()))
}

/// The offsets of shaders that run as one program count through their modules, laid end to end.
fn origins(sources: &[&Source], mut offsets: BTreeSet<u32>) -> Vec<Origin> {
    let (mut origins, mut start) = (Vec::new(), 0);
    for (index, source) in sources.iter().enumerate() {
        let end = if index + 1 < sources.len() { start + source.bytes.len() as u32 / 4 } else { u32::MAX };
        let later = offsets.split_off(&end);
        let own = std::mem::replace(&mut offsets, later).into_iter().map(|offset| offset - start).collect();
        for mut origin in
            Input::detect(&source.bytes).map(|it| inspect::origins(it, &own)).unwrap_or_default()
        {
            origin.offset += start;
            origins.push(origin);
        }
        start = end;
    }
    origins
}

fn stage_name(entry: &EntryPoint) -> String {
    match entry.hardware_stage.filter(|_| !entry.shaders.is_empty()) {
        Some(hardware) => {
            format!(
                "{} on {hardware}",
                Vec::from_iter(entry.shaders.iter().map(|it| it.1.name())).join(" + ")
            )
        }
        None => entry.stage.name().to_owned(),
    }
}

fn summary(output: &Output, entry: &EntryPoint) -> String {
    let of = entry.statistics;
    format!(
        "{} · {} instructions · {} SGPRs · {} VGPRs · {} bytes of LDS · {} of scratch · {} waves per SIMD, limited by {}",
        output.target().with_wave_size(of.wave_size).unwrap_or(output.target()),
        of.instructions,
        of.sgprs,
        of.vgprs,
        of.lds_bytes,
        of.scratch_bytes,
        of.waves_per_simd,
        of.occupancy_limit.name(),
    )
}

/// Each embedded file that code came from, as rows of its number, its text and the origins on that line.
fn source_json(origins: &[Origin]) -> Value {
    let mut files = BTreeMap::new();
    for (origin, (file, line)) in origins.iter().filter_map(|it| Some((it.offset, it.source.as_ref()?))) {
        let (_, lines) = files.entry(&file.name).or_insert_with(|| (file, BTreeMap::<_, Vec<_>>::new()));
        lines.entry(Some(*line)).or_default().push(origin);
    }
    let file = |(name, (file, lines)): (&String, (&Arc<SourceFile>, BTreeMap<_, _>))| {
        let rows = file.lines.iter().map(|(number, text)| json!([number, text, lines.get(number)]));
        json!({ "name": name, "lines": Value::from_iter(rows) })
    };
    files.into_iter().map(file).collect()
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
