//! The random choices of a transform that takes those of another, its leader.

use super::augmentation::Augmentation;
use super::{Step, Transform};
use crate::base::draws::Draws;
use crate::base::error::{Result, require};

/// The generator as it stood before each of a transform's choices, so that another can make the same ones.
#[derive(Default)]
pub(super) struct Choices {
    /// The last comes first.
    geometry: Vec<Draws>,
    jitter: Option<Draws>,
}

impl Choices {
    pub fn note(&mut self, step: &Step, draws: &Draws) {
        match step {
            Step::Jitter(_) => self.jitter = Some(draws.clone()),
            _ if step.is_random() => self.geometry.insert(0, draws.clone()),
            _ => {}
        }
    }

    /// For the follower's steps, in their order.
    pub fn take(&mut self, step: &Step) -> Option<Draws> {
        match step {
            Step::Jitter(_) => self.jitter.take(),
            _ if step.is_random() => self.geometry.pop(),
            _ => None,
        }
    }
}

impl Transform {
    /// Fails unless equal choices move the pixels of both alike.
    pub(crate) fn check_follows(&self, leader: &Self) -> Result<()> {
        require!(
            self.random_geometry().eq(leader.random_geometry()),
            "it cannot take the choices of a view with other random crops, scales or flips: give both the same ones, \
             in the same order"
        );
        require!(
            self.up_to_last_warp() == leader.up_to_last_warp(),
            "rand_augment turns and shifts the picture, so views with the same choices need the same augmentations up \
             to it. For a mask, use one without geometry, such as random_color_jitter"
        );
        Ok(())
    }

    /// The steps that move pixels at random, without their sizes.
    fn random_geometry(&self) -> impl Iterator<Item = Step> {
        self.steps.iter().filter(|step| step.is_random()).filter_map(|step| match *step {
            Step::Jitter(_) => None,
            Step::ShortSide(..) => Some(Step::ShortSide(0, 0)),
            Step::RandomCrop(_) => Some(Step::RandomCrop([0; 2])),
            Step::RandomResizedCrop { area, aspect, .. } => {
                Some(Step::RandomResizedCrop { size: [0; 2], area, aspect })
            }
            _ => Some(step.clone()),
        })
    }

    fn up_to_last_warp(&self) -> &[Augmentation] {
        let last = self.augmentations.iter().rposition(|it| matches!(it, Augmentation::RandAugment(_)));
        &self.augmentations[..last.map_or(0, |last| last + 1)]
    }
}
