//! `--report`: one self-contained page. All that comes from the input travels as deflated JSON in base64, and
//! the page's script puts it into text nodes, so no name can become markup.

mod rows;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};
use wavesmith::inspect::{self, Divergence, Form, Origin, Row, SourceFile, Step};
use wavesmith::{EntryPoint, Input, Output};

use self::rows::{Line, Rows};
use crate::diagnostics::Source;
use crate::unit::Unit;

const DEFLATE_LEVEL: u8 = 6;

struct Column {
    pass: &'static str,
    form: Form,
    micros: u128,
    rows: Vec<Row>,
}

/// What the page knows of one entry point.
#[derive(Serialize)]
struct Entry<'a> {
    name: &'a str,
    stage: Option<String>,
    summary: Option<String>,
    source: Value,
    /// Where each origin is in the source.
    places: rows::Column,
    columns: Vec<PackedColumn>,
    rows: Rows<'a>,
}

#[derive(Serialize)]
struct PackedColumn {
    title: &'static str,
    form: String,
    micros: Option<u128>,
    /// Nothing for a pass that changed nothing.
    rows: Option<rows::Column>,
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
    pub fn to_html(&self, unit: &Unit, output: Option<&Output>) -> serde_json::Result<String> {
        let names: Vec<_> = unit.sources.iter().map(|source| &*source.name).collect();
        // The first line names the files, and each further one is an entry point.
        let mut data = serde_json::to_vec(&names.join(" + "))?;
        for (index, (name, passes)) in self.0.iter().enumerate() {
            let offsets: BTreeSet<u32> =
                passes.iter().flat_map(|column| &column.rows).filter_map(|row| row.origin).collect();
            let entry = output.and_then(|output| compiled(output, index));
            let sources = match output.and_then(Output::rays) {
                Some(rays) => unit.linked_sources(rays.shaders.len()),
                None => unit.sources_of(entry, index),
            };
            let origins = origins(&sources, offsets);
            let assembly = output.map(|output| inspect::assembly_rows(output, index));
            let mut rows = Rows::default();
            let entry = Entry {
                name,
                stage: entry.map(stage_name),
                summary: output.zip(entry).map(|(output, entry)| summary(output, entry)),
                source: source_json(&origins),
                places: rows.add_column(origins.iter().map(|it| input_line(&it.place, it))),
                columns: pack_columns(&origins, passes, assembly.as_deref(), &mut rows),
                rows,
            };
            data.push(b'\n');
            serde_json::to_writer(&mut data, &entry)?;
        }
        Ok(include_str!("page.html")
            .replace("/* style */", include_str!("page.css"))
            .replace("/* script */", include_str!("page.js"))
            .replace(
                "/* data */",
                &base64(&miniz_oxide::deflate::compress_to_vec_zlib(&data, DEFLATE_LEVEL)),
            ))
    }
}

fn base64(bytes: &[u8]) -> String {
    const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let digits = bytes.chunks(3).flat_map(|group| {
        let bits: usize = group.iter().zip([16, 8, 0]).map(|(&byte, shift)| usize::from(byte) << shift).sum();
        (0..=group.len()).map(move |index| char::from(DIGITS[bits >> (18 - 6 * index) & 63]))
    });
    digits.collect()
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
    let (of, mix) = (entry.statistics, entry.statistics.mix);
    let counts = [
        (mix.valu, "VALU"),
        (mix.salu, "SALU"),
        (mix.vector_memory, "vector memory"),
        (mix.scalar_memory, "scalar memory"),
        (mix.lds, "LDS"),
        (mix.exports, "exports"),
        (mix.branches, "branches"),
        (mix.waits, "waits"),
        (mix.delays, "delays"),
        (mix.other, "other"),
    ];
    format!(
        "{} · {} instructions · {} SGPRs · {} VGPRs{} · {} bytes of LDS · {} of scratch · {} waves per SIMD, limited by {}\n{} · about {} cycles, {} to issue{}",
        output.target().with_wave_size(of.wave_size).unwrap_or(output.target()),
        of.instructions,
        of.sgprs,
        of.vgprs,
        if of.agprs > 0 { format!(" · {} AGPRs", of.agprs) } else { String::new() },
        of.lds_bytes,
        of.scratch_bytes,
        of.waves_per_simd,
        of.occupancy_limit.name(),
        Vec::from_iter(counts.iter().filter(|it| it.0 > 0).map(|(count, kind)| format!("{count} {kind}")))
            .join(" · "),
        of.cycles,
        of.issue_cycles,
        if of.loop_cycles > 0 {
            format!(", {} in the longest inner loop", of.loop_cycles)
        } else {
            String::new()
        },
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

fn pack_columns<'a>(
    origins: &'a [Origin],
    passes: &'a [Column],
    assembly: Option<&'a [Row]>,
    rows: &mut Rows<'a>,
) -> Vec<PackedColumn> {
    let timeless =
        |title, form: &str, rows| PackedColumn { title, form: form.into(), micros: None, rows: Some(rows) };
    let input = rows.add_column(origins.iter().map(|it| input_line(&it.text, it)));
    let mut columns = vec![timeless("input", "Input", input)];
    for (index, pass) in passes.iter().enumerate() {
        let changed = passes[..index].last().is_none_or(|previous| previous.rows != pass.rows);
        columns.push(PackedColumn {
            title: pass.pass,
            form: format!("{:?}", pass.form),
            micros: Some(pass.micros),
            rows: changed.then(|| rows.add_column(pass.rows.iter().map(line))),
        });
    }
    columns.extend(assembly.map(|it| timeless("assembly", "Assembly", rows.add_column(it.iter().map(line)))));
    columns
}

fn input_line<'a>(text: &'a str, origin: &Origin) -> Line<'a> {
    Line { text, origin: Some(origin.offset), classes: "", live: None }
}

fn line(row: &Row) -> Line<'_> {
    let classes = match row.divergence {
        None => ["", "wqm"],
        Some(Divergence::Uniform) => ["uniform", "uniform wqm"],
        Some(Divergence::Divergent) => ["divergent", "divergent wqm"],
    };
    let classes = classes[usize::from(row.whole_quad)];
    Line { text: &row.text, origin: row.origin, classes, live: row.live_registers }
}
