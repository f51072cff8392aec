"use strict";

const report = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

// Values of the IR, nodes of the DAG, machine values, registers, blocks and labels.
const NAME = /(%[\w.]+|\b[vsnb]\d+\b|\b[vs]\[\d+:\d+\]|\bblock\d+|\.L\d+_\d+)/;
const SHOWN_AT_FIRST = new Set(["source", "input", "structurize", "wqm", "assembly"]);

// Where each origin of the shown entry point is in the source.
let places = {};

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function bar(file, count, peak) {
  const node = element("span", `bar ${file}`, `${count}`);
  node.style.setProperty("--share", `${(100 * count) / Math.max(peak, 1)}%`);
  node.title = `${count} live ${file.toUpperCase().replace(/S$/, "s")}`;
  return node;
}

function makeRow([text, origin, classes, live], peaks, showsPlace) {
  const row = element("div", `row ${classes}`);
  if (origin !== null) {
    row.dataset.origin = origin;
    row.title = places[origin] ?? "";
  }
  if (live) row.append(bar("sgprs", live[0], peaks[0]), bar("vgprs", live[1], peaks[1]));
  if (showsPlace && (live || origin !== null)) row.append(element("span", "place", row.title));
  const parts = (live ? text.trimStart() : text).split(NAME);
  row.append(...parts.map((part, index) => (index % 2 ? element("span", "name", part) : part)));
  return row;
}

// A line of source stands for all the origins that it has.
function makeSourceRow([number, text, origins, classes = ""]) {
  const row = element("div", `row ${classes}`, element("span", "number", `${number ?? ""}`), text);
  if (origins) row.dataset.origin = origins.join(" ");
  return row;
}

// A column's rows are made when it is first shown: a long shader has many.
function addColumn({ title, form, micros, rows }, isShown) {
  const button = element("button", "", title);
  byId("passes").append(button);
  if (!rows) {
    button.disabled = true;
    button.title = "It changed nothing.";
    return;
  }
  const peaks = [0, 1].map((file) => (form === "Assembly" ? rows : []).reduce((peak, row) => Math.max(peak, row[3]?.[file] ?? 0), 0));
  const notes = { Source: "", Input: "", Assembly: `live SGPRs (peak ${peaks[0]}) and VGPRs (peak ${peaks[1]})` };
  const list = element("div", "rows");
  const section = element("section", "", element("h2", "", title, element("small", "", notes[form] ?? `${micros} µs`)), list);
  section.dataset.form = form;
  byId("columns").append(section);

  const show = (shown) => {
    if (shown && !list.firstChild) for (const row of rows) list.append(form === "Source" ? makeSourceRow(row) : makeRow(row, peaks, form in notes));
    section.hidden = !shown;
    button.setAttribute("aria-pressed", shown);
    highlight(null);
  };
  button.onclick = () => show(section.hidden);
  show(isShown);
}

let selection = {};
const originsOf = (row) => row?.dataset.origin?.split(" ") ?? [];

// An origin links lines in all columns. A name means the same only within one form.
function highlight(clickedList) {
  for (const section of byId("columns").children) {
    const list = section.lastChild;
    for (const row of list.children) row.classList.toggle("followed", originsOf(row).some((origin) => selection.origins?.has(origin)));
    for (const name of list.querySelectorAll(".name")) {
      name.classList.toggle("marked", section.dataset.form === selection.form && name.textContent === selection.name);
    }
    const first = list.querySelector(".followed") ?? list.querySelector(".marked");
    if (first && list !== clickedList) list.scrollTop = first.offsetTop - list.clientHeight / 3;
  }
}

byId("columns").onclick = ({ target }) => {
  selection = {
    origins: new Set(originsOf(target.closest(".row"))),
    form: target.closest("section")?.dataset.form,
    name: target.closest(".name")?.textContent,
  };
  highlight(target.closest(".rows"));
};

function showEntry(entry) {
  selection = {};
  places = entry.places;
  byId("summary").textContent = entry.summary ?? "The compile failed. The last column is the last pass that ended.";
  byId("passes").replaceChildren();
  byId("columns").replaceChildren();
  const source = entry.source.flatMap(({ name, lines }) => [[null, name, null, "file"], ...lines]);
  const columns = [
    ...(source.length ? [{ title: "source", form: "Source", rows: source }] : []),
    { title: "input", form: "Input", rows: entry.input },
    ...entry.passes,
    ...(entry.assembly ? [{ title: "assembly", form: "Assembly", rows: entry.assembly }] : []),
  ];
  // Where a pass changed nothing, the last one that did stands in for it.
  const shown = new Set();
  let changed;
  for (const column of columns) {
    if (column.rows) changed = column;
    if (SHOWN_AT_FIRST.has(column.title) || column === columns.at(-1)) shown.add(changed);
  }
  for (const column of columns) addColumn(column, shown.has(column));
}

document.title = `${report.file}: Wavesmith report`;
byId("file").textContent = report.file;
byId("entry").append(...report.entries.map(({ name, stage }) => new Option(stage ? `${name} (${stage})` : name)));
byId("entry").onchange = ({ target }) => showEntry(report.entries[target.selectedIndex]);
showEntry(report.entries[0]);
