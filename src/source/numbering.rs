//! From the names of a folder's images to the frames of a video.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;

use super::series::ImageSeries;
use crate::error::{Error, Result};

/// Whether a file with this name counts as a frame.
pub(crate) fn is_image_name(name: &[u8]) -> bool {
    const EXTENSIONS: [&str; 5] = ["jpg", "jpeg", "jpe", "jfif", "png"];
    let Some(dot) = memchr::memrchr(b'.', name) else { return false };
    name[0] != b'.' && EXTENSIONS.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(&name[dot + 1..]))
}

/// The file of each frame.
pub(crate) struct FrameFiles {
    /// Those without a file included.
    pub frame_count: usize,
    /// Frames and their files' names, in order.
    pub files: Vec<(usize, Box<OsStr>)>,
}

impl FrameFiles {
    /// `names` are not empty, and are those of images that match the series' pattern.
    pub(super) fn arrange(names: &[Vec<u8>], series: &ImageSeries) -> Result<Self> {
        let is_chosen = series.name_pattern().is_some();
        let images = one_series(names.iter().map(|name| Image::new(name)).collect(), is_chosen)?;
        if let Some([first, second]) = images.windows(2).find(|pair| pair[0].parts == pair[1].parts) {
            return Err(Error::data(format!("{first} and {second} would be the same frame; {HOW_TO_CHOOSE}")));
        }
        if !is_chosen {
            refuse_restarts(&images)?;
        }
        let numbers = frame_numbers(&images);
        match (series.file_numbers(), numbers) {
            (Some(wanted), Some(numbers)) => Self::in_range(&images, &numbers, wanted),
            (Some(_), None) => {
                let example = &images[0];
                Err(Error::data(format!("file numbers were stated, but no one number counts files such as {example}")))
            }
            (None, Some(numbers)) => Self::with_gaps(&images, &numbers),
            (None, None) => Ok(Self::new(images.len(), images.iter().enumerate())),
        }
    }

    fn new<'a>(frame_count: usize, files: impl Iterator<Item = (usize, &'a Image<'a>)>) -> Self {
        Self { frame_count, files: files.map(|(frame, image)| (frame, OsStr::from_bytes(image.name).into())).collect() }
    }

    fn in_range(images: &[Image], numbers: &[u64], wanted: Range<u64>) -> Result<Self> {
        let within = numbers.iter().zip(images).filter(|(number, _)| wanted.contains(number));
        let files = within.map(|(number, image)| ((number - wanted.start) as usize, image));
        let frames = Self::new((wanted.end - wanted.start) as usize, files);
        if frames.files.is_empty() {
            let (first, last) = (&images[0], &images[images.len() - 1]);
            return Err(Error::data(format!("no image has a number in {wanted:?}: they run from {first} to {last}")));
        }
        Ok(frames)
    }

    /// Numbers that go up in multiples of one step count frames. Others, such as times, only give the order.
    fn with_gaps(images: &[Image], numbers: &[u64]) -> Result<Self> {
        const MOST_FRAMES_FOR_A_FILE: u64 = 10;
        const MOST_MISSING_IN_ANY_CASE: u64 = 1000;
        let steps: Vec<u64> = numbers.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let Some(step) = steps.iter().copied().min().filter(|least| steps.iter().all(|step| step % least == 0)) else {
            return Ok(Self::new(images.len(), images.iter().enumerate()));
        };
        let frame_of = |number: u64| (number - numbers[0]) / step;
        let last_frame = frame_of(numbers[numbers.len() - 1]);
        if last_frame >= images.len() as u64 * MOST_FRAMES_FOR_A_FILE + MOST_MISSING_IN_ANY_CASE {
            let widest = (0..steps.len()).max_by_key(|&at| steps[at]).unwrap_or(0);
            let (before, after) = (&images[widest], &images[widest + 1]);
            return Err(Error::data(format!(
                "the numbers leap from {before} to {after}, so that most frames would be missing; move the stray \
                 files away, or state the numbers to take"
            )));
        }
        Ok(Self::new(last_frame as usize + 1, numbers.iter().map(|&number| frame_of(number) as usize).zip(images)))
    }

    pub fn name_of(&self, frame: usize) -> Option<&OsStr> {
        let at = self.files.binary_search_by_key(&frame, |(frame, _)| *frame).ok()?;
        Some(&self.files[at].1)
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&self.files[..]) + self.files.iter().map(|(_, name)| name.len()).sum::<usize>()
    }
}

const HOW_TO_CHOOSE: &str = "choose with a pattern (`ImageSeries::pattern`, or --images on the command line)";

/// These sort in natural order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part<'a> {
    Number(u64),
    /// Also digits that are too many for a number.
    Text(&'a [u8]),
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Image<'a> {
    /// The name without its extension.
    parts: Vec<Part<'a>>,
    name: &'a [u8],
}

/// Digits and other text in turn.
fn runs_of(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit())
}

impl<'a> Image<'a> {
    fn new(name: &'a [u8]) -> Self {
        let stem = &name[..memchr::memrchr(b'.', name).unwrap_or(name.len())];
        let part = |run: &'a [u8]| {
            let number = str::from_utf8(run).ok().and_then(|digits| digits.parse().ok());
            number.map_or(Part::Text(run), Part::Number)
        };
        Self { parts: runs_of(stem).map(part).collect(), name }
    }

    /// What the images of a series have in common: all but the numbers.
    fn shape(&self) -> Vec<Part<'a>> {
        self.parts.iter().map(|&part| if matches!(part, Part::Number(_)) { Part::Number(0) } else { part }).collect()
    }

    fn number_at(&self, position: usize) -> Option<u64> {
        match self.parts.get(position)? {
            Part::Number(number) => Some(*number),
            Part::Text(_) => None,
        }
    }
}

impl std::fmt::Display for Image<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}", String::from_utf8_lossy(self.name))
    }
}

/// The images that are the video, in order. A few beside one series, such as a cover, are left out.
fn one_series(images: Vec<Image<'_>>, is_chosen: bool) -> Result<Vec<Image<'_>>> {
    let mut by_shape: BTreeMap<Vec<Part>, Vec<Image>> = BTreeMap::new();
    for image in images {
        by_shape.entry(image.shape()).or_default().push(image);
    }
    let (series, strays): (Vec<_>, Vec<_>) = by_shape.into_values().partition(|images| images.len() > 1);
    let mut images: Vec<Image> = match &series[..] {
        [only] if strays.len() <= only.len() => series.into_iter().flatten().collect(),
        [_, ..] if !is_chosen => return Err(several_series(series.iter().chain(&strays).map(Vec::as_slice))),
        _ => series.into_iter().chain(strays).flatten().collect(),
    };
    images.sort_unstable();
    Ok(images)
}

/// The positions of the parts in which the names differ.
fn varying_parts(images: &[Image]) -> Vec<usize> {
    let longest = images.iter().map(|image| image.parts.len()).max().unwrap_or(0);
    (0..longest).filter(|&at| images.iter().any(|image| image.parts.get(at) != images[0].parts.get(at))).collect()
}

/// Each image's number, if the names differ in one number and in nothing else.
fn frame_numbers(images: &[Image]) -> Option<Vec<u64>> {
    let position = match varying_parts(images)[..] {
        [position] => position,
        [] => images[0].parts.iter().rposition(|part| matches!(part, Part::Number(_)))?,
        _ => return None,
    };
    images.iter().map(|image| image.number_at(position)).collect()
}

/// A count that starts again and again, as for `cam1_001` and `cam2_001`, is one of several series.
fn refuse_restarts(images: &[Image]) -> Result<()> {
    let [_, .., counter] = varying_parts(images)[..] else { return Ok(()) };
    let runs: Vec<&[Image]> =
        images.chunk_by(|a, b| a.parts.iter().take(counter).eq(b.parts.iter().take(counter))).collect();
    let starts_alike = |run: &&[Image]| run.len() > 1 && run[0].parts.get(counter) == images[0].parts.get(counter);
    if runs.iter().all(starts_alike) { Err(several_series(runs.into_iter())) } else { Ok(()) }
}

fn several_series<'a>(series: impl Iterator<Item = &'a [Image<'a>]>) -> Error {
    const MOST_NAMED: usize = 4;
    let mut patterns: Vec<String> = series.take(MOST_NAMED + 1).map(pattern_of).collect();
    if let Some(further) = patterns.get_mut(MOST_NAMED) {
        *further = "and more".to_owned();
    }
    Error::data(format!("the folder holds several series of images ({}); {HOW_TO_CHOOSE}", patterns.join(", ")))
}

/// In quotes.
fn pattern_of(images: &[Image]) -> String {
    let varying = varying_parts(images);
    let (Some(&first), Some(&last)) = (varying.first(), varying.last()) else { return images[0].to_string() };
    let name = images[0].name;
    let offset_of = |part: usize| runs_of(name).take(part).map(<[u8]>::len).sum::<usize>();
    let pattern = [&name[..offset_of(first)], b"*", &name[offset_of(last + 1)..]].concat();
    format!("{:?}", String::from_utf8_lossy(&pattern))
}
