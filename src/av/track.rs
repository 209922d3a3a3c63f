//! Fetches one stream's packets by number, whatever the container's seeking does.

use std::sync::Arc;

use super::{Container, Demuxer, Media, Packet, Read, Stream};
use crate::error::{Error, ErrorKind, Result};
use crate::index::Place;
use crate::limits::Limits;
use crate::source::Storage;

pub(crate) struct Track {
    storage: Arc<dyn Storage>,
    media: Media,
    limits: Limits,
    demuxer: Demuxer,
    pub stream: Stream,
    /// The number of the packet that the demuxer gives next, if known.
    next: Option<usize>,
}

impl Track {
    /// `choice` counts streams of this kind. Without it the default stream is taken, and of several
    /// the largest, as FFmpeg does. `None` if the file has no such stream.
    pub fn open(
        storage: &Arc<dyn Storage>,
        media: Media,
        choice: Option<usize>,
        limits: Limits,
    ) -> Result<Option<Self>> {
        let mut demuxer = Demuxer::open(storage, media, &limits)?;
        let streams = demuxer.streams(media)?;
        let count = streams.len();
        let stream = match choice {
            Some(choice) if choice >= count && count > 0 => {
                let kind = if media == Media::Video { "video" } else { "audio" };
                return Err(Error::argument(format!("there is no {kind} stream {choice}: the file has {count}")));
            }
            Some(choice) => streams.into_iter().nth(choice),
            None => streams.into_iter().rev().max_by_key(|it| (it.is_default, it.size().0 * it.size().1)),
        };
        Ok(stream.map(|stream| {
            demuxer.select(stream.number);
            Self { storage: storage.clone(), media, limits, demuxer, stream, next: Some(0) }
        }))
    }

    pub fn container(&self) -> Container {
        self.demuxer.container()
    }

    pub fn file_has_audio(&self) -> Result<bool> {
        Ok(!self.demuxer.streams(Media::Audio)?.is_empty())
    }

    /// See [`Demuxer::list_only`].
    pub fn list_only(&mut self, on: bool) {
        self.demuxer.list_only(on, self.storage.len());
    }

    /// The next packet, for a scan from the start.
    pub fn read(&mut self) -> Result<Read> {
        self.next = None;
        self.demuxer.read()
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
            self.demuxer = Demuxer::open(&self.storage, self.media, &self.limits)?;
            self.demuxer.select(self.stream.number);
            self.next = Some(0);
        }
        Ok(())
    }

    /// The packet that `places[number]` describes.
    pub fn packet(&mut self, places: &[Place], number: usize) -> Result<Packet> {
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
    fn read_on(&mut self, places: &[Place], number: usize) -> Result<Option<Packet>> {
        let Some(next) = self.next.take() else { return Ok(None) };
        for (at, place) in places.iter().enumerate().take(number + 1).skip(next) {
            let Read::Packet { packet, .. } = self.demuxer.read()? else { break };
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

    fn seek(&mut self, places: &[Place], number: usize, lead: usize) -> Result<Option<Packet>> {
        const MOST_UNRECOGNISED: usize = 300;
        // Only a packet with an offset of its own can be recognised beyond doubt.
        let is_landmark =
            |at: usize| places[at].position >= 0 && (at == 0 || places[at - 1].position != places[at].position);
        self.next = None;
        let Some(aim) = (0..=number.saturating_sub(lead)).rev().find(|&at| is_landmark(at)) else { return Ok(None) };
        let has_target = self.container().seeks_by_offset() || places[aim].time != i64::MIN;
        if !has_target || !self.demuxer.seek(places[aim].position, places[aim].time)? {
            return Ok(None);
        }
        let furthest = places[aim..=number].iter().map(|place| place.position).max().unwrap_or(0);
        for _ in 0..MOST_UNRECOGNISED {
            let Read::Packet { packet, .. } = self.demuxer.read()? else { break };
            let landed = self.place_of(&packet);
            match places[..=number].iter().rposition(|place| *place == landed).filter(|&at| is_landmark(at)) {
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
