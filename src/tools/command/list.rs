//! `tch-video list`

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::flags::Dataset;
use super::output::{ignoring_closed_pipe, note, printable};
use crate::catalog::{Catalog, Entry, Label, LabeledBox, LabeledSegment, NamedVideo};
use crate::tools::preview::label;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    dataset: Dataset,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<()> {
    let catalog = arguments.dataset.open()?;
    let missing = catalog.missing();
    if let Some(first) = missing.first().and_then(|&entry| catalog.get(entry)) {
        let mut sources = [first.source()].into_iter().chain(first.videos().iter().map(|video| &video.source));
        let source = sources.find(|source| source.path().is_some_and(|path| !path.exists())).unwrap_or(first.source());
        note(&format!("{} of {} videos are missing; the first is {source}", missing.len(), catalog.len()));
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
    let start = entry.segment().map(|segment| segment.start);
    let end = entry.segment().map(|segment| segment.end);
    let fields: Map<String, Value> =
        entry.fields().iter().map(|(name, field)| (name.to_owned(), json!(field.without_secrets()))).collect();
    let mut line = json!({
        "path": entry.has_video().then(|| entry.source().name()), "label": entry.label(), "class": class_names(catalog, entry.label()),
        "split": entry.split(), "start": start, "end": end, "fields": fields,
    });
    let of_box =
        |it: &LabeledBox| json!({ "corners": it.corners, "label": it.label, "class": class_names(catalog, &it.label) });
    let of_segment = |it: &LabeledSegment| json!({ "start": it.start, "end": it.end, "label": it.class, "class": catalog.classes()[it.class] });
    let of_video = |it: &NamedVideo| json!({ "name": it.name, "path": it.source.name(), "offset": it.offset_sec });
    let lists: [(&str, Vec<Value>); 3] = [
        (
            if entry.has_relative_boxes() { "relative_boxes" } else { "boxes" },
            entry.boxes().iter().map(of_box).collect(),
        ),
        ("segments", entry.labeled_segments().iter().map(of_segment).collect()),
        ("videos", entry.videos().iter().map(of_video).collect()),
    ];
    for (key, items) in lists.into_iter().filter(|(_, items)| !items.is_empty()) {
        line[key] = items.into();
    }
    if let Some(series) = entry.source().image_series() {
        line["images"] = series.to_string().into();
    }
    if let Some(moment) = entry.moment() {
        line["moment"] = moment.into();
    }
    if let Some((x, y, (width, height))) = entry.crop() {
        line["crop"] = json!({ "x": x, "y": y, "width": width, "height": height });
    }
    if catalog.origin_count() > 1 {
        line["origin"] = entry.origin().into();
    }
    line
}

fn class_names(catalog: &Catalog, label: &Label) -> Value {
    let name = |class: &usize| json!(catalog.classes()[*class]);
    match label {
        Label::Class(class) => name(class),
        Label::Classes(classes) => classes.iter().map(name).collect(),
        _ => Value::Null,
    }
}

fn as_columns(catalog: &Catalog, entry: &Entry) -> String {
    let mut columns = vec![entry.source().name(), label(catalog, entry.label())];
    columns.extend(entry.segment().map(|segment| format!("{} s to {} s", segment.start, segment.end)));
    columns.extend(entry.source().image_series().map(ToString::to_string));
    columns.extend(entry.moment().map(|moment| format!("at {moment} s")));
    columns.extend(entry.crop().map(|(x, y, (width, height))| format!("{width}x{height} from {x},{y}")));
    columns.extend(entry.split().map(str::to_owned));
    columns.iter().map(|column| printable(column)).collect::<Vec<_>>().join("\t")
}
