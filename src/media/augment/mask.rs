//! Which patches of a clip are hidden from the model, for masked pretraining.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::base::draws::Draws;
use crate::base::error::{Error, Result, require};
use crate::base::optional::optional_fields;

const DEFAULT_ASPECT: [f64; 2] = [0.75, 1.5];
const MOST_BLOCKS: usize = 1000;

/// How to choose the patches that a model must predict. The same ones are hidden at every time.
///
/// Patches are numbered by time, then row, then column. A patch has 2 frames of 16x16 pixels, unless
/// [`patch`](Self::patch) says otherwise.
///
/// ```
/// use tch_video::Masking;
///
/// let video_mae = Masking::tube(0.9);
/// let v_jepa = [Masking::blocks(8, 0.15), Masking::blocks(2, 0.7)];
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "WrittenMasking", into = "WrittenMasking")]
pub struct Masking {
    rule: Rule,
    patch_frames: usize,
    patch_side: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Rule {
    Tube(f64),
    Blocks(Blocks),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Blocks {
    count: usize,
    area: f64,
    #[serde(default = "default_aspect")]
    aspect: [f64; 2],
}

fn default_aspect() -> [f64; 2] {
    DEFAULT_ASPECT
}

/// The masks of a batch. Each vector has a row for each clip.
pub(crate) struct Masks {
    /// For every patch.
    pub hidden: Vec<bool>,
    /// The numbers of the patches that are shown, rising, and cut to the fewest of any clip.
    pub context: Vec<i64>,
    pub context_len: usize,
    /// The same for the hidden ones.
    pub target: Vec<i64>,
    pub target_len: usize,
}

impl Masking {
    /// Hides this share of a frame's patches, rounded down, at random places. VideoMAE hides 0.9.
    pub fn tube(ratio: f64) -> Self {
        Self::with_rule(Rule::Tube(ratio))
    }

    /// Hides `count` boxes, which may overlap, of this share of the frame each, as V-JEPA does. Their shape is drawn for
    /// each batch, with a height of 0.75 to 1.5 times the width, and their places for each clip. Some patch always stays.
    pub fn blocks(count: usize, area: f64) -> Self {
        Self::with_rule(Rule::Blocks(Blocks { count, area, aspect: DEFAULT_ASPECT }))
    }

    /// As [`blocks`](Self::blocks). `aspect` is a box's height over its width, as in V-JEPA's settings.
    pub fn blocks_with(count: usize, area: f64, aspect: RangeInclusive<f64>) -> Self {
        Self::with_rule(Rule::Blocks(Blocks { count, area, aspect: aspect.into_inner().into() }))
    }

    fn with_rule(rule: Rule) -> Self {
        Self { rule, patch_frames: 2, patch_side: 16 }
    }

    /// A patch's number of frames, and its side in pixels.
    pub fn patch(mut self, frames: usize, side: usize) -> Self {
        self.patch_frames = frames;
        self.patch_side = side;
        self
    }

    pub(crate) fn check(&self) -> Result<()> {
        require!(self.patch_frames > 0 && self.patch_side > 0, "a mask's patch needs at least one frame and one pixel");
        match self.rule {
            Rule::Tube(ratio) => {
                require!((0.0..1.0).contains(&ratio), "a tube mask's ratio must be from 0 to below 1, not {ratio}");
            }
            Rule::Blocks(Blocks { count, area, aspect: aspect @ [low, high] }) => {
                require!((1..=MOST_BLOCKS).contains(&count), "a mask can have 1 to {MOST_BLOCKS} blocks, not {count}");
                require!(0.0 < area && area < 1.0, "a block's area must be between 0 and 1, not {area}");
                require!(
                    0.0 < low && low <= high && high.is_finite(),
                    "a block's aspect ratio must be a positive range, not {aspect:?}"
                );
            }
        }
        Ok(())
    }

    /// A clip's number of patches in time, down and across.
    pub(crate) fn grid(&self, frames: usize, [width, height]: [usize; 2]) -> Result<[usize; 3]> {
        let Self { patch_frames, patch_side, .. } = *self;
        require!(
            frames.is_multiple_of(patch_frames)
                && width.is_multiple_of(patch_side)
                && height.is_multiple_of(patch_side),
            "{frames} frames of {width}x{height} do not divide into a mask's patches of {patch_frames} frames of \
             {patch_side}x{patch_side}; change the clip, or Masking::patch"
        );
        require!(
            width.max(height) > patch_side,
            "a frame of {width}x{height} is one patch, which leaves nothing to mask"
        );
        Ok([frames / patch_frames, height / patch_side, width / patch_side])
    }

    pub(crate) fn draw(
        &self,
        [times, rows, columns]: [usize; 3],
        mut for_batch: Draws,
        for_clips: impl IntoIterator<Item = Draws>,
    ) -> Masks {
        let for_clips = for_clips.into_iter();
        let frames: Vec<Vec<bool>> = match self.rule {
            Rule::Tube(ratio) => for_clips.map(|mut draws| draw_tube(ratio, rows * columns, &mut draws)).collect(),
            Rule::Blocks(blocks) => {
                let block = blocks.draw_size([columns, rows], &mut for_batch);
                for_clips.map(|mut draws| blocks.draw_places(block, [columns, rows], &mut draws)).collect()
            }
        };
        let clips: Vec<Vec<bool>> = frames.iter().map(|frame| frame.repeat(times)).collect();
        let (context, context_len) = numbers_where(&clips, false);
        let (target, target_len) = numbers_where(&clips, true);
        Masks { hidden: clips.concat(), context, context_len, target, target_len }
    }
}

fn draw_tube(ratio: f64, patches: usize, draws: &mut Draws) -> Vec<bool> {
    let mut hidden = vec![false; patches];
    hidden[..(ratio * patches as f64) as usize].fill(true);
    for last in 1..patches {
        hidden.swap(last, draws.up_to(last));
    }
    hidden
}

impl Blocks {
    /// A width and a height in patches, less than the whole frame.
    fn draw_size(&self, frame: [usize; 2], draws: &mut Draws) -> [usize; 2] {
        let patches = ((frame[0] * frame[1]) as f64 * self.area).trunc();
        let aspect = draws.between(self.aspect[0], self.aspect[1]);
        let squares = [patches / aspect, patches * aspect];
        let mut size = [0, 1].map(|axis| (squares[axis].sqrt().round_ties_even() as usize).clamp(1, frame[axis]));
        if size == frame {
            size[usize::from(frame[1] > frame[0])] -= 1;
        }
        size
    }

    /// Draws again while all is hidden. If that keeps happening, it takes one block fewer each time.
    fn draw_places(&self, [width, height]: [usize; 2], [columns, rows]: [usize; 2], draws: &mut Draws) -> Vec<bool> {
        const TRIES: usize = 100;
        let mut hidden = vec![false; columns * rows];
        for count in std::iter::repeat_n(self.count, TRIES).chain((1..self.count).rev()) {
            hidden.fill(false);
            for _ in 0..count {
                let top = draws.up_to(rows - height);
                let left = draws.up_to(columns - width);
                for row in top..top + height {
                    hidden[row * columns + left..][..width].fill(true);
                }
            }
            if hidden.contains(&false) {
                break;
            }
        }
        hidden
    }
}

/// For each clip, the numbers of the first patches in that state: as many as every clip has. Also returns that count.
fn numbers_where(clips: &[Vec<bool>], is_hidden: bool) -> (Vec<i64>, usize) {
    let of_clip = |clip: &Vec<bool>| (0..).zip(clip).filter(|(_, it)| **it == is_hidden).map(|(at, _)| at).collect();
    let numbers: Vec<Vec<i64>> = clips.iter().map(of_clip).collect();
    let fewest = numbers.iter().map(Vec::len).min().unwrap_or(0);
    (numbers.iter().flat_map(|numbers| &numbers[..fewest]).copied().collect(), fewest)
}

optional_fields! {
    struct WrittenMasking {
        tube: f64,
        blocks: Blocks,
        patch: [usize; 2],
    }
}

impl From<Masking> for WrittenMasking {
    fn from(masking: Masking) -> Self {
        let patch = Some([masking.patch_frames, masking.patch_side]);
        match masking.rule {
            Rule::Tube(ratio) => Self { tube: Some(ratio), blocks: None, patch },
            Rule::Blocks(blocks) => Self { tube: None, blocks: Some(blocks), patch },
        }
    }
}

impl TryFrom<WrittenMasking> for Masking {
    type Error = Error;

    fn try_from(written: WrittenMasking) -> Result<Self> {
        let mut masking = match (written.tube, written.blocks) {
            (Some(ratio), None) => Self::tube(ratio),
            (None, Some(blocks)) => Self::with_rule(Rule::Blocks(blocks)),
            _ => return Err(Error::argument("a mask needs either `tube` or `blocks`")),
        };
        if let Some([frames, side]) = written.patch {
            masking = masking.patch(frames, side);
        }
        masking.check()?;
        Ok(masking)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::base::draws::{Purpose, Seed};

    fn draw(masking: Masking, grid: [usize; 3], batch: u64, clips: u32) -> Masks {
        let seed = Seed::default();
        let for_clips = (0..clips).map(|clip| seed.draws(Purpose::Mask, batch, clip));
        masking.draw(grid, seed.draws(Purpose::MaskShape, batch, 0), for_clips)
    }

    #[test]
    fn a_tube_hides_176_of_196_at_every_time_and_each_place_as_often() {
        let masking = Masking::tube(0.9);
        let masks = draw(masking, masking.grid(16, [224, 224]).unwrap(), 0, 500);
        assert_eq!((masks.hidden.len(), masks.target_len, masks.context_len), (500 * 1568, 8 * 176, 8 * 20));
        assert!(masks.hidden.chunks(1568).all(|clip| clip.chunks(196).all(|frame| frame == &clip[..196])));
        let times_shown = |place: usize| masks.hidden.chunks(1568).filter(|clip| !clip[place]).count();
        assert!((0..196).all(|place| (25..80).contains(&times_shown(place))));
    }

    #[test]
    fn a_block_has_one_shape_in_a_batch_and_its_own_place_in_each_clip() {
        let mut all_shapes = BTreeSet::new();
        for batch in 0..60 {
            let masks = draw(Masking::blocks(1, 0.15), [1, 14, 14], batch, 6);
            let rows = || masks.target.chunks(masks.target_len);
            let shape = |row: &[i64]| [(row[row.len() - 1] - row[0]) % 14 + 1, (row[row.len() - 1] - row[0]) / 14 + 1];
            let shapes: BTreeSet<[i64; 2]> = rows().map(shape).collect();
            assert!(
                shapes.len() == 1 && shapes.iter().all(|[width, height]| width * height == masks.target_len as i64)
            );
            assert!(rows().any(|row| row[0] != masks.target[0]));
            all_shapes.extend(shapes);
        }
        // The roots of 29 over and times 0.75 to 1.5.
        assert!(all_shapes.is_subset(&[[6, 5], [5, 5], [5, 6], [4, 6], [4, 7]].into()) && all_shapes.len() >= 4);
    }

    #[test]
    fn lists_agree_with_the_mask_and_neither_is_empty_on_any_grid() {
        let mut draws = Seed::default().draws(Purpose::Mask, 0, 0);
        for batch in 0..300 {
            let grid = [1 + draws.up_to(2), 1 + draws.up_to(6), 2 + draws.up_to(6)];
            let masking = Masking::blocks(1 + draws.up_to(20), draws.between(0.01, 0.999));
            let masks = draw(masking, grid, batch, 3);
            for (list, len, state) in
                [(&masks.context, masks.context_len, false), (&masks.target, masks.target_len, true)]
            {
                assert!(len > 0 && list.len() == 3 * len, "{masking:?} on {grid:?}");
                for (row, hidden) in list.chunks(len).zip(masks.hidden.chunks(grid.iter().product())) {
                    let expected = (0..hidden.len()).filter(|&at| hidden[at] == state).take(len);
                    assert!(row.iter().map(|&at| at as usize).eq(expected));
                }
            }
        }
    }

    #[test]
    fn settings_are_read_and_checked() {
        assert_eq!(toml::from_str("tube = 0.9\npatch = [1, 14]"), Ok(Masking::tube(0.9).patch(1, 14)));
        assert_eq!(
            toml::from_str("blocks = { count = 8, area = 0.15 }"),
            Ok(Masking::blocks_with(8, 0.15, 0.75..=1.5))
        );
        for text in ["", "tube = 90", "tube = 0.9\npatch = [0, 16]", "blocks = { count = 0, area = 0.1 }"] {
            assert!(toml::from_str::<Masking>(text).is_err(), "{text}");
        }
        let grid = |frames, size| Masking::tube(0.9).grid(frames, size).ok();
        assert_eq!(
            [grid(8, [64, 32]), grid(7, [64, 32]), grid(8, [60, 32]), grid(8, [16, 16])],
            [Some([4, 2, 4]), None, None, None]
        );
    }
}
