//! Chooses the order of an epoch, and the weights of a weighted one.

use super::plan::Planner;
use crate::base::error::{Result, require};
use crate::catalog::{Catalog, LabelKind};
use crate::config::{Config, Mode};
use crate::loader::schedule::{Order, Rank, Weights};

/// The settings that decide the order.
pub(super) struct OrderSettings<'a> {
    pub settings: &'a Config,
    pub shuffles: bool,
}

impl OrderSettings<'_> {
    pub fn order(self, planner: &Planner, rank: Rank) -> Result<Order> {
        let keeps_videos_on_rank = self.settings.keep_videos_on_rank == Some(true);
        let shards = planner.catalog.shards();
        Ok(if self.settings.is_weighted() {
            let weights = self.video_weights(planner)?;
            require!(
                planner.mode == Mode::Training,
                "evaluation, which is the default mode of a held-out split, takes every clip once, so it cannot be \
                 weighted: weights, class_balanced, mix and epoch_length are for training"
            );
            require!(
                !keeps_videos_on_rank,
                "a weighted order draws from all videos, so it cannot keep them on their ranks"
            );
            Order::Weighted(Weights::new(weights)?)
        } else if !self.shuffles {
            Order::Listed
        } else if keeps_videos_on_rank && rank.world_size() > 1 {
            require!(
                planner.bucketing.is_none(),
                "buckets deal whole batches, so they cannot keep videos on their ranks"
            );
            Order::ByRank(rank.world_size())
        } else if shards.iter().map(ExactSizeIterator::len).sum::<usize>() == planner.catalog.len() {
            Order::ByShard(shards.into())
        } else {
            Order::Shuffled
        })
    }

    fn video_weights(self, planner: &Planner) -> Result<Vec<f64>> {
        let catalog = &planner.catalog;
        let is_balanced = self.settings.class_balanced == Some(true);
        require!(!is_balanced || self.settings.weights.is_none(), "give either weights or class_balanced, not both");
        let mut weights = self.settings.weights.clone().unwrap_or_else(|| vec![1.0; catalog.len()]);
        require!(weights.len() == catalog.len(), "there are {} weights for {} videos", weights.len(), catalog.len());
        for (entry, weight) in weights.iter_mut().enumerate() {
            if planner.bucket_of(entry).is_none() {
                *weight = 0.0;
            }
        }
        if is_balanced {
            balance_classes(&mut weights, catalog)?;
        }
        if let Some(shares) = &self.settings.mix {
            mix_origins(&mut weights, catalog, shares)?;
        }
        Ok(weights)
    }
}

/// The weights come as 1, or as 0 for a video that is left out.
fn balance_classes(weights: &mut [f64], catalog: &Catalog) -> Result<()> {
    let has_classes = matches!(catalog.label_kind(), LabelKind::Class | LabelKind::Classes);
    require!(has_classes, "class_balanced needs videos with classes");
    let mut class_sizes = vec![0.0; catalog.classes().len()];
    for (entry, weight) in weights.iter().enumerate() {
        for &class in catalog.label(entry).classes() {
            class_sizes[class] += weight;
        }
    }
    for (entry, weight) in weights.iter_mut().enumerate().filter(|(_, weight)| **weight > 0.0) {
        *weight = catalog.label(entry).classes().iter().map(|&class| 1.0 / class_sizes[class]).sum();
    }
    Ok(())
}

/// Scales the weights of each origin so that they sum to its share.
fn mix_origins(weights: &mut [f64], catalog: &Catalog, shares: &[f64]) -> Result<()> {
    let origins = catalog.origin_count();
    require!(
        shares.len() == origins,
        "mix has {} weights, but the catalog is made of {origins}: give one for each that Catalog::concat joined",
        shares.len()
    );
    let mut totals = vec![0.0; origins];
    for (entry, weight) in weights.iter().enumerate() {
        totals[catalog.origin(entry)] += weight;
    }
    for (origin, (share, total)) in shares.iter().zip(&totals).enumerate() {
        require!(share.is_finite() && *share >= 0.0, "a weight must be zero or positive, not {share}");
        require!(*share == 0.0 || *total > 0.0, "mix gives dataset {origin} a weight, but it has no video to draw");
    }
    for (entry, weight) in weights.iter_mut().enumerate().filter(|(_, weight)| **weight > 0.0) {
        let origin = catalog.origin(entry);
        *weight *= shares[origin] / totals[origin];
    }
    Ok(())
}
