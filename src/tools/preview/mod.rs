//! A picture of what a model is given.
//!
//! `pixels` undoes a batch's format, `caption` words a clip's headings, a `row` lays one clip out, and `text` and
//! `sheet` draw.

mod caption;
mod pixels;
mod row;
mod sheet;
mod text;

use std::path::Path;

use embedded_graphics::prelude::{Point, Size};
use embedded_graphics::primitives::Rectangle;
use tch::Tensor;

use self::row::{Column, GAP, Row};
use self::sheet::Sheet;
use crate::Batch;
use crate::base::atomic_file;
use crate::base::error::{Error, ErrorKind, Result, require};
use crate::catalog::{listed, quoted};

/// Room for a title.
const LEAST_WIDTH: u32 = 480;
const MOST_PIXELS: u64 = 1 << 28;

/// A picture of batches as they were delivered, hooks included, with the normalisation undone.
///
/// It has a row for each view of each clip, and another for each mask. [`Batch::save_preview`] is the short way.
///
/// ```
/// use tch_video::{Catalog, ClipDataset, Entry, Preview};
/// # let folder = tempfile::tempdir().unwrap();
/// # let video = "tests/corpus/files/h264_baseline.mp4";
/// # let file = folder.path().join("batch.png");
///
/// let videos = Catalog::from_entries([Entry::new(video).with_field("caption", "A counter runs.")])?;
/// let mut preview = Preview::new().columns(4).field("caption");
/// for batch in ClipDataset::builder(videos).build()?.epoch(0).take(2) {
///     preview.add(&batch?)?;
/// }
/// preview.save(file)?;
/// # Ok::<(), tch_video::Error>(())
/// ```
#[must_use]
pub struct Preview {
    most_clips: usize,
    columns: usize,
    height: usize,
    fields: Vec<String>,
    clips: usize,
    rows: Vec<Row>,
}

impl Batch {
    /// Writes a [`Preview`] of this batch to a `.png` file.
    ///
    /// ```
    /// # use tch_video::{Catalog, ClipDataset};
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let dataset = ClipDataset::builder(Catalog::open("tests/corpus/files/h264_baseline.mp4")?).build()?;
    /// let batch = dataset.epoch(0).next().unwrap()?;
    /// batch.save_preview(folder.path().join("batch.png"))?;
    /// # Ok::<(), tch_video::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`Preview::add`] and [`Preview::save`].
    pub fn save_preview(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut preview = Preview::new();
        preview.add(self)?;
        preview.save(path)
    }
}

impl Preview {
    /// An empty one. Its settings hold for the batches that are added after them.
    pub fn new() -> Self {
        Self { most_clips: 256, columns: 16, height: 112, fields: Vec::new(), clips: 0, rows: Vec::new() }
    }

    /// Leaves out the clips after this many. The default is 256.
    pub fn clips(mut self, most: usize) -> Self {
        self.most_clips = most;
        self
    }

    /// The most frames to show of a clip, spread evenly. The default is 16.
    pub fn columns(mut self, most: usize) -> Self {
        self.columns = most;
        self
    }

    /// Shows larger frames at this height. The default is 112.
    pub fn height(mut self, pixels: usize) -> Self {
        self.height = pixels;
        self
    }

    /// Prints this [field](crate::ClipInfo::fields) above each clip. It can be called for several.
    pub fn field(mut self, name: impl Into<String>) -> Self {
        self.fields.push(name.into());
        self
    }

    /// Adds a batch's clips, from any device.
    ///
    /// # Errors
    ///
    /// If a setting is 0, no video has a chosen field, a hook has left something other than frames in the transform's
    /// layout, or the picture would pass 268 million pixels.
    pub fn add(&mut self, batch: &Batch) -> Result<()> {
        require!(self.columns > 0 && self.height > 0, "a preview's columns and height must be at least 1");
        let known = batch.catalog.field_names();
        for name in &self.fields {
            let is_known = known.contains(&name.as_str()) || batch.clips.iter().any(|it| it.field(name).is_some());
            let others = if known.is_empty() { "none".to_owned() } else { listed(&known) };
            require!(is_known, "there is no field {}; the videos have {others}", quoted(name));
        }
        let mut views: Vec<_> = batch.views().map(|(name, view)| (Some(name), view)).collect();
        if views.is_empty() {
            views.push((None, batch));
        }
        for slot in 0..batch.clips.len().min(self.most_clips.saturating_sub(self.clips)) {
            for (number, &(name, view)) in views.iter().enumerate() {
                let fields = if number == 0 { caption::fields(&view.clips[slot], &self.fields) } else { Vec::new() };
                self.add_clip(view, slot, caption::title(name, view, slot)?, fields)?;
            }
            self.clips += 1;
        }
        Ok(())
    }

    /// The bytes of a PNG file.
    ///
    /// # Errors
    ///
    /// If no clip was added, or the picture would pass 268 million pixels.
    pub fn to_png(&self) -> Result<Vec<u8>> {
        require!(!self.rows.is_empty(), "the preview has no clips");
        let width = self.rows.iter().map(Row::width).fold(LEAST_WIDTH, u32::max);
        let heights: Vec<u32> = self.rows.iter().map(|row| row.height(width - GAP)).collect();
        let size = Size::new(width + GAP, GAP + heights.iter().sum::<u32>());
        check_pixels(u64::from(size.width) * u64::from(size.height))?;
        let mut sheet = Sheet::blank(size);
        let mut corner = Point::new_equal(GAP as i32);
        for (row, height) in self.rows.iter().zip(heights) {
            row.draw(&mut sheet, corner, width - GAP);
            corner.y += height as i32;
        }
        sheet.to_png().map_err(|cause| Error::io("encode the picture", cause.into()))
    }

    /// Writes a PNG file, which appears whole or not at all.
    ///
    /// # Errors
    ///
    /// As [`to_png`](Self::to_png), or if the name does not end in `.png` or the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png")) {
            return Err(Error::argument("a preview's name must end in .png").in_file(path.display()));
        }
        atomic_file::write(path, &self.to_png()?[..])
    }

    fn add_clip(&mut self, view: &Batch, slot: usize, title: String, fields: Vec<String>) -> Result<()> {
        let clip = pixels::frames_of(view)?.f_get(slot as i64)?;
        let (padded_frames, _, height, width) = clip.size4()?;
        let frames = view.clips[slot].indices.len().clamp(1, padded_frames as usize);
        let columns = frames.min(self.columns);
        let shown: Vec<i64> =
            (0..columns).map(|column| (column * (frames - 1) / (columns - 1).max(1)) as i64).collect();
        let shown_height = (height as usize).min(self.height) as i64;
        let size = Size::new((width * shown_height / height).max(1) as u32, shown_height as u32);

        let new_pixels = (columns * (1 + view.masks.len())) as u64 * u64::from(size.width) * u64::from(size.height);
        let old_pixels: usize = self.rows.iter().flat_map(|row| &row.columns).map(|it| it.pixels.len() / 3).sum();
        check_pixels(new_pixels + old_pixels as u64)?;

        let positions = Tensor::f_from_slice(&shown)?;
        let chosen = clip.f_index_select(0, &positions.f_to_device(clip.device())?)?;
        let levels = pixels::levels(&chosen, view.appearance.1)?;
        let scale = [f64::from(size.width) / width as f64, f64::from(size.height) / height as f64];
        let info = &view.clips[slot];
        let row_of = |title, fields, levels: &Tensor| {
            let mut columns = Vec::new();
            for (&frame, pixels) in shown.iter().zip(pixels::resized_bytes(levels, size)?) {
                let is_marked = |marks: &[bool]| marks.get(frame as usize) == Some(&true);
                let time = info.times.get(frame as usize).copied();
                columns.push(Column {
                    pixels,
                    time,
                    is_damaged: is_marked(&info.damaged),
                    is_padding: is_marked(&info.padding),
                });
            }
            let boxes = info.boxes.iter().map(|it| (scaled(it.corners, scale, size), caption::label(view, &it.label)));
            Ok::<_, Error>(Row { title, fields, picture_size: size, columns, boxes: boxes.collect() })
        };
        self.rows.push(row_of(title, fields, &levels)?);
        for (number, mask) in view.masks.iter().enumerate() {
            let hidden = mask.hidden.f_get(slot as i64)?;
            let dimmed = pixels::dimmed(&levels, &hidden, &shown, padded_frames)?;
            self.rows.push(row_of(caption::mask_title(number, &hidden)?, Vec::new(), &dimmed)?);
        }
        Ok(())
    }
}

impl Default for Preview {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for Preview {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Preview({} clips)", self.clips)
    }
}

/// The pixels of a picture that a box covers: at least one.
fn scaled(corners: [f64; 4], scale: [f64; 2], picture: Size) -> Rectangle {
    let sides = [picture.width as i32, picture.height as i32];
    let edge = |number: usize| (corners[number] * scale[number % 2]).round() as i32;
    let first = [0, 1].map(|axis| edge(axis).clamp(0, sides[axis] - 1));
    let last = [0, 1].map(|axis| edge(axis + 2).clamp(first[axis] + 1, sides[axis]) - 1);
    Rectangle::with_corners(first.into(), last.into())
}

fn check_pixels(pixels: u64) -> Result<()> {
    if pixels < MOST_PIXELS {
        return Ok(());
    }
    let message = "the preview would have over 268 million pixels: show fewer clips or columns, or a lower height";
    Err(Error::new(ErrorKind::LimitExceeded, message))
}
