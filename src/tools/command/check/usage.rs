//! What a dataset's entries ask of each video.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use crate::base::source::Source;
use crate::catalog::{Catalog, Entry, is_listed_video};

/// Times are in seconds of this video. What several entries ask is listed once.
pub struct Usage {
    pub source: Source,
    /// Those whose own video it is.
    pub entries: Vec<usize>,
    /// What clips are sampled from. `None` is the whole video.
    pub segments: Vec<Option<Range<f64>>>,
    /// What is shown beside another video, for entries that have this one under a name.
    pub alongside: Vec<Range<f64>>,
    /// The earliest and the latest that a clip is centred on.
    pub moments: Option<[f64; 2]>,
    /// The latest start of a labelled segment, or 0.
    pub last_labeled_start: f64,
    /// How far across and down the entries' own crops reach.
    pub crop_reach: [usize; 2],
    /// The names that entries have it under. `None` is for their own video.
    pub roles: BTreeSet<Option<String>>,
}

impl Usage {
    /// For each video, named ones included, in the order in which entries first have them.
    pub fn of_all(catalog: &Catalog) -> Vec<Self> {
        let mut gathered = Gathered::default();
        for (index, entry) in catalog.iter().enumerate().filter(|(_, entry)| entry.has_video()) {
            gathered.add(index, &entry);
        }
        gathered.videos
    }

    fn new(source: Source) -> Self {
        Self {
            source,
            entries: Vec::new(),
            segments: Vec::new(),
            alongside: Vec::new(),
            moments: None,
            last_labeled_start: 0.0,
            crop_reach: [0; 2],
            roles: BTreeSet::new(),
        }
    }

    fn note_moment(&mut self, moment: f64) {
        let [earliest, latest] = self.moments.unwrap_or([moment; 2]);
        self.moments = Some([earliest.min(moment), latest.max(moment)]);
    }
}

#[derive(Default)]
struct Gathered {
    videos: Vec<Usage>,
    numbers: HashMap<Source, usize>,
    /// A video's number, whether it is had under a name, and the bits of a stretch.
    stretches: HashSet<(usize, bool, [u64; 2])>,
}

impl Gathered {
    fn add(&mut self, index: usize, entry: &Entry) {
        let stretch = entry.segment().unwrap_or(0.0..f64::INFINITY);
        let own = self.number_of(entry.source());
        let usage = &mut self.videos[own];
        usage.entries.push(index);
        usage.roles.insert(None);
        if let Some((x, y, (width, height))) = entry.crop() {
            usage.crop_reach = [usage.crop_reach[0].max(x + width), usage.crop_reach[1].max(y + height)];
        }
        let labeled_starts = entry.labeled_segments().iter().map(|segment| segment.start);
        usage.last_labeled_start = labeled_starts.fold(usage.last_labeled_start, f64::max);
        if let Some(moment) = entry.moment() {
            self.videos[own].note_moment(moment);
        } else if self.is_new(own, false, &stretch) {
            self.videos[own].segments.push(entry.segment());
        }
        for video in entry.videos().iter().filter(|video| video.source != *entry.source() || video.offset_sec != 0.0) {
            let number = self.number_of(&video.source);
            self.videos[number].roles.insert(Some(video.name.clone()));
            // It has a clock of its own.
            if is_listed_video(&video.name) {
                continue;
            }
            let shifted = stretch.start + video.offset_sec..stretch.end + video.offset_sec;
            if let Some(moment) = entry.moment() {
                self.videos[number].note_moment(moment + video.offset_sec);
            } else if self.is_new(number, true, &shifted) {
                self.videos[number].alongside.push(shifted);
            }
        }
    }

    fn number_of(&mut self, source: &Source) -> usize {
        let number = *self.numbers.entry(source.clone()).or_insert(self.videos.len());
        if number == self.videos.len() {
            self.videos.push(Usage::new(source.clone()));
        }
        number
    }

    fn is_new(&mut self, video: usize, is_named: bool, stretch: &Range<f64>) -> bool {
        self.stretches.insert((video, is_named, [stretch.start, stretch.end].map(f64::to_bits)))
    }
}
