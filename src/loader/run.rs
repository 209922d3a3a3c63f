//! What decides the samples of an epoch, however they are dealt to ranks.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::measure::Measures;
use super::schedule::{Batching, Bucketing, Order, SampleCounts, ScheduleSettings};
use crate::base::error::{Error, Result, require};
use crate::config::{Mode, Settings};

/// Large numbers are text, since JSON and TOML readers lose their top bits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Run {
    pub seed: String,
    pub catalog: Fingerprint,
    /// Of the videos that views show beside the entries' own.
    pub cameras: Option<Fingerprint>,
    /// Over all ranks.
    pub clips: u64,
    pub clip_counts: Option<Fingerprint>,
    pub clips_in_a_pass: u32,
    pub order: OrderName,
    pub weights: Option<Fingerprint>,
    /// Of what else decides which samples share a batch: each entry's bucket, its tokens and their budget, or streams.
    pub buckets: Option<Fingerprint>,
    pub drop_last: bool,
    /// In training all ranks move in step, so one state serves them all.
    pub evaluation_rank: Option<usize>,
    /// The [`Measures`], if videos were opened for them: in postcard's encoding, deflated, as Base64.
    measures: Option<String>,
}

/// Sixteen hexadecimal digits.
pub(super) type Fingerprint = String;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum OrderName {
    Listed,
    Shuffled,
    ByShard,
    ByRank,
    Weighted,
}

impl Run {
    pub fn new(settings: &Settings, schedule: &ScheduleSettings, measures: &Measures) -> Self {
        let Settings { catalog, video_names, .. } = settings;
        let pack = || {
            let bytes = match &measures.tokens {
                Some(tokens) => postcard::to_stdvec(&(measures, tokens)),
                None => postcard::to_stdvec(measures),
            };
            let bytes = bytes.expect("a vector takes any number of bytes");
            BASE64.encode(miniz_oxide::deflate::compress_to_vec(&bytes, 1))
        };
        Self {
            seed: settings.seed.to_string(),
            catalog: written(catalog.fingerprint()),
            cameras: (!video_names.is_empty()).then(|| written(catalog.fingerprint_of_videos(video_names))),
            clips: schedule.total(),
            clip_counts: match &schedule.counts {
                SampleCounts::Varying(counts) => Some(fingerprint(counts.iter().flat_map(|it| it.to_le_bytes()))),
                SampleCounts::Same { .. } => None,
            },
            clips_in_a_pass: schedule.group_size,
            order: match schedule.order {
                Order::Listed => OrderName::Listed,
                Order::Shuffled => OrderName::Shuffled,
                Order::ByShard(_) => OrderName::ByShard,
                Order::ByRank(_) => OrderName::ByRank,
                Order::Weighted(_) => OrderName::Weighted,
            },
            weights: if let Order::Weighted(it) = &schedule.order { Some(written(it.fingerprint())) } else { None },
            buckets: match &schedule.batching {
                Batching::Even => schedule.buckets.as_ref().map(|buckets| fingerprint(bytes_of(buckets))),
                Batching::Tokens { budget, counts } => {
                    Some(fingerprint(counts.iter().chain([budget]).flat_map(|it| it.to_le_bytes())))
                }
                Batching::Streams { .. } => Some(fingerprint("streams".bytes())),
            },
            drop_last: schedule.drop_last,
            evaluation_rank: (settings.mode == Mode::Evaluation).then_some(settings.rank.index()),
            measures: measures.needed_files.then(pack),
        }
    }

    /// `None` if it has none that can be of these settings.
    pub fn kept_measures(&self, settings: &Settings) -> Result<Option<Measures>> {
        const MOST_BYTES_OF_AN_ENTRY: usize = 16;
        let Some(packed) = &self.measures else { return Ok(None) };
        let deflated = BASE64.decode(packed).map_err(|_| damaged())?;
        let most_bytes = (settings.catalog.len() + 4) * MOST_BYTES_OF_AN_ENTRY;
        let bytes = miniz_oxide::inflate::decompress_to_vec_with_limit(&deflated, most_bytes).unwrap_or_default();
        let is_known = |&bucket: &u16| usize::from(bucket) < settings.buckets.len() || bucket == Bucketing::LEFT_OUT;
        let fits = |measures: &Measures| measures.buckets.iter().all(|buckets| buckets.iter().all(is_known));
        let with_tokens = |(measures, rest)| Measures { tokens: postcard::from_bytes(rest).ok(), ..measures };
        Ok(postcard::take_from_bytes(&bytes).ok().map(with_tokens).filter(fits))
    }

    /// Names the first thing that differs.
    pub fn check_is(&self, now: &Self) -> Result<()> {
        require!(
            self.evaluation_rank.is_some() || now.evaluation_rank.is_none(),
            "cannot resume: the state is from training, but this dataset is evaluated, as a held-out split is by \
             default: set Mode::Training"
        );
        check_unchanged("the catalog's fingerprint", &self.catalog, &now.catalog)?;
        check_unchanged("the seed", &self.seed, &now.seed)?;
        check_unchanged("the number of clips", self.clips, now.clips)?;
        check_unchanged("the order", self.order, now.order)?;
        check_unchanged("the evaluating rank", self.evaluation_rank, now.evaluation_rank)?;
        check_unchanged("the weights' fingerprint", &self.weights, &now.weights)?;
        check_unchanged("the streams', the tokens' or the buckets' fingerprint", &self.buckets, &now.buckets)?;
        check_unchanged("drop_last", self.drop_last, now.drop_last)?;
        check_unchanged("the clips in a pass", self.clips_in_a_pass, now.clips_in_a_pass)?;
        check_unchanged("the fingerprint of the videos' clip counts", &self.clip_counts, &now.clip_counts)?;
        check_unchanged("the shown videos' fingerprint", &self.cameras, &now.cameras)
    }
}

pub(super) fn bytes_of(buckets: &Bucketing) -> impl Iterator<Item = u8> {
    buckets.0.iter().flat_map(|bucket| bucket.to_le_bytes())
}

pub(super) fn fingerprint(bytes: impl Iterator<Item = u8>) -> Fingerprint {
    written(xxh3_64(&bytes.collect::<Vec<u8>>()))
}

fn written(hash: u64) -> Fingerprint {
    format!("{hash:016x}")
}

pub(super) fn check_unchanged<T: PartialEq + std::fmt::Debug>(what: &str, then: T, now: T) -> Result<()> {
    require!(then == now, "cannot resume: {what} was {then:?} and is now {now:?}");
    Ok(())
}

pub(super) fn damaged() -> Error {
    Error::argument("cannot resume: the state is damaged")
}
