//! A batch while it is loaded: the memory that workers write straight into, and the samples that are finished.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::flat::FlatSample;
use super::mixing::{mix_pair, partner_row};
use super::sample_id::SampleId;
use crate::base::array::{Allocator, Array, Dtype, Stack};
use crate::base::draws::Purpose;
use crate::base::error::Result;
use crate::base::parallel::lock;
use crate::config::{OutputName, Settings};
use crate::media::augment::{Mix, MixUp};

pub(super) struct OpenBatch {
    settings: Arc<Settings>,
    pub allocator: Arc<dyn Allocator>,
    /// That of the sample which is planned for the first row.
    pub first: SampleId,
    pub mix: Mix,
    /// By view and name. Each is made when a sample first has that output.
    stacks: Mutex<BTreeMap<(usize, OutputName), Stack>>,
    finished: Vec<Mutex<Option<Finished>>>,
    unsettled_rows: AtomicUsize,
    collated: Mutex<Option<Collated>>,
}

/// With the sample that was planned for its row.
type Finished = (SampleId, FlatSample<Array>);

/// A batch, whose type of arrays only its dataset knows.
pub(super) type AnyBatch = Box<dyn Any + Send>;

pub(super) trait Collate {
    /// There is at least one sample. `ids` are those that were planned for their rows.
    fn collate(&self, batch: &OpenBatch, samples: Vec<FlatSample<Array>>, ids: &[SampleId]) -> Result<AnyBatch>;
}

pub(super) struct Collated {
    /// `None` if all its samples have failed.
    pub batch: Option<Result<AnyBatch>>,
    /// The memory that such a batch takes.
    pub bytes: usize,
}

/// One sample's place in its batch.
#[derive(Clone)]
pub(super) struct Slot {
    pub batch: Arc<OpenBatch>,
    pub row: usize,
}

impl OpenBatch {
    pub fn new(settings: Arc<Settings>, allocator: Arc<dyn Allocator>, first: SampleId, rows: usize) -> Arc<Self> {
        let draw = |mixup: MixUp| mixup.draw(&mut first.seed.draws(Purpose::MixUp, first.visit, first.number));
        let mix = settings.targets.mixup.map_or(Mix::None, draw);
        let finished = (0..rows).map(|_| Mutex::default()).collect();
        Arc::new(Self {
            settings,
            allocator,
            first,
            mix,
            stacks: Mutex::default(),
            finished,
            unsettled_rows: rows.into(),
            collated: Mutex::default(),
        })
    }

    pub fn stack(&self, view: usize, name: &OutputName) -> Stack {
        let new = || {
            let rules = &self.settings.shapes[self.first.bucket].views[view].outputs;
            let is_ragged = rules.iter().any(|rule| rule.name == *name && !rule.has_fixed_length);
            // Rows that differ cannot lie in the batch, and come in memory of their own.
            let is_packed = self.settings.packing.is_some() && name.has_frames();
            let rows = if is_ragged || is_packed || self.settings.is_per_box(name) { 0 } else { self.finished.len() };
            let most_bytes = usize::try_from(self.settings.read.limits.output_bytes).unwrap_or(usize::MAX);
            Stack::new(rows, self.allocator.clone(), most_bytes)
        };
        lock(&self.stacks).entry((view, name.clone())).or_insert_with(new).clone()
    }

    /// Notes that a row is filled or given up. Returns whether it was the last.
    pub fn settle_row(&self) -> bool {
        self.unsettled_rows.fetch_sub(1, Ordering::AcqRel) == 1
    }

    /// For the worker that has settled the last row, so that the thread which takes the batch has nothing left to do.
    pub fn collate_ahead(&self, collator: &impl Collate) {
        let mut collated = lock(&self.collated);
        *collated = Some(self.collate(collator));
    }

    /// Once all rows are settled.
    pub fn take(&self, collator: &impl Collate) -> Collated {
        lock(&self.collated).take().unwrap_or_else(|| self.collate(collator))
    }

    fn collate(&self, collator: &impl Collate) -> Collated {
        let (mut ids, mut samples, mut bytes_outside) = (Vec::new(), Vec::new(), Vec::new());
        for (row, sample) in self.finished.iter().enumerate() {
            let Some((id, sample)) = lock(sample).take() else { continue };
            let outside = sample.outputs.iter().filter(|it| !self.stack(it.view, &it.name).has_at(row, &it.value));
            bytes_outside.push(outside.map(|output| output.value.bytes().len()).sum::<usize>());
            ids.push(id);
            samples.push(sample);
        }
        let outside = match self.settings.packing {
            Some(_) => bytes_outside.iter().sum(),
            // Each row is padded to the largest.
            None => bytes_outside.iter().max().unwrap_or(&0).saturating_mul(self.finished.len()),
        };
        let inside: usize = lock(&self.stacks).values().map(Stack::footprint).sum();
        let batch = (!samples.is_empty()).then(|| collator.collate(self, samples, &ids));
        // They are freed here, and not by the thread that takes the batch.
        lock(&self.stacks).clear();
        Collated { batch, bytes: inside.saturating_add(outside) }
    }
}

impl Slot {
    /// Memory for an output, with arbitrary values.
    pub fn lend(&self, view: usize, name: &OutputName, shape: &[usize], dtype: Dtype) -> Result<Array> {
        self.batch.stack(view, name).lend(self.row, shape, dtype)
    }

    pub fn place(&self, view: usize, name: &OutputName, array: Array) -> Result<Array> {
        self.batch.stack(view, name).place(self.row, array)
    }

    /// Whichever of two partners is finished last mixes both.
    pub fn fill(&self, planned: SampleId, sample: FlatSample<Array>) -> Result<()> {
        let OpenBatch { settings, mix, finished, .. } = &*self.batch;
        let partner = partner_row(self.row, finished.len());
        if *mix == Mix::None || partner == self.row {
            *lock(&finished[self.row]) = Some((planned, sample));
            return Ok(());
        }
        let shape = &settings.shapes[sample.id.bucket];
        // Bytes round differently in the two directions, and timing must not show.
        let [mut upper, mut lower] = [self.row.min(partner), self.row.max(partner)].map(|row| lock(&finished[row]));
        **(if self.row < partner { &mut upper } else { &mut lower }) = Some((planned, sample));
        match (&mut *upper, &mut *lower) {
            (Some((_, upper)), Some((_, lower))) => mix_pair(*mix, shape, upper, lower),
            _ => Ok(()),
        }
    }
}
