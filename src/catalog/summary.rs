//! Tells the user what was read.

use std::fmt::Display;

use super::label::{Label, LabelKind};
use super::message::{counted, listed, quoted};
use super::store::Catalog;
use crate::base::error::Result;

/// Where labels and splits came from. These end the summary's line, and nothing may rest on their being read.
#[derive(Default)]
pub(crate) struct Remarks(Vec<String>);

impl Remarks {
    pub fn note(&mut self, note: impl Into<String>) {
        // Every object in a JSON file may have other keys.
        const MOST: usize = 16;
        let note = note.into();
        if self.0.len() < MOST && !self.0.contains(&note) {
            self.0.push(note);
        }
    }

    pub fn extend(&mut self, others: Self) {
        others.0.into_iter().for_each(|note| self.note(note));
    }
}

/// A catalog that has yet to be announced.
pub(crate) struct ReadDataset {
    pub catalog: Catalog,
    pub remarks: Remarks,
}

impl ReadDataset {
    pub fn split(self, name: &str) -> Result<Self> {
        Ok(Self { catalog: self.catalog.split(name)?, ..self })
    }

    /// Logs one line with what was read.
    pub fn announce(self, dataset: impl Display) -> Catalog {
        let dataset = dataset.to_string().replace(char::is_control, " ");
        log::info!("{dataset}: {}", self.summary());
        self.catalog
    }

    fn summary(&self) -> String {
        let catalog = &self.catalog;
        let videos = match catalog.videos_in_segments() {
            Some(videos) => {
                let (one, many) = if catalog.has_moments() { ("moment", "moments") } else { ("segment", "segments") };
                format!("{} of {}", counted(catalog.len(), one, many), counted(videos, "video", "videos"))
            }
            None => counted(catalog.len(), "video", "videos"),
        };
        let classes = counted(catalog.classes().len(), "class", "classes");
        let labels = match catalog.label_kind() {
            LabelKind::None | LabelKind::Class => classes,
            LabelKind::Classes => classes + " (multi-label)",
            LabelKind::Score => "scores and no classes".to_owned(),
        };
        let unlabelled = (0..catalog.len()).filter(|&index| catalog.label(index) == Label::None).count();
        let unlabelled = counted(unlabelled, "row", "rows");
        let mut parts = vec![format!("{videos}, {labels}, {unlabelled} without a label"), splits_text(catalog)];
        for (what, names) in [("fields", catalog.field_names()), ("named videos", catalog.video_names())] {
            if !names.is_empty() {
                parts.push(format!("{what} {}", listed(&names)));
            }
        }
        parts.extend_from_slice(&self.remarks.0);
        parts.join("; ")
    }
}

fn splits_text(catalog: &Catalog) -> String {
    const MOST_SHOWN: usize = 8;
    let sizes = catalog.split_sizes();
    if sizes.is_empty() {
        return "no splits".to_owned();
    }
    let mut shown: Vec<String> =
        sizes.iter().take(MOST_SHOWN).map(|(name, size)| format!("{} ({size})", quoted(name))).collect();
    if sizes.len() > MOST_SHOWN {
        shown.push(format!("{} more", sizes.len() - MOST_SHOWN));
    }
    let outside = catalog.len() - sizes.iter().map(|(_, size)| size).sum::<usize>();
    if outside > 0 {
        shown.push(format!("none ({outside})"));
    }
    format!("splits {}", shown.join(", "))
}
