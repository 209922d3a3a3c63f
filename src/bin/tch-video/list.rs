//! `tch-video list`

use std::io::{BufWriter, Write};

use anyhow::Result;
use serde_json::{Value, json};
use tch_video::{Catalog, Label};

use crate::loader::Dataset;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    dataset: Dataset,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<()> {
    let catalog = arguments.dataset.open()?;
    let missing = catalog.missing();
    if let Some(first) = missing.first().and_then(|&entry| catalog.get(entry)) {
        eprintln!("{} of {} videos are missing; the first is {}", missing.len(), catalog.len(), first.source());
    }
    let mut out = BufWriter::new(std::io::stdout().lock());
    for entry in catalog.iter() {
        let (path, label, segment) = (entry.source().name(), entry.label(), entry.segment());
        if json {
            let name = |class: &usize| json!(catalog.classes()[*class]);
            let class = match label {
                Label::Class(class) => name(class),
                Label::Classes(classes) => classes.iter().map(name).collect(),
                _ => Value::Null,
            };
            let (start, end) = segment.map(|segment| (segment.start, segment.end)).unzip();
            let row = json!({ "path": path, "label": label, "class": class, "split": entry.split(), "start": start, "end": end });
            writeln!(out, "{row}")?;
        } else {
            let segment = segment.map(|segment| format!("{} s to {} s", segment.start, segment.end));
            let columns = [Some(path), Some(label_text(&catalog, label)), segment, entry.split().map(str::to_owned)];
            writeln!(out, "{}", columns.into_iter().flatten().collect::<Vec<_>>().join("\t"))?;
        }
    }
    Ok(out.flush()?)
}

pub fn label_text(catalog: &Catalog, label: &Label) -> String {
    match label {
        Label::Score(score) => score.to_string(),
        _ if label.classes().is_empty() => "-".to_owned(),
        _ => label.classes().iter().map(|&class| &*catalog.classes()[class]).collect::<Vec<_>>().join(", "),
    }
}
