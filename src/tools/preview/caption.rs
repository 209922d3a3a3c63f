//! The words above a clip.

use crate::base::array::{Array, Framework};
use crate::base::error::Result;
use crate::catalog::{Catalog, Label};
use crate::loader::{BatchOf, ClipInfo};
use crate::media::encode::floats;

pub(super) fn title(view_name: Option<&str>, view: &BatchOf<impl Framework>, slot: usize) -> Result<String> {
    let info = &view.clips[slot];
    let mut parts = Vec::from_iter(view_name.map(|name| format!("[{name}]")));
    parts.push(label(&view.catalog, &info.label));
    // Another camera's video has no path within the dataset.
    parts.push(match view.catalog.get(info.video_id) {
        Some(entry) if *entry.source() == info.source => entry.relative_path().display().to_string(),
        _ => info.source.name(),
    });
    let copy = if info.copy_id > 0 { format!(", copy {}", info.copy_id) } else { String::new() };
    parts.push(format!("clip {}, crop {}{copy}", info.clip_id, info.crop_id));
    if let Some(targets) = &view.soft_labels {
        parts.push(soft_target(&view.catalog, &targets.part(0, slot..slot + 1)?)?);
    }
    let damaged_frames = info.damaged.iter().filter(|&&is_damaged| is_damaged).count();
    parts.extend((damaged_frames > 0).then(|| format!("{damaged_frames} damaged")));
    parts.extend(info.is_reversed.then(|| "reversed".to_owned()));
    parts.extend(info.is_substitute.then(|| "substitute".to_owned()));
    Ok(parts.join("   "))
}

pub(super) fn fields(info: &ClipInfo, names: &[String]) -> Vec<String> {
    let line = |name: &String| match info.field(name) {
        Some(value) => format!("{name}: {}", value.without_secrets()),
        None => format!("no {name}"),
    };
    names.iter().map(line).collect()
}

pub(in crate::tools) fn label(catalog: &Catalog, label: &Label) -> String {
    match label {
        Label::Score(score) => score.to_string(),
        _ if label.classes().is_empty() => "-".to_owned(),
        _ => label.classes().iter().map(|&class| class_name(catalog, class)).collect::<Vec<_>>().join(", "),
    }
}

pub(super) fn mask_title(number: usize, hidden: &Array) -> String {
    let count = hidden.bytes().iter().filter(|&&is_hidden| is_hidden != 0).count();
    format!("mask {number} hides {count} of {} patches", hidden.bytes().len())
}

fn class_name(catalog: &Catalog, class: usize) -> String {
    catalog.classes().get(class).cloned().unwrap_or_else(|| class.to_string())
}

/// The classes that have more than the share which smoothing gives to all.
fn soft_target(catalog: &Catalog, target: &Array) -> Result<String> {
    const MOST_CLASSES: usize = 4;
    let shares = floats(target)?;
    let least = shares.iter().copied().fold(f32::INFINITY, f32::min);
    let mut classes: Vec<usize> = (0..shares.len()).filter(|&it| shares[it] > least || shares.len() <= 2).collect();
    classes.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
    let word = |&class: &usize| format!("{:.2} {}", shares[class], class_name(catalog, class));
    Ok(format!("target {}", classes.iter().take(MOST_CLASSES).map(word).collect::<Vec<_>>().join(" + ")))
}
