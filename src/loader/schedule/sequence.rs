//! An epoch as all ranks see it: a sequence of samples, of which each rank takes its own share.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::buckets::Bucketing;
use super::deal::{Deal, Ending, Pile};
use super::order::{Order, VisitOrder};
use crate::base::draws::Seed;
use crate::base::parallel;
use crate::config::Rank;

/// How many samples each video gives.
#[derive(Clone, Debug)]
pub(crate) enum SampleCounts {
    Same { videos: usize, each: u32 },
    Varying(Arc<[u32]>),
}

impl SampleCounts {
    pub fn videos(&self) -> usize {
        match self {
            Self::Same { videos, .. } => *videos,
            Self::Varying(counts) => counts.len(),
        }
    }

    pub fn of(&self, video: usize) -> u32 {
        match self {
            Self::Same { each, .. } => *each,
            Self::Varying(counts) => counts[video],
        }
    }

    pub fn most(&self) -> u32 {
        match self {
            Self::Same { each, .. } => *each,
            Self::Varying(counts) => counts.iter().copied().max().unwrap_or(0),
        }
    }

    pub fn total(&self) -> u64 {
        match self {
            Self::Same { videos, each } => *videos as u64 * u64::from(*each),
            Self::Varying(counts) => counts.iter().map(|&count| u64::from(count)).sum(),
        }
    }
}

/// Which samples of one bucket share a batch.
#[derive(Clone, Debug)]
pub(crate) enum Batching {
    /// As many as the batch size.
    Even,
    /// As many as fit, up to the batch size. `counts` has the tokens of each entry.
    Tokens { budget: u32, counts: Arc<[u32]> },
    /// Each row has a video's clips in turn. Each crop and copy is a stream of its own.
    Streams { samples_per_clip: u32 },
}

/// What decides the schedules, beside the seed and the epoch.
#[derive(Clone, Debug)]
pub(crate) struct ScheduleSettings {
    pub counts: SampleCounts,
    pub order: Order,
    /// In an epoch, over all ranks. Only a weighted order can have more or fewer than there are videos.
    pub visits: usize,
    pub rank: Rank,
    /// Every rank gets as many samples, by repeating or dropping a few. Otherwise each sample comes exactly once.
    pub is_balanced: bool,
    /// One for each bucket, or just one.
    pub batch_sizes: Vec<usize>,
    pub buckets: Option<Bucketing>,
    pub batching: Batching,
    /// As it was set. It applies only to a balanced schedule.
    pub drop_last: bool,
    /// The most samples of one visit that are loaded in one pass.
    pub group_size: u32,
    /// How far apart, in positions, the samples of a group may be delivered.
    pub spread: usize,
}

/// A part of an epoch that one number of ranks has loaded, in step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Leg {
    pub world_size: usize,
    pub batch_sizes: Vec<usize>,
    pub shuffle_buffer: usize,
    pub batches_done: usize,
}

impl ScheduleSettings {
    pub fn leg(&self, batches_done: usize) -> Leg {
        let batch_sizes = self.batch_sizes.clone();
        Leg { world_size: self.rank.world_size(), batch_sizes, shuffle_buffer: self.spread, batches_done }
    }

    /// As they were for the first rank of an earlier leg.
    pub(super) fn during(&self, leg: &Leg) -> Self {
        let rank = Rank::new(0, leg.world_size).unwrap_or_default();
        Self { rank, batch_sizes: leg.batch_sizes.clone(), spread: leg.shuffle_buffer, ..self.clone() }
    }

    /// 0 without buckets, and `None` for a video that fills none.
    pub fn bucket_of(&self, video: usize) -> Option<usize> {
        self.buckets.as_ref().map_or(Some(0), |buckets| buckets.bucket_of(video))
    }

    /// Under a token budget, that of a typical batch.
    pub fn smallest_batch(&self) -> usize {
        let smallest = self.batch_sizes.iter().copied().min().unwrap_or(1);
        let Batching::Tokens { budget, counts } = &self.batching else { return smallest };
        let all_tokens: u64 = counts.iter().map(|&count| u64::from(count)).sum();
        ((u64::from(*budget) * counts.len() as u64 / all_tokens.max(1)) as usize).clamp(1, smallest)
    }

    /// Whether batches are made of the whole epoch and then dealt to the ranks, which takes a walk through all of it.
    pub fn is_dealt(&self) -> bool {
        self.buckets.is_some() || !matches!(self.batching, Batching::Even)
    }

    /// The samples of an epoch over all ranks, before any are repeated or left out.
    pub fn total(&self) -> u64 {
        match self.counts {
            SampleCounts::Same { each, .. } => self.visits as u64 * u64::from(each),
            SampleCounts::Varying(_) => self.counts.total(),
        }
    }

    fn drops_last(&self) -> bool {
        self.drop_last && self.is_balanced
    }

    /// The memory of a [`Sequence`] that has been asked for a video's samples.
    pub fn table_bytes(&self) -> u64 {
        let rows = match (&self.order, &self.counts) {
            (Order::Weighted(_), _) | (_, SampleCounts::Varying(_)) => self.visits,
            (Order::ByShard(shards), _) => shards.len(),
            _ => 0,
        };
        8 * rows as u64 + if self.is_dealt() { 4 * self.total() } else { 0 }
    }

    /// The numbers of the samples that are loaded together with this one of a video.
    pub fn group_of(&self, video: usize, number: u32) -> Range<u32> {
        let first = number / self.group_size * self.group_size;
        first..(first + self.group_size).min(self.counts.of(video))
    }
}

/// One sample of one visit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ScheduledSample {
    pub visit: u64,
    pub video: usize,
    /// Its number among the visit's samples.
    pub number: u32,
    /// It comes a second time, to even out the ranks.
    pub is_repeat: bool,
}

/// One rank's samples: `len` of the sequence from `first` on, going round `cycle` if they pass its end.
pub(super) struct Share {
    pub first: u64,
    pub len: usize,
    cycle: Range<u64>,
}

impl Share {
    /// The place in the sequence of its `nth` sample, and whether that is a repeat.
    pub fn nth(&self, nth: usize) -> (u64, bool) {
        let unwrapped = self.first + nth as u64;
        (self.wrapped(unwrapped), unwrapped >= self.cycle.end)
    }

    fn holds(&self, sample: u64) -> bool {
        let cycle_len = self.cycle.end - self.cycle.start;
        self.cycle.contains(&sample) && (sample + cycle_len - self.wrapped(self.first)) % cycle_len < self.len as u64
    }

    fn wrapped(&self, sample: u64) -> u64 {
        self.cycle.start + (sample - self.cycle.start) % (self.cycle.end - self.cycle.start)
    }
}

pub(crate) struct Sequence {
    pub(super) settings: ScheduleSettings,
    visits: VisitOrder,
    /// For varying counts: each visit's first sample, and then the total.
    pub(super) visit_starts: Vec<u64>,
    /// If earlier legs have taken some: the number, in the whole epoch, of the sample at each place.
    left: Option<Vec<u64>>,
    /// Under [`Order::ByRank`]: the fewest and the most samples that a rank owns.
    owned: [u64; 2],
    /// Where batches are dealt to the ranks: the rank that loads each sample.
    dealt_to: OnceLock<Vec<u32>>,
}

impl Sequence {
    pub fn new(settings: &ScheduleSettings, seed: Seed) -> Self {
        let visits = VisitOrder::new(&settings.order, settings.visits, seed);
        let mut visit_starts = Vec::new();
        if let SampleCounts::Varying(counts) = &settings.counts {
            visit_starts.push(0);
            for visit in 0..counts.len() {
                visit_starts.push(visit_starts[visit] + u64::from(counts[visits.video(visit as u64)]));
            }
        }
        let mut sequence = Self {
            settings: settings.clone(),
            visits,
            visit_starts,
            left: None,
            owned: [0; 2],
            dealt_to: OnceLock::new(),
        };
        if let Order::ByRank(world_size) = settings.order {
            let lens =
                (0..world_size).map(|rank| sequence.owned_by(rank, world_size)).map(|owned| owned.end - owned.start);
            sequence.owned = [lens.clone().min().unwrap_or(0), lens.max().unwrap_or(0)];
        }
        sequence
    }

    /// With only these samples, in rising order. They belong to no rank.
    pub(super) fn restricted_to(self, left: Option<Vec<u64>>) -> Self {
        Self { left, ..self }
    }

    /// Those of a video's samples with these `numbers` that one of the `ranks` loads, visit by visit.
    pub fn samples_of(&self, video: usize, numbers: Range<u32>, ranks: &[usize]) -> Vec<ScheduledSample> {
        let shares: Vec<Share> = ranks.iter().map(|&rank| self.share(rank)).collect();
        let is_loaded = |sample: u64| match self.settings.is_dealt() && self.settings.is_balanced {
            true => {
                ranks.contains(&(self.dealt_to.get_or_init(|| self.rank_of_each_sample())[sample as usize] as usize))
            }
            false => shares.iter().any(|share| share.holds(sample)),
        };
        let mut samples = Vec::new();
        for visit in self.visits.visits_of(video) {
            for number in numbers.clone() {
                if is_loaded(self.start_of(visit) + u64::from(number)) {
                    samples.push(ScheduledSample { visit, video, number, is_repeat: false });
                }
            }
        }
        samples
    }

    pub(super) fn share(&self, rank: usize) -> Share {
        let is_balanced = self.settings.is_balanced;
        let drop_last = self.settings.drops_last();
        let total = self.len();
        let world_size = self.settings.rank.world_size() as u64;
        let mut share = if self.has_owners() {
            let cycle = self.owned_by(rank, world_size as usize);
            let len = if is_balanced { self.owned[usize::from(!drop_last)] } else { cycle.end - cycle.start };
            Share { first: cycle.start, len: len as usize, cycle }
        } else if is_balanced {
            let len = if drop_last { total / world_size } else { total.div_ceil(world_size) };
            Share { first: rank as u64 * len, len: len as usize, cycle: 0..total }
        } else {
            // A video's samples stay on one rank, so that its scores can be averaged there.
            let boundary = |rank: usize| match (u128::from(total) * rank as u128 / u128::from(world_size)) as u64 {
                sample if sample < total => sample - u64::from(self.locate(sample).1),
                _ => total,
            };
            Share { first: boundary(rank), len: (boundary(rank + 1) - boundary(rank)) as usize, cycle: 0..total }
        };
        if drop_last {
            share.len -= share.len % self.settings.batch_sizes[0];
        }
        share
    }

    /// Under [`Order::ByRank`]: whether some rank would have to repeat samples, but has none.
    pub fn has_empty_rank(&self) -> bool {
        self.owned[0] == 0 || self.deal().is_some_and(|deal| deal.has_empty_rank())
    }

    /// The batches, if those are dealt. In training they are made of the whole epoch, so that few stay short. A rank that
    /// keeps its videos makes them of those, and an evaluating one of its share, which keeps a video's samples together.
    pub(super) fn deal(&self) -> Option<Deal> {
        let ScheduleSettings { rank, is_balanced, .. } = self.settings;
        let drop_last = self.settings.drops_last();
        let world_size = rank.world_size();
        self.settings.is_dealt().then(|| match self.settings.order {
            _ if !is_balanced => {
                let share = self.share(rank.index());
                Deal::new(vec![self.pile(share.first..share.first + share.len as u64, 1)], 1, drop_last)
            }
            Order::ByRank(owners) if owners == world_size && self.has_owners() => {
                Deal::new((0..owners).map(|rank| self.pile(self.owned_by(rank, owners), 1)).collect(), 1, drop_last)
            }
            _ => Deal::new(vec![self.pile(0..self.len(), world_size)], world_size, drop_last),
        })
    }

    fn pile(&self, places: Range<u64>, ranks: usize) -> Pile {
        /// More hardly fill a budget better. With one, samples keep their order.
        const OPEN_BATCHES: usize = 8;
        let settings = &self.settings;
        let rows = settings.batch_sizes[0];
        match &settings.batching {
            Batching::Even => {
                let buckets = self.for_each_video(places, |video| settings.bucket_of(video).map(|it| it as u16));
                let in_bucket = |(place, bucket): (u64, Option<u16>)| Some((place, bucket?.into()));
                Pile::of_buckets(&settings.batch_sizes, buckets.filter_map(in_bucket), settings.drops_last())
            }
            Batching::Tokens { budget, counts } => {
                let open_batches = if matches!(settings.order, Order::Listed) { 1 } else { OPEN_BATCHES };
                Pile::of_tokens(*budget, rows, open_batches, self.for_each_video(places, |video| counts[video]))
            }
            &Batching::Streams { samples_per_clip } => {
                let places: Vec<u64> = places.collect();
                let mut streams = Vec::new();
                for visit in places.chunk_by(|&a, &b| self.locate(a).0 == self.locate(b).0) {
                    let stream =
                        |nth| visit.iter().copied().filter(|&it| self.locate(it).1 % samples_per_clip == nth).collect();
                    streams.extend((0..samples_per_clip).map(stream).filter(|it: &Vec<u64>| !it.is_empty()));
                }
                let ending = match (settings.is_balanced, settings.drop_last) {
                    (true, false) => Ending::Filled,
                    (true, true) => Ending::Cut,
                    (false, _) => Ending::Shrinking,
                };
                Pile::of_streams(&streams, ranks, rows, ending)
            }
        }
    }

    /// Each place, with what `ask` says of its video. Finding that takes long enough to share it among threads.
    fn for_each_video<T: Send>(
        &self,
        places: Range<u64>,
        ask: impl Fn(usize) -> T + Sync,
    ) -> impl Iterator<Item = (u64, T)> {
        const PLACES_AT_ONCE: u64 = 1 << 18;
        let answers =
            parallel::map((places.end - places.start).div_ceil(PLACES_AT_ONCE) as usize, parallel::cores(), |chunk| {
                let start = places.start + chunk as u64 * PLACES_AT_ONCE;
                let videos =
                    (start..places.end.min(start + PLACES_AT_ONCE)).map(|place| self.sample_at(place, false).video);
                videos.map(&ask).collect::<Vec<_>>()
            });
        places.zip(answers.into_iter().flatten())
    }

    /// Not counting repeats.
    fn rank_of_each_sample(&self) -> Vec<u32> {
        let mut dealt_to = vec![u32::MAX; self.len() as usize];
        let deal = self.deal();
        for rank in 0..self.settings.rank.world_size() {
            for sample in deal.iter().flat_map(|deal| deal.of_rank(rank)).flatten().filter(|sample| !sample.is_repeat) {
                dealt_to[sample.place as usize] = rank as u32;
            }
        }
        dealt_to
    }

    pub(super) fn sample_at(&self, place: u64, is_repeat: bool) -> ScheduledSample {
        let (visit, number) = self.locate(place);
        ScheduledSample { visit, video: self.visits.video(visit), number, is_repeat }
    }

    /// The number, in the whole epoch, of the sample at a place.
    pub(super) fn number_at(&self, place: u64) -> u64 {
        self.left.as_ref().map_or(place, |left| left[place as usize])
    }

    fn len(&self) -> u64 {
        self.left.as_ref().map_or(self.start_of(self.settings.visits as u64), |left| left.len() as u64)
    }

    fn has_owners(&self) -> bool {
        matches!(self.settings.order, Order::ByRank(_)) && self.left.is_none()
    }

    fn owned_by(&self, rank: usize, world_size: usize) -> Range<u64> {
        let visits = self.visits.visits_of_rank(rank, world_size);
        self.start_of(visits.start)..self.start_of(visits.end)
    }

    /// A visit's first sample; one past the last visit gives the total.
    fn start_of(&self, visit: u64) -> u64 {
        match self.settings.counts {
            SampleCounts::Same { each, .. } => visit * u64::from(each),
            SampleCounts::Varying(_) => self.visit_starts[visit as usize],
        }
    }

    /// The visit that the sample at a place belongs to, and its number there.
    pub(super) fn locate(&self, place: u64) -> (u64, u32) {
        let sample = self.number_at(place);
        let visit = match self.settings.counts {
            SampleCounts::Same { each, .. } => sample / u64::from(each),
            SampleCounts::Varying(_) => self.visit_starts.partition_point(|&start| start <= sample) as u64 - 1,
        };
        (visit, (sample - self.start_of(visit)) as u32)
    }
}
