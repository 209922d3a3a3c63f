//! A picture of what a model is given.
//!
//! `caption` words a clip's headings, a `strip` lays one clip out, and `text` and `sheet` draw.

mod caption;
mod labels;
mod sheet;
mod strip;
mod text;

use std::path::Path;

use embedded_graphics::prelude::{Point, Size};
use embedded_graphics::primitives::Rectangle;

pub(super) use self::caption::label;
use self::sheet::Sheet;
use self::strip::{Column, GAP, Strip};
use crate::base::array::{Array, Dtype, Framework};
use crate::base::atomic_file;
use crate::base::error::{Error, ErrorKind, Result, require};
use crate::catalog::{listed, quoted};
use crate::loader::BatchOf;
use crate::media::encode::{Still, as_cthw};
use crate::media::transform::Layout;

/// Room for a title.
const LEAST_WIDTH: u32 = 480;
const MOST_PIXELS: u64 = 1 << 28;

/// A picture of batches as they were delivered, hooks included, with the normalisation undone.
///
/// It has a row for each view of each clip, and another for each mask. [`BatchOf::save_preview`] is the short way.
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
    strips: Vec<Strip>,
}

impl<T: Framework> BatchOf<T> {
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
        Self { most_clips: 256, columns: 16, height: 112, fields: Vec::new(), clips: 0, strips: Vec::new() }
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
    pub fn add(&mut self, batch: &BatchOf<impl Framework>) -> Result<()> {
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
                let listed = match view.videos.get(slot) {
                    Some(clip) => Some(clip.to_array()?),
                    None if batch.grid_thw.is_some() => match batch.clip_from_patches(view, slot)? {
                        None => continue,
                        clip => clip,
                    },
                    None => None,
                };
                self.add_clip(view, slot, listed, caption::title(name, view, slot)?, fields)?;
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
        require!(!self.strips.is_empty(), "the preview has no clips");
        let width = self.strips.iter().map(Strip::width).fold(LEAST_WIDTH, u32::max);
        let heights: Vec<u32> = self.strips.iter().map(|strip| strip.height(width - GAP)).collect();
        let size = Size::new(width + GAP, GAP + heights.iter().sum::<u32>());
        check_pixels(u64::from(size.width) * u64::from(size.height))?;
        let mut sheet = Sheet::blank(size);
        let mut corner = Point::new_equal(GAP as i32);
        for (strip, height) in self.strips.iter().zip(heights) {
            strip.draw(&mut sheet, corner, width - GAP);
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

    /// `listed` is the clip, unless the view has it stacked.
    fn add_clip(
        &mut self,
        view: &BatchOf<impl Framework>,
        slot: usize,
        listed: Option<Array>,
        title: String,
        fields: Vec<String>,
    ) -> Result<()> {
        let (format, normalization) = view.appearance;
        let layout = format.layout;
        let shape = match &listed {
            Some(clip) => [vec![view.clips.len()], clip.shape().to_vec()].concat(),
            None => view.video.lengths()?,
        };
        if listed.is_some() && shape.contains(&0) {
            return Ok(());
        }
        let [channels, padded_frames, height, width] = as_cthw(shape.get(1..).unwrap_or_default(), layout);
        require!(
            shape.len() == 5 && shape[0] == view.clips.len() && matches!(channels, 1 | 3) && !shape.contains(&0),
            "a preview needs {} clips in the transform's layout, {layout:?}, with 1 or 3 channels; the batch has the \
             shape {shape:?}",
            view.clips.len()
        );
        let info = &view.clips[slot];
        let frames = info.indices.len().clamp(1, padded_frames);
        let count = frames.min(self.columns);
        let shown: Vec<usize> = (0..count).map(|column| column * (frames - 1) / (count - 1).max(1)).collect();
        let shown_height = height.min(self.height);
        let shown_width = (width * shown_height / height).max(1);
        let size = Size::new(shown_width as u32, shown_height as u32);
        let old_pixels: usize = self.strips.iter().flat_map(|strip| &strip.columns).map(|it| it.pixels.len() / 3).sum();
        check_pixels((count * (1 + view.masks.len()) * shown_width * shown_height + old_pixels) as u64)?;

        let clip = listed.map_or_else(|| view.video.part(0, slot..slot + 1), Ok)?.reshaped(&shape[1..]);
        let clip = if view.has_labels { labels::colored(&clip, layout)? } else { clip };
        let layout = if view.has_labels { Layout::Thwc } else { layout };
        let column_of = |&frame: &usize| {
            let still = Still::new(&clip.select(layout.time_dimension(), &[frame])?, layout, normalization)?;
            Ok(Column {
                pixels: still.to_rgb([shown_width, shown_height]),
                time: info.times.get(frame).copied(),
                is_damaged: info.damaged.get(frame) == Some(&true),
                is_padding: info.padding.get(frame) == Some(&true),
            })
        };
        let columns = shown.iter().map(column_of).collect::<Result<_>>()?;
        let scale = [shown_width as f64 / width as f64, shown_height as f64 / height as f64];
        let boxes = info.boxes.iter().map(|it| (scaled(it.corners, scale, size), label(&view.catalog, &it.label)));
        let whole = Strip { title, fields, picture_size: size, columns, boxes: boxes.collect() };
        self.strips.push(whole.clone());
        for (number, mask) in view.masks.iter().enumerate() {
            let hidden = mask.hidden.part(0, slot..slot + 1)?;
            let mut strip = Strip { title: caption::mask_title(number, &hidden), fields: Vec::new(), ..whole.clone() };
            for (column, frame) in strip.columns.iter_mut().zip(&shown) {
                dim(&mut column.pixels, [shown_width, shown_height], &hidden, [*frame, padded_frames])?;
            }
            self.strips.push(strip);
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

/// Darkens the hidden patches in one of a clip's frames. `hidden` is a batch's mask for that clip alone.
fn dim(pixels: &mut [u8], [width, height]: [usize; 2], hidden: &Array, [frame, frames]: [usize; 2]) -> Result<()> {
    const KEPT_BRIGHTNESS: f32 = 0.15;
    let (Dtype::Bool, &[_, times @ (1..), rows @ (1..), columns @ (1..)]) = (hidden.dtype(), hidden.shape()) else {
        return Err(Error::argument(format!("a mask must be [B, times, rows, columns] and boolean, not {hidden:?}")));
    };
    let patches = &hidden.bytes()[frame * times / frames * rows * columns..];
    for (place, pixel) in pixels.chunks_mut(3).enumerate() {
        let row = (2 * (place / width) + 1) * rows / (2 * height);
        let column = (2 * (place % width) + 1) * columns / (2 * width);
        if patches[row * columns + column] != 0 {
            pixel.iter_mut().for_each(|level| *level = (f32::from(*level) * KEPT_BRIGHTNESS).round() as u8);
        }
    }
    Ok(())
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
