//! From the names of a folder's images to the frames of a video.
//!
//! Images are of one series if their names have the same text before each number. Within it, one number that varies
//! counts the frames, unless it is a time. Several that vary must go forward together.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;

use super::image_name::{ImageName, Number};
use super::name_times;
use super::series::ImageSeries;
use crate::base::error::{Error, Result};

const HOW_TO_CHOOSE: &str = "choose with a pattern (`ImageSeries::pattern`, or --images on the command line)";

/// The file of each frame.
pub(crate) struct FrameFiles {
    /// Those without a file included.
    pub frame_count: usize,
    /// Frames and their files' names, in order.
    pub files: Vec<(usize, Box<OsStr>)>,
    /// The rising number in each file's name. It is empty unless one number counts them.
    pub numbers: Vec<u64>,
}

impl FrameFiles {
    /// `names` are not empty, and are those of images that match the series' pattern.
    pub(super) fn arrange(names: &[Vec<u8>], series: &ImageSeries) -> Result<Self> {
        let is_chosen = series.name_pattern().is_some();
        let (images, is_series) = one_series(names.iter().map(|name| ImageName::new(name)).collect(), is_chosen)?;
        if let Some([first, second]) = images.windows(2).find(|pair| are_namesakes(&pair[0], &pair[1])) {
            return Err(Error::data(format!("{first} and {second} would be the same frame; {HOW_TO_CHOOSE}")));
        }
        if is_series && !is_chosen {
            refuse_restarts(&images)?;
        }
        let in_order = || Self::new(images.len(), images.iter().enumerate());
        let Some(counts) = counts_of(&images).filter(|_| is_series) else {
            let example = &images[0];
            return match series.file_numbers() {
                Some(_) => Err(Error::data(format!(
                    "file numbers were stated, but no one number counts files such as {example}"
                ))),
                None => Ok(in_order()),
            };
        };
        let numbers: Vec<u64> = counts.iter().map(|count| count.value).collect();
        if let Some(wanted) = series.numbers_among(numbers[0], numbers[numbers.len() - 1])? {
            return Self::in_range(&images, &numbers, wanted);
        }
        let frames = frames_by(&counts).map_or_else(|| Ok(in_order()), |frames| Self::with_gaps(&images, &frames))?;
        Ok(Self { numbers, ..frames })
    }

    fn new<'a>(frame_count: usize, files: impl Iterator<Item = (usize, &'a ImageName<'a>)>) -> Self {
        let files = files.map(|(frame, image)| (frame, OsStr::from_bytes(image.whole).into())).collect();
        Self { frame_count, files, numbers: Vec::new() }
    }

    fn in_range(images: &[ImageName], numbers: &[u64], wanted: Range<u64>) -> Result<Self> {
        let within = numbers.iter().zip(images).filter(|(number, _)| wanted.contains(number));
        let files = within.map(|(number, image)| ((number - wanted.start) as usize, image));
        let frames = Self::new((wanted.end - wanted.start) as usize, files);
        if frames.files.is_empty() {
            let first = &images[0];
            let last = &images[images.len() - 1];
            return Err(Error::data(format!("no image has a number in {wanted:?}: they run from {first} to {last}")));
        }
        Ok(Self { numbers: numbers.iter().copied().filter(|number| wanted.contains(number)).collect(), ..frames })
    }

    fn with_gaps(images: &[ImageName], frames: &[u64]) -> Result<Self> {
        const MOST_FRAMES_FOR_A_FILE: u64 = 10;
        const MOST_MISSING_IN_ANY_CASE: u64 = 1000;
        let last_frame = frames[frames.len() - 1];
        if last_frame >= images.len() as u64 * MOST_FRAMES_FOR_A_FILE + MOST_MISSING_IN_ANY_CASE {
            let widest = (1..frames.len()).max_by_key(|&at| frames[at] - frames[at - 1]).unwrap_or(1);
            let before = &images[widest - 1];
            let after = &images[widest];
            return Err(Error::data(format!(
                "the numbers leap from {before} to {after}, so that most frames would be missing; move the stray \
                 files away, or state the numbers to take"
            )));
        }
        Ok(Self::new(last_frame as usize + 1, frames.iter().map(|&frame| frame as usize).zip(images)))
    }

    pub fn name_of(&self, frame: usize) -> Option<&OsStr> {
        let at = self.files.binary_search_by_key(&frame, |(frame, _)| *frame).ok()?;
        Some(&self.files[at].1)
    }

    pub fn number_of(&self, frame: usize) -> Option<u64> {
        self.numbers.get(self.files.binary_search_by_key(&frame, |(frame, _)| *frame).ok()?).copied()
    }

    pub fn frame_numbered(&self, number: u64) -> Option<usize> {
        Some(self.files[self.numbers.binary_search(&number).ok()?].0)
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&self.files[..])
            + size_of_val(&self.numbers[..])
            + self.files.iter().map(|(_, name)| name.len()).sum::<usize>()
    }
}

/// The images that are the video, in order, and whether they are a series, in which the numbers alone set that order.
/// A few beside one series, such as a cover, are left out.
fn one_series(images: Vec<ImageName<'_>>, is_chosen: bool) -> Result<(Vec<ImageName<'_>>, bool)> {
    let (series, strays) = grouped(images, |image| image.outline().ok_or(image.whole));
    let mut images = match series.len() {
        0 if strays.len() == 1 => return Ok((strays, true)),
        1 if strays.len() <= series[0].len() => {
            return with_endings_settled(series.into_iter().flatten().collect(), strays, is_chosen);
        }
        1.. if !is_chosen => return Err(several_series(series.iter().map(Vec::as_slice).chain(strays.chunks(1)))),
        _ => series.into_iter().flatten().chain(strays).collect::<Vec<_>>(),
    };
    name_times::read_fractions(&mut images);
    images.sort_by(|a, b| a.natural_order().cmp(b.natural_order()).then(a.whole.cmp(b.whole)));
    Ok((images, false))
}

/// The groups of several images that share a key, and the images that are alone with theirs.
fn grouped<'a, K: Ord>(
    images: Vec<ImageName<'a>>,
    key: impl Fn(&ImageName<'a>) -> K,
) -> (Vec<Vec<ImageName<'a>>>, Vec<ImageName<'a>>) {
    let mut groups: BTreeMap<K, Vec<ImageName>> = BTreeMap::new();
    for image in images {
        groups.entry(key(&image)).or_default().push(image);
    }
    let (several, alone): (Vec<_>, Vec<_>) = groups.into_values().partition(|group| group.len() > 1);
    (several, alone.into_iter().flatten().collect())
}

/// Words after the numbers tell series apart (`0.color`, `0.depth`), or only describe frames (`0_start`, `1_middle`).
fn with_endings_settled<'a>(
    mut images: Vec<ImageName<'a>>,
    strays: Vec<ImageName<'a>>,
    is_chosen: bool,
) -> Result<(Vec<ImageName<'a>>, bool)> {
    name_times::read_fractions(&mut images);
    let (by_ending, mut odd_ones) = grouped(images, ending_of);
    let mut images: Vec<ImageName> = by_ending.into_iter().flatten().collect();
    sort_by_numbers(&mut images);
    if !images.is_empty() {
        let reach = odd_ones.len();
        odd_ones.retain(|odd| continues(&images, odd, reach));
    }
    images.append(&mut odd_ones);
    sort_by_numbers(&mut images);

    let ends_otherwise = |pair: &[ImageName]| !pair[0].ending.eq_ignore_ascii_case(pair[1].ending);
    let shares_numbers = images.windows(2).any(|pair| ends_otherwise(pair) && pair[0].values().eq(pair[1].values()));
    let take_turns = images.windows(2).all(ends_otherwise)
        && images.iter().map(ending_of).collect::<HashSet<_>>().len() * 2 <= images.len();
    if (shares_numbers || take_turns) && !is_chosen {
        let (series, alone) = grouped(images, ending_of);
        return Err(several_series(series.iter().map(Vec::as_slice).chain(alone.chunks(1))));
    }

    let reach = strays.len();
    let candidates: Vec<ImageName> = strays.into_iter().filter(|stray| continues(&images, stray, reach)).collect();
    if let Some(candidate) = candidates.first().filter(|_| !is_chosen) {
        let series = pattern_of(&images);
        return Err(Error::data(format!(
            "{candidate} continues the count of the series {series}, and may or may not be a frame; {HOW_TO_CHOOSE}"
        )));
    }
    images.extend(candidates);
    sort_by_numbers(&mut images);
    Ok((images, true))
}

fn ending_of(image: &ImageName) -> Vec<u8> {
    image.ending.to_ascii_lowercase()
}

fn sort_by_numbers(images: &mut [ImageName]) {
    images.sort_by(|a, b| a.values().cmp(b.values()).then(a.ending.cmp(b.ending)).then(a.whole.cmp(b.whole)));
}

fn are_namesakes(a: &ImageName, b: &ImageName) -> bool {
    a.values().eq(b.values()) && a.ending.eq_ignore_ascii_case(b.ending) && a.outline() == b.outline()
}

/// Whether an image's numbers are ones that a sorted series lacks, within it or up to `reach` steps beyond an end.
fn continues(series: &[ImageName], image: &ImageName, reach: usize) -> bool {
    if image.numbers.len() != series[0].numbers.len() {
        return false;
    }
    let Err(place) = series.binary_search_by(|own| own.values().cmp(image.values())) else { return false };
    let (end, inner) = match place {
        0 => (&series[0], &series[1]),
        _ if place == series.len() => (&series[place - 1], &series[place - 2]),
        _ => return true,
    };
    // Twice as far, since times are unevenly spaced.
    let is_near = |((own, end), inner): ((u64, u64), u64)| {
        own.abs_diff(end) / 2 <= end.abs_diff(inner).saturating_mul(reach as u64)
    };
    let mut numbers = image.values().zip(end.values()).zip(inner.values());
    numbers.find(|((own, end), _)| own != end).is_some_and(is_near)
}

/// The positions of the numbers in which the names of a series differ.
fn varying_numbers(images: &[ImageName]) -> Vec<usize> {
    let differs = |image: &ImageName, at: usize| image.numbers[at].value != images[0].numbers[at].value;
    (0..images[0].numbers.len()).filter(|&at| images.iter().any(|image| differs(image, at))).collect()
}

/// Each image's own number, if the names of a series differ in one number alone.
fn counts_of<'a>(images: &[ImageName<'a>]) -> Option<Vec<Number<'a>>> {
    if images.iter().any(|image| image.numbers.len() != images[0].numbers.len()) {
        return None;
    }
    let position = match varying_numbers(images)[..] {
        [position] => position,
        [] => images[0].numbers.len().checked_sub(1)?,
        _ => return None,
    };
    let counts: Vec<Number> = images.iter().map(|image| image.numbers[position]).collect();
    counts.windows(2).all(|pair| pair[0].value < pair[1].value).then_some(counts)
}

/// The frame of each rising number. `None` if they only give the order, as uneven times do.
fn frames_by(counts: &[Number]) -> Option<Vec<u64>> {
    let as_count = in_steps(counts.iter().map(|count| count.value).collect())?;
    let is_complete = as_count.last() == Some(&(counts.len() as u64 - 1));
    if is_complete || counts[0].is_fraction || counts.iter().all(|count| name_times::is_date(count.digits)) {
        return None;
    }
    // A clock goes from 59 to 100 without losing a frame.
    let is_one_length = counts.iter().all(|count| count.digits.len() == counts[0].digits.len());
    match counts.iter().map(name_times::time_of_day).collect::<Option<_>>().filter(|_| is_one_length) {
        Some(times) => in_steps(times).map(|as_time| std::cmp::min_by_key(as_count, as_time, |it| it.last().copied())),
        None => Some(as_count),
    }
}

/// How far each rising number is from the first, if all steps are multiples of the least.
fn in_steps(numbers: Vec<u64>) -> Option<Vec<u64>> {
    let steps = || numbers.windows(2).map(|pair| pair[1] - pair[0]);
    let least = steps().min().filter(|least| steps().all(|step| step % least == 0))?;
    Some(numbers.iter().map(|number| (number - numbers[0]) / least).collect())
}

/// Where one number moves on, each after it must go on counting, or carry over as a time does. One that starts anew, as
/// from `cam1_250` to `cam2_001`, starts another series.
fn refuse_restarts(images: &[ImageName]) -> Result<()> {
    for &at in varying_numbers(images).iter().skip(1) {
        let runs: Vec<&[ImageName]> = images.chunk_by(|a, b| a.values().take(at).eq(b.values().take(at))).collect();
        let steps = runs.iter().flat_map(|run| run.windows(2));
        let widest_step = steps.map(|pair| pair[1].numbers[at].value - pair[0].numbers[at].value).max().unwrap_or(0);
        if widest_step == 0 {
            continue;
        }
        let goes_on = |pair: &&[&[ImageName]]| {
            let last = &pair[0][pair[0].len() - 1];
            let next = &pair[1][0];
            let from = &last.numbers[at];
            let to = &next.numbers[at];
            let is_small = |step: u64| step > 0 && step / 2 <= widest_step;
            let is_field = |image| {
                name_times::time_fields(image).contains(&(at - 1)) && name_times::time_fields(image).contains(&at)
            };
            // Times may pause. In `cam1.005` and `1.001`, `1.002` the dot is only a separator.
            let follows_word = last.numbers[at - 1].before.last().is_some_and(u8::is_ascii_alphabetic);
            let is_decimal = from.is_fraction || from.before == b"." && widest_step > 1 && !follows_word;
            let can_carry = from.before == b"." || last.numbers[at - 1].digits.len() > 1 && from.digits.len() > 1;
            let carries = is_decimal || can_carry && name_times::step_with_carry(from, to).is_some_and(is_small);
            is_field(last) && is_field(next)
                || to.value.checked_sub(from.value).is_some_and(is_small)
                || carries && last.numbers[at - 1].value != next.numbers[at - 1].value
        };
        if runs.windows(2).filter(goes_on).count() * 2 < runs.len() {
            return Err(several_series(runs.into_iter()));
        }
    }
    Ok(())
}

fn several_series<'a>(series: impl Iterator<Item = &'a [ImageName<'a>]>) -> Error {
    const MOST_NAMED: usize = 4;
    let mut patterns: Vec<String> = series.take(MOST_NAMED + 1).map(pattern_of).collect();
    if let Some(further) = patterns.get_mut(MOST_NAMED) {
        *further = "and more".to_owned();
    }
    let patterns = patterns.join(", ");
    Error::data(format!("the folder holds several series of images ({patterns}); {HOW_TO_CHOOSE}, where `*` takes all"))
}

/// In quotes.
fn pattern_of(series: &[ImageName]) -> String {
    let varying = varying_numbers(series);
    let (Some(&first), Some(&last)) = (varying.first(), varying.last()) else { return series[0].to_string() };
    format!("{:?}", series[0].pattern(first, last))
}
