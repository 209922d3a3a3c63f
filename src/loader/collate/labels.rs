//! Turns the labels of clips, of their frames and of their boxes into arrays.

use super::{shaped, with_partners};
use crate::base::array::Array;
use crate::base::error::{Error, Result, require};
use crate::catalog::{Catalog, Label, LabelKind};
use crate::loader::clip_info::ClipInfo;

/// What the catalog's labels are like.
pub(super) struct Labeling {
    kind: LabelKind,
    class_count: usize,
    has_boxes: bool,
    has_segments: bool,
}

impl Labeling {
    pub fn of(catalog: &Catalog) -> Self {
        Self {
            kind: catalog.label_kind(),
            class_count: catalog.classes().len(),
            has_boxes: catalog.has_boxes(),
            has_segments: catalog.has_labeled_segments(),
        }
    }

    pub fn labels(&self, clips: &[ClipInfo]) -> Result<Array> {
        let labels = clips.iter().map(|clip| &clip.label);
        Ok(match self.kind_among(clips)? {
            LabelKind::None | LabelKind::Class => {
                let class = |label: &Label| if let Label::Class(class) = label { *class as i64 } else { -1 };
                Array::from_slice(&labels.map(class).collect::<Vec<_>>())?
            }
            LabelKind::Score => {
                let score = |label: &Label| if let Label::Score(score) = label { *score as f32 } else { f32::NAN };
                Array::from_slice(&labels.map(score).collect::<Vec<_>>())?
            }
            LabelKind::Classes => {
                let rows = self.multi_hot(labels.map(Label::classes))?;
                shaped(&rows, &[clips.len(), self.class_count])?
            }
        })
    }

    /// Clips with fewer frames repeat their last, as their pixels do.
    pub fn frame_labels(&self, clips: &[ClipInfo], frames: usize, own_share: f64) -> Result<Option<Array>> {
        if !self.has_segments {
            return Ok(None);
        }
        let mut classes = Vec::new();
        for clip in clips {
            let mut own = clip.frame_labels();
            own.resize(frames, own.last().cloned().unwrap_or_default());
            classes.extend(own);
        }
        let rows = self.multi_hot(classes.iter().map(Vec::as_slice))?;
        let mixed = with_partners(&rows, clips.len(), |own, other| mixed(own, other, own_share) as f32);
        shaped(&mixed, &[clips.len(), frames, self.class_count]).map(Some)
    }

    /// The boxes, and their labels. A hook may have added some to a catalog without any.
    pub fn boxes(&self, clips: &[ClipInfo]) -> Result<Option<(Array, Array)>> {
        let mut corners = Vec::new();
        let mut classes = Vec::new();
        for (row, clip) in clips.iter().enumerate() {
            for labeled in &clip.boxes {
                corners.push(row as f32);
                corners.extend(labeled.corners.map(|edge| edge as f32));
                classes.push(labeled.label.classes());
            }
        }
        if !self.has_boxes && classes.is_empty() {
            return Ok(None);
        }
        let count = classes.len();
        let labels = self.multi_hot(classes.into_iter())?;
        Ok(Some((shaped(&corners, &[count, 5])?, shaped(&labels, &[count, self.class_count])?)))
    }

    pub fn soft_labels(&self, clips: &[ClipInfo], own_share: f64, smoothing: f64) -> Result<Array> {
        let hard = self.multi_hot(clips.iter().map(|clip| clip.label.classes()))?;
        let soft = |own, other| {
            (mixed(own, other, own_share) * (1.0 - smoothing) + smoothing / self.class_count as f64) as f32
        };
        shaped(&with_partners(&hard, clips.len(), soft), &[clips.len(), self.class_count])
    }

    /// The catalog's kind, unless a hook has given the clips another.
    fn kind_among(&self, clips: &[ClipInfo]) -> Result<LabelKind> {
        let mut kinds = clips.iter().filter_map(|clip| match clip.label {
            Label::None => None,
            Label::Class(_) if self.kind != LabelKind::Classes => Some(LabelKind::Class),
            Label::Class(_) | Label::Classes(_) => Some(LabelKind::Classes),
            Label::Score(_) => Some(LabelKind::Score),
        });
        let kind = kinds.next().unwrap_or(self.kind);
        match kinds.find(|&other| other != kind) {
            None => Ok(kind),
            Some(other) => Err(Error::argument(format!(
                "one batch has labels of the kinds {kind:?} and {other:?}: have the hook give every clip the same kind"
            ))),
        }
    }

    fn multi_hot<'a>(&self, rows: impl Iterator<Item = &'a [usize]>) -> Result<Vec<f32>> {
        let mut values = Vec::new();
        for classes in rows {
            let row_start = values.len();
            values.resize(row_start + self.class_count, 0.0);
            for &class in classes {
                require!(
                    class < self.class_count,
                    "the hook gave a label the class {class}, but the catalog has {} classes: name all of them with \
                     Catalog::with_classes",
                    self.class_count
                );
                values[row_start + class] = 1.0;
            }
        }
        Ok(values)
    }
}

fn mixed(own: f32, other: f32, own_share: f64) -> f64 {
    own_share * f64::from(own) + (1.0 - own_share) * f64::from(other)
}
