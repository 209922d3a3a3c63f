//! What the clip cache keeps of one frame: the source's own planes under a look, or the look's levels.
//!
//! A cutout is a `Contents` in postcard's encoding, and then rows of samples without padding.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::levels::levels_format;
use super::picture::{ColorModel, Picture, Plane};
use super::{Painter, Scratch};
use crate::media::transform::{Element, Filter, Look, PixelFormat};

/// Columns and rows of a plane.
type Region = [Range<usize>; 2];

#[derive(Serialize, Deserialize)]
enum Contents {
    /// One plane for each channel, as painted but before augmenting and normalising.
    Bytes,
    /// The same, not rounded.
    Floats,
    Planes {
        planes: Vec<PlaneCutout>,
        depth: u8,
        model: ColorModel,
        full_range: bool,
        chroma_siting: [f64; 2],
        is_deep: bool,
    },
    /// For labels: the stored sample under each pixel, before any warp.
    Samples,
    /// Another cutout follows, with its header as it is and its samples packed.
    Packed,
}

#[derive(Serialize, Deserialize)]
struct PlaneCutout {
    size: [usize; 2],
    shift: [u8; 2],
    region: Region,
}

/// Appends a cutout from which any look can be painted.
pub(crate) fn cut_whole(picture: &Picture, cutout: &mut Vec<u8>) {
    cut_planes(picture, whole_regions(picture), cutout);
}

/// About how long a cutout of a look is, if the source is 8-bit 4:2:0.
pub(crate) fn cutout_len(look: &Look, format: PixelFormat) -> usize {
    if let Some(labels) = look.labels {
        return 1 + look.size().iter().product::<usize>() * if labels.depth.is_some() { 2 } else { 1 };
    }
    let under_look = |axis: usize| {
        let step = look.axes[axis].step.abs();
        let with_filter = look.axes[axis].content.len() as f64 * step + 2.0 * step.max(1.0) + 3.0;
        (with_filter as usize).min(look.source_size[axis] + 1)
    };
    let [width, height] = look.size();
    let levels = levels_format(look, format, kept_element(look, false));
    MOST_HEADER_BYTES
        + (under_look(0) * under_look(1) * 3 / 2).min(width * height * levels.channels() * levels.element.bytes())
}

/// As [`cutout_len`], for [`cut_whole`].
pub(crate) fn whole_cutout_len([width, height]: [usize; 2]) -> usize {
    MOST_HEADER_BYTES + width * height + 2 * width.div_ceil(2) * height.div_ceil(2)
}

const MOST_HEADER_BYTES: usize = 96;

/// Levels are rounded to bytes, unless they may be measurements or labels. Operations round them in any case.
fn kept_element(look: &Look, is_deep: bool) -> Element {
    let must_be_exact = is_deep || look.filter == Filter::Nearest;
    if must_be_exact && look.augmented.operations.is_empty() { Element::F32 } else { Element::U8 }
}

impl Painter {
    /// Appends the smaller cutout of this frame.
    pub fn cut(&mut self, picture: &Picture, cutout: &mut Vec<u8>, scratch: &mut Scratch) {
        if self.look.labels.is_some() {
            append_header(&Contents::Samples, cutout);
            return self.pick_samples(picture, cutout);
        }
        match self.regions_if_smaller(picture) {
            Some(regions) => cut_planes(picture, regions, cutout),
            None => {
                let element = kept_element(&self.look, picture.is_deep);
                append_header(if element == Element::U8 { &Contents::Bytes } else { &Contents::Floats }, cutout);
                let start = cutout.len();
                cutout.resize(start + self.levels_len(element), 0);
                self.write_levels(picture, element, &mut cutout[start..], scratch);
            }
        }
    }

    /// Paints what [`cut`](Self::cut) and then [`paint_cutout`](Self::paint_cutout) would.
    pub fn paint_as_cut(&mut self, picture: &Picture, clip: &mut [u8], frame: usize, scratch: &mut Scratch) {
        let is_rounded = self.format.element != Element::U8 && kept_element(&self.look, picture.is_deep) == Element::U8;
        if !is_rounded || self.regions_if_smaller(picture).is_some() {
            return self.paint(picture, clip, frame, scratch);
        }
        self.paint_through_levels(picture, clip, frame, scratch);
    }

    /// As [`cut`](Self::cut), packed if its samples are bytes. Returns the length that it would have otherwise.
    ///
    /// Levels and labels pack so well that it saves time. The source's planes are packed only where it `saves_room` that is short.
    pub fn cut_packed(
        &mut self,
        picture: &Picture,
        saves_room: bool,
        cutout: &mut Vec<u8>,
        scratch: &mut Scratch,
    ) -> usize {
        if !saves_room && self.look.labels.is_none() && self.regions_if_smaller(picture).is_some() {
            self.cut(picture, cutout, scratch);
            return cutout.len();
        }
        let mut plain = std::mem::take(&mut scratch.unpacked);
        plain.clear();
        self.cut(picture, &mut plain, scratch);
        let (contents, mut samples) = postcard::take_from_bytes(&plain).expect("the header was just written");
        let grids = self.grids(&contents);
        if grids.iter().map(|[row_len, rows]| row_len * rows).sum::<usize>() == samples.len() {
            append_header(&Contents::Packed, cutout);
            append_header(&contents, cutout);
            for [row_len, rows] in grids {
                scratch.packer.pack(samples.split_off(..row_len * rows).unwrap_or_default(), row_len, cutout);
            }
        } else {
            cutout.extend_from_slice(&plain);
        }
        scratch.unpacked = plain;
        scratch.unpacked.len()
    }

    /// The width and the height of each plane of a cutout.
    fn grids(&self, contents: &Contents) -> Vec<[usize; 2]> {
        let [width, height] = self.look.size();
        match contents {
            Contents::Planes { planes, .. } => planes.iter().map(|it| it.region.each_ref().map(Range::len)).collect(),
            Contents::Samples => vec![[width, height]],
            _ => vec![[width, self.levels_len(Element::U8) / width]],
        }
    }

    /// Takes a cutout of the same look, or a whole one. `None` if it is malformed.
    pub fn paint_cutout(&mut self, cutout: &[u8], clip: &mut [u8], frame: usize, scratch: &mut Scratch) -> Option<()> {
        let (contents, samples) = postcard::take_from_bytes(cutout).ok()?;
        if !matches!(contents, Contents::Packed) {
            return self.paint_contents(contents, samples, clip, frame, scratch);
        }
        let (contents, mut packed) = postcard::take_from_bytes(samples).ok()?;
        let mut samples = std::mem::take(&mut scratch.unpacked);
        samples.clear();
        for [row_len, rows] in self.grids(&contents) {
            scratch.packer.unpack(&mut packed, row_len.checked_mul(rows)?, row_len, &mut samples)?;
        }
        let painted = self.paint_contents(contents, &samples, clip, frame, scratch);
        scratch.unpacked = samples;
        painted
    }

    fn paint_contents(
        &mut self,
        contents: Contents,
        mut samples: &[u8],
        clip: &mut [u8],
        frame: usize,
        scratch: &mut Scratch,
    ) -> Option<()> {
        if matches!(contents, Contents::Samples) || self.look.labels.is_some() {
            let pixels: usize = self.look.size().iter().product();
            let is_whole =
                matches!(contents, Contents::Samples) && [1, 2, 4].map(|it| it * pixels).contains(&samples.len());
            return self.paint_samples(samples, clip, frame).ok().filter(|()| is_whole);
        }
        let Contents::Planes { planes, depth, model, full_range, chroma_siting, is_deep } = contents else {
            let element = if matches!(contents, Contents::Bytes) { Element::U8 } else { Element::F32 };
            let is_whole = samples.len() == self.levels_len(element);
            return is_whole.then(|| self.paint_levels(samples, element, clip, frame, scratch));
        };
        let mut picture = Picture { planes: Vec::with_capacity(3), depth, model, full_range, chroma_siting, is_deep };
        let sample_bytes = picture.sample_bytes();
        let mut full_planes = std::mem::take(&mut scratch.full_planes);
        for (plane, full_plane) in planes.iter().zip(&mut full_planes) {
            let rows = samples.split_off(..region_len(&plane.region, sample_bytes))?;
            picture.planes.push(plane.restore(rows, sample_bytes, full_plane)?);
        }
        self.paint_as_cut(&picture, clip, frame, scratch);
        scratch.full_planes = full_planes;
        Some(())
    }

    /// For each plane, the samples that painting reads. `None` if the painted levels take less room.
    fn regions_if_smaller(&mut self, picture: &Picture) -> Option<Vec<Region>> {
        if self.look.axes.iter().any(|axis| axis.content.is_empty()) {
            return None;
        }
        let regions = if self.takes_shortcut(picture) {
            whole_regions(picture)
        } else {
            self.prepare_taps(picture);
            let transpose = usize::from(self.orientation.transpose);
            let region =
                |plane: usize| [0, 1].map(|stored| self.taps[plane.min(1)].1[stored ^ transpose].span().clone());
            (0..picture.planes.len()).map(region).collect()
        };
        let len: usize = regions.iter().map(|region| region_len(region, picture.sample_bytes())).sum();
        (len <= self.levels_len(kept_element(&self.look, picture.is_deep))).then_some(regions)
    }
}

impl PlaneCutout {
    /// The plane at its full size, so that the same taps apply. Outside the region it holds anything.
    fn restore<'a>(&self, rows: &'a [u8], sample_bytes: usize, full_plane: &'a mut Vec<u8>) -> Option<Plane<'a>> {
        let Self { size: [width, height], shift, region: [columns, kept_rows] } = self;
        if rows.is_empty() || columns.end > *width || kept_rows.end > *height {
            return None;
        }
        let stride = width * sample_bytes;
        let mut data = rows;
        if rows.len() < stride * height {
            full_plane.resize(full_plane.len().max(stride * height), 0);
            for (y, row) in kept_rows.clone().zip(rows.chunks_exact(columns.len() * sample_bytes)) {
                full_plane[y * stride + columns.start * sample_bytes..][..row.len()].copy_from_slice(row);
            }
            data = full_plane;
        }
        Some(Plane::packed(data, stride, self.size, *shift))
    }
}

fn whole_regions(picture: &Picture) -> Vec<Region> {
    picture.planes.iter().map(|plane| plane.size.map(|len| 0..len)).collect()
}

fn region_len([columns, rows]: &Region, sample_bytes: usize) -> usize {
    columns.len() * rows.len() * sample_bytes
}

fn append_header(contents: &Contents, cutout: &mut Vec<u8>) {
    postcard::to_io(contents, cutout).expect("a vector takes any number of bytes");
}

fn cut_planes(picture: &Picture, regions: Vec<Region>, cutout: &mut Vec<u8>) {
    let Picture { depth, model, full_range, chroma_siting, is_deep, .. } = *picture;
    let describe = |(plane, region): (&Plane, &Region)| PlaneCutout {
        size: plane.size,
        shift: plane.shift,
        region: region.clone(),
    };
    let planes = picture.planes.iter().zip(&regions).map(describe).collect();
    append_header(&Contents::Planes { planes, depth, model, full_range, chroma_siting, is_deep }, cutout);
    let sample_bytes = picture.sample_bytes();
    for (plane, [columns, rows]) in picture.planes.iter().zip(regions) {
        for y in rows {
            cutout.extend_from_slice(&plane.row(y)[columns.start * sample_bytes..columns.end * sample_bytes]);
        }
    }
}
