//! What a reader adds to the row that it has just pushed.

use std::ops::{Range, RangeInclusive};

use super::Draft;
use crate::catalog::entry::Original;
use crate::catalog::label::{Label, LabelKind, LabeledBox, LabeledSegment};
use crate::catalog::message::quoted;
use crate::catalog::store::{FieldValue, Place, Share, StoredVideo};
use crate::catalog::text::{LabelValue, WrittenLabel};

impl Draft {
    pub fn set_label(&mut self, label: WrittenLabel) -> Result<(), String> {
        // Scores seldom repeat, so they are kept out of the values.
        let is_score = |number: &f64| match self.label_kind {
            None => number.fract() != 0.0 && self.classes.is_none(),
            kind => kind == Some(LabelKind::Score),
        };
        let score = if let WrittenLabel::One(value) = &label { value.number().filter(is_score) } else { None };
        let label = self.stored(score.map_or(label, WrittenLabel::Score))?;
        self.rows.labels.set(self.last_row(), label);
        Ok(())
    }

    pub fn set_segment(&mut self, segment: Option<Range<f64>>) -> Result<(), String> {
        let Some(Range { start, end }) = segment else { return Ok(()) };
        check_times("segment", start, end)?;
        // Adding zero turns -0 into 0, for the fingerprint.
        self.rows.segments.set(self.last_row(), start + 0.0..end);
        Ok(())
    }

    /// What the row itself says, which may be nothing. The names of files and folders overrule it.
    pub fn set_split(&mut self, name: &str) -> Result<(), String> {
        self.put_in_split(self.last_row(), name)
    }

    /// A row takes each field once.
    pub fn add_field(&mut self, name: &str, value: &FieldValue) {
        let row = self.last_row();
        self.rows.fields.push(row, name, value, &self.rows.locations);
    }

    pub fn add_box(&mut self, corners: [f64; 4], is_relative: bool, label: WrittenLabel) -> Result<(), String> {
        // Annotations are rounded.
        const RELATIVE: RangeInclusive<f64> = -0.01..=1.01;
        let [left, top, right, bottom] = corners;
        if !(corners.iter().all(|edge| edge.is_finite()) && left <= right && top <= bottom) {
            return Err(format!("the box {corners:?} is not x1, y1, x2, y2 with x1 <= x2 and y1 <= y2"));
        }
        if is_relative && !corners.iter().all(|edge| RELATIVE.contains(edge)) {
            return Err(format!("the box {corners:?} is relative, but does not lie between 0 and 1"));
        }
        let row = self.last_row();
        if !self.rows.boxes.get(row).is_empty() && self.rows.has_relative_boxes.get(row) != is_relative {
            return Err("the row has both boxes in pixels and relative ones".into());
        }
        let label = self.stored(label)?;
        self.rows.has_relative_boxes.set(row, is_relative);
        self.rows.boxes.push(row, LabeledBox::new(corners, label))
    }

    pub fn add_labeled_segment(&mut self, seconds: Range<f64>, label: WrittenLabel) -> Result<(), String> {
        check_times("labelled segment", seconds.start, seconds.end)?;
        let label =
            if matches!(&label, WrittenLabel::One(value) if value.is_no_class()) { WrittenLabel::None } else { label };
        let Label::Class(value) = self.stored(label)? else {
            return Err("a labelled segment needs one class; repeat it for several".into());
        };
        self.rows.labeled_segments.push(self.last_row(), LabeledSegment::new(seconds.start, seconds.end, value))
    }

    /// For public datasets, whose slips a user cannot correct. The row's label is the classes of all its segments.
    pub fn set_published_segments(&mut self, segments: &[(Range<f64>, impl AsRef<str>)]) -> Result<(), String> {
        let names = segments.iter().map(|(_, class)| LabelValue::Name(class.as_ref().into()));
        self.set_label(WrittenLabel::Several(names.collect()))?;
        for (seconds, class) in segments {
            match seconds.start.max(0.0)..seconds.end {
                seconds if seconds.is_empty() => self.note("labelled segments that cover no time are left out"),
                seconds => self.add_labeled_segment(seconds, WrittenLabel::named(class.as_ref()))?,
            }
        }
        Ok(())
    }

    pub fn set_moment(&mut self, seconds: f64) -> Result<(), String> {
        // A segment from JSON may be off in its last bit.
        const SLACK: f64 = 1e-9;
        let row = self.last_row();
        if !(seconds.is_finite() && seconds >= 0.0) {
            return Err(format!("the moment is {seconds} s, but must be 0 or later"));
        }
        let lacks_moment = |segment: &Range<f64>| seconds < segment.start - SLACK || seconds > segment.end + SLACK;
        if let Some(Range { start, end }) = self.rows.segment(row).filter(lacks_moment) {
            return Err(format!("the moment at {seconds} s lies outside the segment from {start} s to {end} s"));
        }
        // Adding zero turns -0 into 0, for the fingerprint.
        self.rows.moments.set(row, Some(seconds + 0.0));
        Ok(())
    }

    /// By its left, top, right and bottom edge.
    pub fn set_crop(&mut self, crop: Option<[usize; 4]>) -> Result<(), String> {
        const FARTHEST_EDGE: usize = 1 << 20;
        let Some(edges @ [left, top, right, bottom]) = crop else { return Ok(()) };
        self.require_video("a crop")?;
        if right <= left || bottom <= top || right.max(bottom) > FARTHEST_EDGE {
            return Err(format!(
                "the crop runs from {left} to {right} across and from {top} to {bottom} down, which is no part of a \
                 picture: check the order of its numbers"
            ));
        }
        self.rows.crops.set(self.last_row(), edges.map(|edge| edge as u32));
        Ok(())
    }

    pub fn set_original(&mut self, original: Original) {
        self.rows.originals.set(self.last_row(), original);
    }

    pub fn set_origin(&mut self, origin: usize) -> Result<(), String> {
        // The loader keeps a table for each origin.
        const MOST: usize = 1_000_000;
        if origin >= MOST {
            return Err(format!("the origin {origin} is not below {MOST}"));
        }
        self.rows.origins.set(self.last_row(), origin as u32);
        Ok(())
    }

    pub fn set_share(&mut self, share: Share) {
        self.rows.shares.resize(self.last_row(), None);
        self.rows.shares.push(Some(share));
    }

    pub fn set_copy_size(&mut self, size: Option<[u32; 2]>) {
        self.rows.copy_sizes.set(self.last_row(), size);
    }

    pub fn add_video(&mut self, name: &str, video: Place, offset_sec: f64) -> Result<(), String> {
        const MOST_NAMES: usize = 1024;
        self.require_video("further videos")?;
        if name.is_empty() {
            return Err("the name of a further video is empty".into());
        }
        if !offset_sec.is_finite() {
            return Err(format!("the offset of the video {} is {offset_sec}, and not a time", quoted(name)));
        }
        let row = self.last_row();
        let rows = &mut self.rows;
        let (number, _) = rows.video_names.insert_full(name.to_owned());
        if number == MOST_NAMES {
            return Err(format!("the further videos have over {MOST_NAMES} names"));
        }
        if rows.videos.get(row).iter().any(|video| video.name as usize == number) {
            return Err(format!("two videos are named {}", quoted(name)));
        }
        let location = rows.video_locations.len() as u32;
        rows.video_locations.push(video)?;
        rows.videos.push(row, StoredVideo { name: number as u32, location, offset_sec })
    }

    pub fn add_unmatched(&mut self, labels: &str, pictures: &[String]) -> Result<(), String> {
        let row = self.last_row();
        pictures.iter().try_for_each(|name| self.rows.unmatched.push(row, [labels.to_owned(), name.clone()]))
    }

    pub fn last_row(&self) -> usize {
        self.len() - 1
    }

    fn require_video(&self, what: &str) -> Result<(), String> {
        match self.rows.locations.is_absent(self.last_row()) {
            true => Err(format!("a row without a video of its own cannot have {what}")),
            false => Ok(()),
        }
    }

    fn stored(&mut self, label: WrittenLabel) -> Result<Label, String> {
        self.values.store(self.written.files.len(), label)
    }
}

fn check_times(what: &str, start: f64, end: f64) -> Result<(), String> {
    if !(0.0 <= start && start < end && end.is_finite()) {
        return Err(format!("the {what} runs from {start} s to {end} s, but needs 0 <= start < end"));
    }
    Ok(())
}
