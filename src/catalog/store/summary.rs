//! Tells the user what was read.

use std::fmt::Display;

use super::catalog::{Catalog, each_once};
use crate::catalog::label::{Label, LabelKind};
use crate::catalog::message::{counted, listed, quoted};

impl Catalog {
    /// Logs one line with what was read.
    pub(crate) fn announce(self, dataset: impl Display) -> Self {
        let dataset = dataset.to_string().replace(char::is_control, " ");
        log::info!("{dataset}: {}", self.summary());
        self
    }

    fn summary(&self) -> String {
        let has_moments = self.has_moments();
        let absent = self.located().filter(|&(part, row)| part.rows.locations.is_absent(row)).count();
        let videos = if has_moments || self.located().any(|(part, row)| part.rows.segment(row).is_some()) {
            let name = if has_moments { "moment" } else { "segment" };
            let videos = self.by_part().map(|(part, rows)| part.rows.locations.count_videos(rows)).sum();
            format!("{} of {}", counted(self.len() - absent, name), counted(videos, "video"))
        } else {
            counted(self.len() - absent, "video")
        };
        let videos = if absent > 0 { format!("{videos} and {} of text", counted(absent, "row")) } else { videos };
        let classes = counted(self.classes().len(), "class");
        let labels = match self.label_kind() {
            LabelKind::None | LabelKind::Class => classes,
            LabelKind::Classes => classes + " (multi-label)",
            LabelKind::Score => "scores and no classes".to_owned(),
        };
        let unlabelled = (0..self.len()).filter(|&index| self.label(index) == Label::None).count();
        let unlabelled = counted(unlabelled, "row");
        let mut parts = vec![format!("{videos}, {labels}, {unlabelled} without a label"), splits_text(self)];
        for (what, names) in [("fields", self.field_names()), ("named videos", self.video_names())] {
            if !names.is_empty() {
                parts.push(format!("{what} {}", listed(&names)));
            }
        }
        let remarks = self.parts.iter().flat_map(|part| &part.rows.remarks.notes).map(String::as_str);
        parts.extend(each_once(remarks).into_iter().map(str::to_owned));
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
