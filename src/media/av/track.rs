//! Fetches one stream's packets by number, whatever the container's seeking does.

use std::sync::{Arc, OnceLock};

use super::losses::LossFinder;
use super::window::Window;
use super::{Container, Demuxed, Demuxer, Media, Packet, Stream};
use crate::base::column::Column;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::limits::Limits;
use crate::base::source::Storage;
use crate::media::index::Place;

/// What the file's header says of a track. With it, the track opens again without that header being read.
pub(crate) struct TrackDescription {
    media: Media,
    container: Container,
    stream: Arc<Stream>,
    /// The streams of this kind in the file.
    pub stream_count: usize,
    pub file_has_audio: bool,
    /// Whether packets lie in the file just as the demuxer gives them. Known once one has been compared.
    is_stored_plainly: OnceLock<bool>,
}

impl TrackDescription {
    pub fn heap_bytes(&self) -> usize {
        const CODEC_PARAMETERS: usize = 256;
        size_of::<Self>() + size_of::<Stream>() + CODEC_PARAMETERS + self.stream.extradata().len()
    }
}

pub(crate) struct Track {
    storage: Arc<dyn Storage>,
    limits: Limits,
    pub description: Arc<TrackDescription>,
    pub stream: Arc<Stream>,
    /// Opened when needed, since that takes time in proportion to the file's length.
    demuxer: Option<Demuxer>,
    /// The number of the packet that the demuxer gives next, if known.
    next: Option<usize>,
    lists_only: bool,
    losses: LossFinder,
    window: Window,
}

impl Track {
    /// `choice` counts streams of this kind. `None` if the file has no such stream.
    pub fn open(
        storage: &Arc<dyn Storage>,
        media: Media,
        choice: Option<usize>,
        limits: Limits,
    ) -> Result<Option<Self>> {
        let mut demuxer = Demuxer::open(storage, media, &limits)?;
        let streams = demuxer.streams(media)?;
        let stream_count = streams.len();
        let stream = match choice {
            Some(choice) if choice >= stream_count && stream_count > 0 => {
                let kind = if media == Media::Video { "video" } else { "audio" };
                return Err(Error::argument(format!(
                    "there is no {kind} stream {choice}: the file has {stream_count}"
                )));
            }
            Some(choice) => streams.into_iter().nth(choice),
            None => main_stream(streams, media),
        };
        let Some(stream) = stream else { return Ok(None) };
        demuxer.select(stream.number);
        let description = TrackDescription {
            media,
            container: demuxer.container(),
            stream: Arc::new(stream),
            stream_count,
            file_has_audio: !demuxer.streams(Media::Audio)?.is_empty(),
            is_stored_plainly: OnceLock::new(),
        };
        Ok(Some(Self { demuxer: Some(demuxer), ..Self::reopen(storage, Arc::new(description), limits) }))
    }

    /// Reads nothing. The description must be of the file as `storage` has it.
    pub fn reopen(storage: &Arc<dyn Storage>, description: Arc<TrackDescription>, limits: Limits) -> Self {
        Self {
            storage: storage.clone(),
            limits,
            stream: description.stream.clone(),
            demuxer: None,
            next: Some(0),
            lists_only: false,
            losses: LossFinder::new(description.container, description.media),
            window: Window::new(32 << 10),
            description,
        }
    }

    pub fn container(&self) -> Container {
        self.description.container
    }

    pub fn storage(&self) -> &dyn Storage {
        &*self.storage
    }

    fn demuxer(&mut self) -> Result<&mut Demuxer> {
        let demuxer = match self.demuxer.take() {
            Some(demuxer) => demuxer,
            None => {
                let mut demuxer = Demuxer::open(&self.storage, self.description.media, &self.limits)?;
                demuxer.select(self.stream.number);
                demuxer.list_only(self.lists_only);
                demuxer
            }
        };
        Ok(self.demuxer.insert(demuxer))
    }

    /// See [`Demuxer::list_only`].
    pub fn list_only(&mut self, on: bool) {
        self.lists_only = on;
        if let Some(demuxer) = &mut self.demuxer {
            demuxer.list_only(on);
        }
    }

    /// The next packet, for a scan from the start.
    pub fn read(&mut self) -> Result<Option<Demuxed>> {
        self.next = None;
        let Some(Demuxed { packet, after_loss }) = self.demuxer()?.read()? else { return Ok(None) };
        self.compare_with_storage(&packet)?;
        let is_passed_over = self.losses.loses_video_before(&*self.storage, packet.position())?;
        Ok(Some(Demuxed { packet, after_loss: after_loss || is_passed_over }))
    }

    pub fn place_of(&self, packet: &Packet) -> Place {
        let time = match self.container() {
            // FFmpeg numbers these itself, and starts again after a seek.
            Container::Raw => None,
            Container::Avi => packet.dts(),
            _ => packet.pts().or(packet.dts()),
        };
        Place { position: packet.position(), time: time.unwrap_or(i64::MIN), size: packet.size() }
    }

    /// Whether a truncated MP4 lacks this packet.
    pub fn lacks(&self, place: &Place) -> bool {
        self.container() == Container::Mp4 && place.position.max(0) as u64 + u64::from(place.size) > self.storage.len()
    }

    pub fn rewind(&mut self) -> Result<()> {
        if self.next != Some(0) {
            *self = Self::reopen(&self.storage, self.description.clone(), self.limits);
        }
        Ok(())
    }

    /// The packet that `places[number]` describes. Where it can be, it is read straight from the storage,
    /// and then has no flags or side data.
    pub fn packet(&mut self, places: &Column<Place>, number: usize) -> Result<Packet> {
        let place = places.at(number);
        if self.description.is_stored_plainly.get() == Some(&true)
            && let Some(data) = self.stored_data(place.position, place.size as usize)?
        {
            crate::base::interrupt::check()?;
            return Packet::from_data(data, place.time);
        }
        let packet = self.demuxed_packet(places, number)?;
        self.compare_with_storage(&packet)?;
        Ok(packet)
    }

    /// The first `len` bytes of the packet at this offset, in containers that keep a packet in one piece.
    fn stored_data(&mut self, position: i64, len: usize) -> Result<Option<&[u8]>> {
        const LACING: u8 = 0x06;
        let Ok(position) = u64::try_from(position) else { return Ok(None) };
        let header_len = if self.container() == Container::Matroska { 4 } else { 0 };
        let bytes = self.window.get(&*self.storage, position, header_len + len)?;
        Ok(match bytes.split_at_checked(header_len) {
            // A block of several frames, or one whose track number is longer than a byte.
            Some((&[track, _, _, flags], _)) if flags & LACING != 0 || track < 0x80 => None,
            Some((_, data)) if data.len() == len => Some(data),
            _ => None,
        })
    }

    /// Some demuxers decompress a track's packets, restore a shared header to them, or extract them from
    /// something larger. That shows in any one of them.
    fn compare_with_storage(&mut self, packet: &Packet) -> Result<()> {
        if self.description.is_stored_plainly.get().is_some() || packet.data().is_empty() {
            return Ok(());
        }
        // Outside a plain MP4, FFmpeg's parsers may divide other kinds of audio anew.
        let is_whole = |name: &str| ["aac", "opus", "vorbis", "flac"].contains(&name);
        let keeps_packets_whole = match (self.container(), self.description.media) {
            (Container::Mp4, _) => true,
            (container, Media::Video) => container.describes_itself(),
            (Container::FragmentedMp4 | Container::Matroska, Media::Audio) => is_whole(&self.stream.codec_name()),
            _ => false,
        };
        let start = &packet.data()[..packet.data().len().min(256)];
        let is_plain = keeps_packets_whole && self.stored_data(packet.position(), start.len())? == Some(start);
        self.description.is_stored_plainly.get_or_init(|| is_plain);
        Ok(())
    }

    /// The packet that `places[number]` describes, with its flags and side data.
    pub fn demuxed_packet(&mut self, places: &Column<Place>, number: usize) -> Result<Packet> {
        const CHEAPER_THAN_A_SEEK: usize = 16;
        if self.next.is_some_and(|next| next <= number && number - next <= CHEAPER_THAN_A_SEEK)
            && let Some(packet) = self.read_on(places, number)?
        {
            return Ok(packet);
        }
        // A seek can land late, so each attempt aims earlier.
        for lead in [0, 4, 32, 512] {
            if let Some(packet) = self.seek(places, number, lead)? {
                return Ok(packet);
            }
            if lead >= number {
                break;
            }
        }
        self.rewind()?;
        let packet = self.read_on(places, number)?;
        self.storage.check_unchanged()?;
        packet
            .ok_or_else(|| Error::new(ErrorKind::Changed, "the file no longer holds what it held when it was indexed"))
    }

    /// `None` if the packets on the way are not the expected ones.
    fn read_on(&mut self, places: &Column<Place>, number: usize) -> Result<Option<Packet>> {
        let Some(next) = self.next.take() else { return Ok(None) };
        for (at, place) in (next..).zip(places.rows(next..number + 1)) {
            let Some(Demuxed { packet, .. }) = self.demuxer()?.read()? else { break };
            let is_elsewhere = place.position >= 0 && packet.position() >= 0 && place.position != packet.position();
            if packet.size() != place.size || is_elsewhere {
                break;
            }
            if at == number {
                self.next = Some(number + 1);
                return Ok(Some(packet));
            }
        }
        Ok(None)
    }

    fn seek(&mut self, places: &Column<Place>, number: usize, lead: usize) -> Result<Option<Packet>> {
        const MOST_UNRECOGNISED: usize = 300;
        // Only a packet with an offset of its own can be recognised beyond doubt.
        let position = |at: usize| places.at(at).position;
        let is_landmark = |at: usize| position(at) >= 0 && (at == 0 || position(at - 1) != position(at));
        self.next = None;
        let Some(aim) = (0..=number.saturating_sub(lead)).rev().find(|&at| is_landmark(at)) else { return Ok(None) };
        let target = places.at(aim);
        let has_target = self.container().seeks_by_offset() || target.time != i64::MIN;
        if !has_target || !self.demuxer()?.seek(target.position, target.time)? {
            return Ok(None);
        }
        let furthest = (aim..=number).map(position).max().unwrap_or(0);
        for _ in 0..MOST_UNRECOGNISED {
            let Some(Demuxed { packet, .. }) = self.demuxer()?.read()? else { break };
            let landed = self.place_of(&packet);
            // Only an MP4 can list packets against the order of the file. Elsewhere the search need not go far back.
            let may_be_earlier =
                |&at: &usize| self.container() == Container::Mp4 || !(0..landed.position).contains(&position(at));
            let mut candidates = (0..=number).rev().take_while(|at| landed.position >= 0 && may_be_earlier(at));
            match candidates.find(|&at| places.at(at) == landed).filter(|&at| is_landmark(at)) {
                Some(at) => {
                    self.next = Some(at + 1);
                    return if at == number { Ok(Some(packet)) } else { self.read_on(places, number) };
                }
                None if landed.position > furthest => break,
                None => {}
            }
        }
        Ok(None)
    }
}

/// The default stream, and of several the largest, as FFmpeg chooses. But audio that cannot be decoded
/// comes last, as do the stills that a motion photo has beside its video.
fn main_stream(streams: Vec<Stream>, media: Media) -> Option<Stream> {
    let most_frames = streams.iter().filter_map(|stream| stream.stated_frames).max().unwrap_or(0);
    let is_usable = |stream: &Stream| match media {
        Media::Audio => stream.has_decoder(),
        Media::Video => !stream.stated_frames.is_some_and(|frames| are_stills(frames, most_frames)),
    };
    let area = |(width, height)| width * height;
    streams.into_iter().rev().max_by_key(|it| (is_usable(it), it.is_default, area(it.size())))
}

/// Whether a stream of this many frames holds stills, beside one of `other_frames`.
pub(crate) fn are_stills(frames: u64, other_frames: u64) -> bool {
    const MOST_STILLS: u64 = 4;
    frames <= MOST_STILLS && 2 * frames <= other_frames
}
