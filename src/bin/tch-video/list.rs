//! `tch-video list`

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use serde_json::{Value, json};
use tch_video::{Catalog, Entry, Label};

use crate::loader::Dataset;
use crate::output::{ignoring_closed_pipe, note, printable};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    dataset: Dataset,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<()> {
    let catalog = arguments.dataset.open()?;
    let missing = catalog.missing();
    if let Some(first) = missing.first().and_then(|&entry| catalog.get(entry)) {
        note(&format!("{} of {} videos are missing; the first is {}", missing.len(), catalog.len(), first.source()));
    }
    ignoring_closed_pipe(print_entries(&catalog, json))
}

fn print_entries(catalog: &Catalog, json: bool) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    for entry in catalog.iter() {
        let line = if json { printable(&as_json(catalog, &entry).to_string()) } else { as_columns(catalog, &entry) };
        writeln!(out, "{line}")?;
    }
    out.flush()
}

fn as_json(catalog: &Catalog, entry: &Entry) -> Value {
    let name = |class: &usize| json!(catalog.classes()[*class]);
    let class = match entry.label() {
        Label::Class(class) => name(class),
        Label::Classes(classes) => classes.iter().map(name).collect(),
        _ => Value::Null,
    };
    let (start, end) = entry.segment().map(|segment| (segment.start, segment.end)).unzip();
    json!({
        "path": entry.source().name(), "label": entry.label(), "class": class, "split": entry.split(),
        "start": start, "end": end,
    })
}

fn as_columns(catalog: &Catalog, entry: &Entry) -> String {
    let mut columns = vec![entry.source().name(), label_text(catalog, entry.label())];
    columns.extend(entry.segment().map(|segment| format!("{} s to {} s", segment.start, segment.end)));
    columns.extend(entry.split().map(str::to_owned));
    columns.iter().map(|column| printable(column)).collect::<Vec<_>>().join("\t")
}

pub fn label_text(catalog: &Catalog, label: &Label) -> String {
    match label {
        Label::Score(score) => score.to_string(),
        _ if label.classes().is_empty() => "-".to_owned(),
        _ => label.classes().iter().map(|&class| &*catalog.classes()[class]).collect::<Vec<_>>().join(", "),
    }
}
