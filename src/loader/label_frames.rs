//! Finds the frame of a video of labels that belongs to a picture. Labels are often there for only some frames.

use super::cameras::Camera;
use crate::base::error::{Error, Result};
use crate::base::source::{FrameFiles, ImageSeries};
use crate::base::time::SNAP_SECONDS;
use crate::media::index::VideoIndex;

/// What a frame of labels has in common with its picture.
#[derive(Clone, Copy)]
enum Match<'a> {
    Position,
    Time,
    /// The numbers in their files' names.
    Numbers {
        labels: &'a FrameFiles,
        pictures: &'a FrameFiles,
    },
    /// The number in its file's name is the picture's position.
    NumberAsPosition(&'a FrameFiles),
}

/// For each of these frames of the `pictures`, that of the `labels`, if there is one.
pub(super) fn label_frames(labels: &Camera, pictures: &Camera, frames: &[usize]) -> Result<Vec<Option<usize>>> {
    let matched = check_is_upright(labels, pictures).and_then(|()| Match::of(labels, pictures));
    let matched = matched.map_err(|error| error.in_file(&labels.source))?;
    let offset_sec = labels.offset_sec - pictures.offset_sec;
    let half_frame = 0.5 / pictures.clock.fps();
    let nearest = |camera: &Camera, seconds: f64| {
        let frame = camera.clock.frame_nearest(seconds.max(0.0));
        ((camera.clock.time(frame) - seconds).abs() < half_frame + SNAP_SECONDS / 2.0).then_some(frame)
    };
    let label_of = |frame: usize| {
        let seconds = pictures.clock.time(frame) + offset_sec;
        let shifted = || if offset_sec == 0.0 { Some(frame) } else { nearest(pictures, seconds) };
        let label = match matched {
            Match::Position => shifted()?,
            // Labels at a lower rate go to the one picture that is nearest to them.
            Match::Time => nearest(labels, seconds).filter(|&label| {
                pictures.clock.frame_nearest((labels.clock.time(label) - offset_sec).max(0.0)) == frame
            })?,
            Match::Numbers { labels, pictures } => labels.frame_numbered(pictures.number_of(shifted()?)?)?,
            Match::NumberAsPosition(labels) => labels.frame_numbered(shifted()? as u64)?,
        };
        // In a video file, a frame that is absent is damaged, and counts as that.
        (label < labels.index.frame_count() && !(labels.files.is_some() && labels.index.is_absent(label)))
            .then_some(label)
    };
    Ok(frames.iter().map(|&frame| label_of(frame)).collect())
}

/// For a copy of the labels that is to be matched by time: each of their frames, the frame whose time it must get, and
/// the clock which that counts in.
pub(crate) fn label_places<'a>(labels: &'a Camera, pictures: &'a Camera) -> Result<(Vec<[usize; 2]>, &'a VideoIndex)> {
    if matches!(Match::of(labels, pictures)?, Match::Time) {
        let is_there = |&frame: &usize| labels.files.is_none() || !labels.index.is_absent(frame);
        return Ok(((0..labels.index.frame_count()).filter(is_there).map(|frame| [frame; 2]).collect(), &labels.clock));
    }
    let all: Vec<usize> = (0..pictures.index.frame_count()).collect();
    let labelled = label_frames(labels, pictures, &all)?.into_iter().zip(all);
    Ok((labelled.filter_map(|(label, picture)| Some([label?, picture])).collect(), &pictures.clock))
}

impl<'a> Match<'a> {
    fn of(labels: &'a Camera, pictures: &'a Camera) -> Result<Self> {
        let numbered = |camera: &'a Camera| camera.files.as_deref().filter(|files| !files.numbers.is_empty());
        let states_numbers =
            |camera: &Camera| camera.source.image_series().and_then(ImageSeries::file_numbers).is_some();
        let [label_count, picture_count] = [labels, pictures].map(|camera| camera.index.frame_count());
        let have_rates = !labels.index.has_assumed_rate && !pictures.index.has_assumed_rate;
        let have_one_rate = (labels.index.fps() / pictures.index.fps() - 1.0).abs() < 1e-4;
        let span = |files: &FrameFiles| (files.numbers[0], files.numbers[files.numbers.len() - 1]);
        let lies_within = |inner, outer| span(outer).0 <= span(inner).0 && span(inner).1 <= span(outer).1;
        // One for each picture, where either were numbered anew: 0, 1, 2 for 0, 5, 10.
        let are_paired = |labels: &FrameFiles, pictures: &FrameFiles| {
            label_count == picture_count
                && labels.numbers.len() == pictures.numbers.len()
                && span(labels) != span(pictures)
        };

        match (numbered(labels), numbered(pictures)) {
            _ if have_rates && !have_one_rate => Ok(Self::Time),
            _ if states_numbers(labels) && (states_numbers(pictures) || pictures.files.is_none()) => Ok(Self::Position),
            (Some(labels), Some(pictures))
                if (lies_within(labels, pictures) || lies_within(pictures, labels))
                    && !are_paired(labels, pictures) =>
            {
                Ok(Self::Numbers { labels, pictures })
            }
            _ if have_rates => Ok(Self::Time),
            _ if label_count == picture_count => Ok(Self::Position),
            // Files numbered 0, 1, 2 and so on may as well have been taken at a lower rate.
            (Some(files), None)
                if span(files).0 == 0
                    && span(files).1 < picture_count as u64
                    && (span(files).1 >= files.numbers.len() as u64 || files.numbers.len() == 1) =>
            {
                Ok(Self::NumberAsPosition(files))
            }
            _ => Err(Error::data(format!(
                "it has labels for {label_count} frames and {} has {picture_count}, and nothing tells which belong \
                 together: number the files as their pictures, or state their rate or the numbers of the video's frames \
                 with ImageSeries::fps or ImageSeries::numbers",
                pictures.source
            ))),
        }
    }
}

/// A mask that was drawn on the stored frames of a turned video would be stretched across it.
fn check_is_upright(labels: &Camera, pictures: &Camera) -> Result<()> {
    /// What rounding the sides of a scaled picture changes their ratio by, at most.
    const ROUNDING: f64 = 0.03;
    let [[label_width, label_height], [width, height]] = [labels, pictures].map(|camera| camera.index.size);
    let [label_shape, shape] = [labels, pictures].map(|it| (it.index.size[0] as f64 / it.index.size[1] as f64).ln());
    let is_swapped = width != height && [label_width, label_height] == [height, width];
    let is_swapped_and_scaled = shape.abs() > ROUNDING && (label_shape + shape).abs() < ROUNDING;
    if !is_swapped && !is_swapped_and_scaled {
        return Ok(());
    }
    Err(Error::data(format!(
        "its labels are {label_width}x{label_height}, but upright their pictures are {width}x{height}: turn them as the \
         pictures are"
    )))
}
