//! Puts each video in its bucket, from the catalog's columns where they tell enough, and else from its index.

use std::collections::HashMap;

use super::cameras::{Camera, common_extent};
use super::count::Counter;
use crate::catalog::{Catalog, folded};
use crate::error::{Error, Result, require};
use crate::parallel;
use crate::sample::Bucket;
use crate::schedule::Bucketing;

const FRAME_COUNT_NAMES: &[&str] = &["num_frames", "frame_count", "nb_frames", "frames", "frame"];

/// What is known of a video, or of its segment.
struct Measures {
    size: [usize; 2],
    frame_count: Option<usize>,
    seconds: Option<f64>,
}

/// The catalog's spelling of each column that it has.
struct Columns<'a> {
    width: Option<&'a str>,
    height: Option<&'a str>,
    frame_count: Option<&'a str>,
    fps: Option<&'a str>,
    seconds: Option<&'a str>,
}

impl<'a> Columns<'a> {
    fn of(catalog: &'a Catalog) -> Self {
        let known = catalog.field_names();
        let find = |names: &[&str]| names.iter().find_map(|name| known.iter().copied().find(|it| folded(it) == *name));
        Self {
            width: find(&["width"]),
            height: find(&["height"]),
            frame_count: find(FRAME_COUNT_NAMES),
            fps: find(&["fps", "frame_rate"]),
            seconds: find(&["duration", "seconds"]),
        }
    }

    fn measures(&self, catalog: &Catalog, entry: usize) -> Option<Measures> {
        let number =
            |name: Option<&str>| catalog.field(entry, name?)?.as_f64().filter(|&it| it > 0.0 && it.is_finite());
        let size = match catalog.copy_size(entry) {
            Some(size) => size.map(|side| side as usize),
            None => [number(self.width)? as usize, number(self.height)? as usize],
        };
        let (mut frames, mut seconds) = (number(self.frame_count), number(self.seconds));
        let fps = number(self.fps).or(frames.zip(seconds).map(|(frames, seconds)| frames / seconds));
        if let Some(segment) = catalog.segment(entry) {
            (frames, seconds) = (None, Some(segment.end - segment.start));
        }
        Some(Measures {
            size,
            frame_count: frames.or(seconds.zip(fps).map(|(seconds, fps)| seconds * fps + 1e-6)).map(|it| it as usize),
            seconds: seconds.or(frames.zip(fps).map(|(frames, fps)| frames / fps)),
        })
    }
}

impl Measures {
    fn of_video(catalog: &Catalog, entry: usize, cameras: &[Camera]) -> Result<Self> {
        let extent = common_extent(cameras, catalog.segment(entry))?;
        Ok(Self { size: extent.index.size, frame_count: Some(extent.frames.len()), seconds: Some(extent.duration()) })
    }
}

/// With the error of each video that could not be measured. It stands in the first bucket, as a clip that fails.
pub(super) fn assign(counter: &Counter, buckets: &[Bucket]) -> Result<(Bucketing, HashMap<usize, Error>)> {
    let planner = counter.planner;
    let catalog = &planner.catalog;
    let columns = Columns::of(catalog);
    let choose = |Measures { size, frame_count, seconds }| -> Option<u16> {
        let mut is_long_enough = vec![true; buckets.len()];
        for (is_enough, views) in is_long_enough.iter_mut().zip(&planner.shapes) {
            for view in views {
                *is_enough &= view.frames.is_filled_by(frame_count, seconds)?;
            }
        }
        Some(Bucket::nearest(buckets, size, &is_long_enough).map_or(Bucketing::LEFT_OUT, |bucket| bucket as u16))
    };
    let chosen = parallel::map(catalog.len(), counter.threads, |entry| -> Result<u16> {
        if let Some(bucket) = columns.measures(catalog, entry).and_then(choose) {
            return Ok(bucket);
        }
        let measures = counter.examine(entry, |cameras| Measures::of_video(catalog, entry, cameras))?;
        Ok(choose(measures).unwrap_or(Bucketing::LEFT_OUT))
    });

    let mut of_video = Vec::with_capacity(chosen.len());
    let mut unmeasured = HashMap::new();
    for (entry, bucket) in chosen.into_iter().enumerate() {
        of_video.push(*bucket.as_ref().unwrap_or(&0));
        if let Err(error) = bucket {
            unmeasured.insert(entry, counter.tolerate(error)?);
        }
    }
    report_left_out(catalog, &of_video)?;
    let batch_sizes = buckets.iter().map(|bucket| bucket.batch_size).collect();
    Ok((Bucketing { of_video: of_video.into(), batch_sizes }, unmeasured))
}

fn report_left_out(catalog: &Catalog, of_video: &[u16]) -> Result<()> {
    let Some(first) = of_video.iter().position(|&bucket| bucket == Bucketing::LEFT_OUT) else { return Ok(()) };
    let count = of_video.iter().filter(|&&bucket| bucket == Bucketing::LEFT_OUT).count();
    let example = catalog.source(first);
    require!(count < of_video.len(), "every video, such as {example}, is too small or too short for all the buckets");
    log::warn!(
        "{count} of {} videos, such as {example}, are too small or too short for all the buckets, and are left out",
        of_video.len()
    );
    Ok(())
}
