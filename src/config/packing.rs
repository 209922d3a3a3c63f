//! Batches of clips that keep their own sizes and lengths, as video-language models take them.

use serde::{Deserialize, Serialize};

use crate::base::error::{Result, require};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Packing {
    pub token_budget: Option<u32>,
    /// Without them, clips come as a list.
    pub patches: Option<Patches>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Patches {
    /// A patch's side, in pixels.
    pub size: usize,
    pub frames: usize,
    /// A square of patches with this side makes one token.
    pub merge: usize,
}

impl Packing {
    /// Under a token budget, unless a batch size is set.
    pub const MOST_ROWS: usize = 1024;

    /// `None` if clips are stacked.
    pub(super) fn new(token_budget: Option<u32>, patches: Option<Patches>) -> Result<Option<Self>> {
        const LONGEST_SIDE: usize = 1024;
        require!(token_budget != Some(0), "token_budget must be at least 1");
        if let Some(Patches { size, frames, merge }) = patches {
            require!(
                [size, frames, merge].iter().all(|side| (1..=LONGEST_SIDE).contains(side)),
                "the size, frames and merge of patches must be from 1 to {LONGEST_SIDE}, not {size}, {frames} and {merge}"
            );
        }
        Ok((token_budget.is_some() || patches.is_some()).then_some(Self { token_budget, patches }))
    }
}

impl Patches {
    pub const QWEN2_VL: Self = Self { size: 14, frames: 2, merge: 2 };

    pub fn tokens(self, frames: usize, size: [usize; 2]) -> usize {
        frames.div_ceil(self.frames) * size.iter().map(|side| side.div_ceil(self.size * self.merge)).product::<usize>()
    }
}
