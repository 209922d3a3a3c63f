//! Lays clips out as the flat patches that Qwen's models take.

use std::ops::Range;

use super::shaped;
use crate::base::array::{Allocator, Array, Framework, Heap};
use crate::base::error::{Error, Result};
use crate::config::Patches;
use crate::loader::batch::BatchOf;
use crate::media::transform::Layout;

struct Clip<'a> {
    array: &'a Array,
    layout: Layout,
    channels: usize,
    frames: usize,
    height: usize,
    width: usize,
}

/// Takes the listed clips of all views of pictures, row by row, and gives the first view their patches.
pub(super) fn join(patches: Patches, views: &mut [BatchOf], allocator: &dyn Allocator) -> Result<()> {
    let mut clips: Vec<Clip> = Vec::new();
    for row in 0..views[0].clips.len() {
        for view in views.iter().filter(|view| !view.has_labels && !view.clips[row].is_blank()) {
            let clip = Clip::new(&view.videos[row], view.appearance.0.layout, patches, clips.first());
            clips.push(clip.map_err(|error| error.in_file(&view.clips[row].source))?);
        }
    }
    let format = views[0].appearance.0;
    let (channels, dtype) =
        clips.first().map_or((format.channels(), format.element.into()), |it| (it.channels, it.array.dtype()));
    let grids: Vec<[usize; 3]> = clips.iter().map(|clip| clip.grid(patches)).collect();
    let shape = [
        grids.iter().map(|grid| grid.iter().product::<usize>()).sum(),
        channels * patches.frames * patches.size.pow(2),
    ];
    let mut flat = allocator.allocate(&shape, dtype)?;
    let mut lines = flat.bytes_mut()?.chunks_exact_mut(patches.size * dtype.bytes());
    for clip in &clips {
        clip.for_each_line(patches, |bytes| {
            lines.next().expect("the grids count all patches").copy_from_slice(&clip.array.bytes()[bytes]);
        });
    }
    let grid_thw: Vec<i64> = grids.as_flattened().iter().map(|&count| count as i64).collect();
    views.iter_mut().filter(|view| !view.has_labels).for_each(|view| view.videos.clear());
    views[0].video = flat;
    views[0].patches = Some(patches);
    views[0].grid_thw = Some(shaped(&grid_thw, &[grids.len(), 3])?);
    Ok(())
}

impl<T: Framework> BatchOf<T> {
    /// Puts together the clip that this row has in one of the batch's views. `None` if it is not among its patches.
    pub(crate) fn clip_from_patches(&self, view: &Self, row: usize) -> Result<Option<Array>> {
        let (Some(patches), Some(grids)) = (self.patches, &self.grid_thw) else { return Ok(None) };
        let views = || std::iter::once(self).chain(&self.later_views).filter(|it| !it.has_labels);
        let all = (0..self.clips.len()).flat_map(|row| views().map(move |view| (view, row)));
        let mut shown = all.filter(|(view, row)| view.clips.get(*row).is_some_and(|clip| !clip.is_blank()));
        let Some(number) = shown.position(|(other, at)| std::ptr::eq(other, view) && at == row) else {
            return Ok(None);
        };
        let changed = || Error::argument("the batch's patches and its grid_thw are not as they were loaded");
        let grids = grids.to_array()?;
        let grids = grids.values::<i64>().ok_or_else(changed)?.as_chunks::<3>().0;
        let count = |grid: &[i64; 3]| grid.iter().fold(1, |count, &side| (side as usize).saturating_mul(count));
        let [times, down, across] = grids.get(number).ok_or_else(changed)?.map(|side| side as usize);
        let &[total, values] = &self.video.lengths()?[..] else { return Err(changed()) };
        if grids.iter().map(count).fold(0, usize::saturating_add) != total {
            return Err(changed());
        }
        let first: usize = grids[..number].iter().map(count).sum();
        let flat = self.video.part(0, first..first + count(&grids[number]))?;

        let layout = view.appearance.0.layout;
        let (channels, frames) = (values / (patches.frames * patches.size.pow(2)), times * patches.frames);
        let [outer, inner] = if layout == Layout::Cthw { [channels, frames] } else { [frames, channels] };
        let mut array = Heap.allocate(&[outer, inner, down * patches.size, across * patches.size], flat.dtype())?;
        let mut places = Vec::new();
        Clip::new(&array, layout, patches, None)?.for_each_line(patches, |bytes| places.push(bytes));
        let bytes = array.bytes_mut()?;
        for (place, line) in places.into_iter().zip(flat.bytes().chunks_exact(patches.size * flat.dtype().bytes())) {
            bytes[place].copy_from_slice(line);
        }
        Ok(Some(array))
    }
}

impl<'a> Clip<'a> {
    fn new(array: &'a Array, layout: Layout, patches: Patches, first: Option<&Self>) -> Result<Self> {
        let side = patches.size * patches.merge;
        let unfit = || {
            Error::argument(format!(
                "its clip is {array:?}, but patches need frames whose sides are multiples of {side}, with the same \
                 channels and type in all clips: end the transform's geometry with pixel_budget, or with such a size"
            ))
        };
        let &[outer, inner, height, width] = array.shape() else { return Err(unfit()) };
        let [channels, frames] = if layout == Layout::Cthw { [outer, inner] } else { [inner, outer] };
        let is_like_first =
            first.is_none_or(|first| (first.channels, first.array.dtype()) == (channels, array.dtype()));
        let is_whole = height.is_multiple_of(side) && width.is_multiple_of(side) && !array.bytes().is_empty();
        (is_like_first && is_whole).then_some(Self { array, layout, channels, frames, height, width }).ok_or_else(unfit)
    }

    fn grid(&self, patches: Patches) -> [usize; 3] {
        [self.frames.div_ceil(patches.frames), self.height / patches.size, self.width / patches.size]
    }

    /// Patches go by time, then by token, and then within their token. Each has its channels, frames and lines in turn.
    /// `visit` gets the bytes that each line has in the clip.
    fn for_each_line(&self, patches: Patches, mut visit: impl FnMut(Range<usize>)) {
        let Patches { size, merge, .. } = patches;
        let [times, down, across] = self.grid(patches);
        let value_bytes = self.array.dtype().bytes();
        let row_bytes = self.width * value_bytes;
        let plane = |channel: usize, frame: usize| {
            // The last frame fills up the last patches.
            let frame = frame.min(self.frames - 1);
            let number = if self.layout == Layout::Cthw {
                channel * self.frames + frame
            } else {
                frame * self.channels + channel
            };
            number * self.height * row_bytes
        };
        for (time, patch) in (0..times).flat_map(|time| (0..down * across).map(move |patch| (time, patch))) {
            let (token, within) = (patch / merge.pow(2), patch % merge.pow(2));
            let top = (token / (across / merge) * merge + within / merge) * size;
            let left = (token % (across / merge) * merge + within % merge) * size;
            for channel in 0..self.channels {
                for frame in time * patches.frames..(time + 1) * patches.frames {
                    let corner = plane(channel, frame) + top * row_bytes + left * value_bytes;
                    for start in (0..size).map(|row| corner + row * row_bytes) {
                        visit(start..start + size * value_bytes);
                    }
                }
            }
        }
    }
}
