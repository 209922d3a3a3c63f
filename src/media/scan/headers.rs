//! Finds the parameter sets that a decoder needs at each keyframe.
//!
//! Joining videos without encoding them again puts each part's sets into its first packet, and nothing
//! in an MP4's tables shows it. A later keyframe that does not repeat them decodes wrongly, often without
//! any complaint. So even where the tables are trusted, the first bytes of every keyframe are read. So are those
//! of the packet before it, where sets land that a recorder sent a frame early.

use crate::base::column::Column;
use crate::base::error::{Error, ErrorKind, Result};
use crate::media::av::{Track, Window};
use crate::media::bitstream::{Inspector, ParameterSet, Traits};
use crate::media::index::{Change, Place, in_force};

/// Packets that are read even from an MP4, to see whether its tables can be believed.
pub(super) const SPOT_CHECKED: usize = 8;
/// In a file of up to this size, every packet is searched. A remote one arrives whole in three requests.
pub(super) const SMALL_FILE_BYTES: u64 = 768 << 10;

/// Follows a stream's parameter sets, and records those in force wherever they differ from the last keyframe's.
#[derive(Default)]
pub(super) struct HeaderLog {
    current: Vec<ParameterSet>,
    pub changes: Vec<Change>,
    recorded_bytes: usize,
}

impl HeaderLog {
    /// New settings from the container replace those that came in packets.
    pub fn forget(&mut self) {
        self.current.clear();
    }

    pub fn note(&mut self, sets: &[ParameterSet]) {
        for set in sets {
            self.current.retain(|old| (old.kind, old.id) != (set.kind, set.id));
            let place = self.current.partition_point(|old| old.kind <= set.kind);
            self.current.insert(place, set.clone());
        }
    }

    /// For a packet where decoding may start, once its own sets are noted.
    pub fn record(&mut self, packet: usize) -> Result<()> {
        const MOST_BYTES: usize = 64 << 20;
        let bytes: Vec<u8> = self.current.iter().flat_map(|set| &set.bytes).copied().collect();
        if bytes == self.changes.last().map_or(&[][..], |last| &last.bytes) {
            return Ok(());
        }
        self.recorded_bytes += bytes.len();
        if self.recorded_bytes > MOST_BYTES {
            return Err(Error::new(ErrorKind::LimitExceeded, "the video's parameter sets take more than 64 MiB"));
        }
        self.changes.push(Change { packet, bytes });
        Ok(())
    }
}

/// What a search needs to know of an MP4's packets.
pub(crate) struct PacketTable<'a> {
    pub places: &'a Column<Place>,
    pub keys: &'a Column<u32>,
    pub extradata: &'a [Change],
}

/// Searches an MP4's packets for parameter sets, from its start and as far as it is asked to.
#[derive(Default)]
pub(crate) struct HeaderSearch {
    log: HeaderLog,
    next_packet: usize,
    /// The stream also sends sets between its keyframes.
    looks_between_keys: bool,
}

impl HeaderSearch {
    /// The sets in force at each keyframe, at least up to and including the packet `last`.
    pub fn through(&mut self, last: usize, track: &Track, table: &PacketTable) -> Result<&[Change]> {
        let is_small = track.storage().len() <= SMALL_FILE_BYTES;
        let mut reader = HeaderReader { track, table, window: Window::new(if is_small { 32 << 10 } else { 0 }) };
        let first_key = table.keys.partition_point(0..table.keys.len(), |key| (key as usize) < self.next_packet);
        let keys = table.keys.rows(first_key..table.keys.len()).map(|key| key as usize).filter(|&key| key > 0);
        let starts = (self.next_packet == 0).then_some(0).into_iter().chain(keys);
        for key in starts.take_while(|&key| key <= last) {
            // A small file is read in order, and its window then serves many packets.
            let own = if is_small { None } else { Some(reader.traits(key)?) };
            let relies_on_earlier = own.as_ref().is_none_or(|own| !own.has_all_headers);
            while self.next_packet < key {
                let is_in_order = self.next_packet < SPOT_CHECKED || is_small;
                if !is_in_order && !relies_on_earlier {
                    break;
                }
                let packet = if is_in_order || self.looks_between_keys { self.next_packet } else { key - 1 };
                let sets = reader.traits(packet)?.headers;
                self.looks_between_keys |= !sets.is_empty() && packet + 1 < key;
                self.note(table, packet, &sets);
            }
            let own = own.map_or_else(|| reader.traits(key), Ok)?;
            self.note(table, key, &own.headers);
            self.log.record(key)?;
        }
        Ok(&self.log.changes)
    }

    fn note(&mut self, table: &PacketTable, packet: usize, sets: &[ParameterSet]) {
        if in_force(table.extradata, packet).is_some_and(|change| change.packet >= self.next_packet) {
            self.log.forget();
        }
        self.log.note(sets);
        self.next_packet = packet + 1;
    }
}

struct HeaderReader<'a> {
    track: &'a Track,
    table: &'a PacketTable<'a>,
    window: Window,
}

impl HeaderReader<'_> {
    fn traits(&mut self, packet: usize) -> Result<Traits> {
        let place = self.table.places.at(packet);
        if place.position < 0 || self.track.lacks(&place) {
            return Ok(Traits::default());
        }
        let stream = &self.track.stream;
        let extradata = in_force(self.table.extradata, packet).map_or(stream.extradata(), |change| &change.bytes);
        Inspector::new(stream.codec(), extradata).read_headers(place.size as usize, |offset, len| {
            self.window.get(self.track.storage(), place.position as u64 + offset as u64, len).map(<[u8]>::to_vec)
        })
    }
}
