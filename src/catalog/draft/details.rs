//! What a reader adds to the row that it has just pushed: fields, boxes, labelled segments, a moment and named videos.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use super::{Draft, check_length, check_times};
use crate::base::source::Source;
use crate::catalog::paths::Location;
use crate::catalog::store::{
    ComputedFields, FieldId, FieldValue, RobotSample, Share, StoredBox, StoredSegment, VideoSet,
};

impl Draft {
    pub fn field_id(&mut self, name: &str) -> FieldId {
        self.details.fields.id(name)
    }

    /// A row takes each field once.
    pub fn add_field(&mut self, id: FieldId, value: &FieldValue) {
        self.details.fields.push(self.last_row(), id, value);
    }

    #[cfg_attr(not(feature = "parquet"), allow(dead_code))]
    pub fn add_computed_fields(&mut self, rows: Range<usize>, fields: Arc<dyn ComputedFields>) {
        self.details.fields.add_computed(rows, fields);
    }

    /// The first holds: where `datasets.toml` gives each split a folder, the wanted one is read first.
    #[cfg_attr(not(feature = "parquet"), allow(dead_code))]
    pub fn set_robot_sample(&mut self, sample: RobotSample) {
        self.details.robot_sample.get_or_insert(sample);
    }

    /// `label` is written as a row's is.
    pub fn add_box(&mut self, corners: [f64; 4], is_relative: bool, label: &str) -> Result<(), String> {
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
        if self.details.boxes.get(row).first().is_some_and(|first| first.is_relative != is_relative) {
            return Err("the row has both boxes in pixels and relative ones".into());
        }
        let label = self.labels.inner_number(row, label);
        self.details.boxes.push(row, StoredBox { corners, is_relative, label })
    }

    /// `class` is a name or a number.
    pub fn add_labeled_segment(&mut self, start: f64, end: f64, class: &str) -> Result<(), String> {
        check_times("labelled segment", start, end)?;
        let row = self.last_row();
        let label = self.labels.inner_number(row, class);
        self.details.labeled_segments.push(row, StoredSegment { start, end, label })
    }

    /// As [`add_labeled_segment`](Self::add_labeled_segment), for public datasets, whose slips a user cannot correct.
    pub fn add_published_segment(&mut self, start: f64, end: f64, class: &str) -> Result<(), String> {
        if end <= start.max(0.0) {
            self.remarks.note("labelled segments that cover no time are left out");
            return Ok(());
        }
        self.add_labeled_segment(start.max(0.0), end, class)
    }

    pub fn set_moment(&mut self, seconds: f64) -> Result<(), String> {
        // A segment from JSON may be off in its last bit.
        const SLACK: f64 = 1e-9;
        let row = self.last_row();
        if !(seconds.is_finite() && seconds >= 0.0) {
            return Err(format!("the moment is {seconds} s, but must be 0 or later"));
        }
        if let Some(segment) =
            self.segments.get(row).filter(|it| seconds < it.start - SLACK || seconds > it.end + SLACK)
        {
            let (start, end) = (segment.start, segment.end);
            return Err(format!("the moment at {seconds} s lies outside the segment from {start} s to {end} s"));
        }
        self.details.moments.resize(row + 1, f64::NAN);
        // Adding zero turns -0 into 0, for the fingerprint.
        self.details.moments[row] = seconds + 0.0;
        Ok(())
    }

    pub fn set_origin(&mut self, origin: usize) -> Result<(), String> {
        // The loader keeps a table for each origin.
        const MOST: usize = 1_000_000;
        if origin >= MOST {
            return Err(format!("the origin {origin} is not below {MOST}"));
        }
        if origin > 0 {
            let row = self.last_row();
            self.details.origins.resize(row + 1, 0);
            self.details.origins[row] = origin as u32;
        }
        Ok(())
    }

    pub fn set_share(&mut self, share: Share) {
        self.details.shares.resize(self.last_row(), None);
        self.details.shares.push(Some(share));
    }

    pub fn set_copy_size(&mut self, size: [u32; 2]) {
        let row = self.last_row();
        self.details.copy_sizes.resize(row + 1, [0; 2]);
        self.details.copy_sizes[row] = size;
    }

    /// A set of videos for any number of rows. Each has a name, a path that starts at `root`, and an offset in seconds.
    pub fn define_videos(
        &mut self,
        root: &Location,
        videos: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>, f64)>,
    ) -> Result<VideoSet, String> {
        let set = self.videos.new_set();
        for (name, path, offset_sec) in videos {
            check_length(path.as_ref())?;
            self.videos.add(set, name.as_ref(), offset_sec, |locations| locations.push_file(root, path.as_ref()))?;
        }
        Ok(set)
    }

    /// As [`define_videos`](Self::define_videos), for any sources. Each comes with a relative path, which counts
    /// only if it is neither a file nor a URL.
    pub fn define_sources<'a>(
        &mut self,
        videos: impl IntoIterator<Item = (&'a str, Source, Vec<u8>, f64)>,
    ) -> Result<VideoSet, String> {
        let set = self.videos.new_set();
        for (name, source, relative_path, offset_sec) in videos {
            self.videos.add(set, name, offset_sec, |locations| locations.push_source(&source, &relative_path))?;
        }
        Ok(set)
    }

    pub fn set_videos(&mut self, set: VideoSet) {
        self.videos.assign(self.last_row(), set);
    }

    fn last_row(&self) -> usize {
        self.len() - 1
    }
}
