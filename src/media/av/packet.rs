//! One unit of compressed data.

use std::ffi::c_int;

use ffmpeg_next::ffi;

use super::{allocated, check, slice};
use crate::base::error::Result;

pub(crate) struct Packet(pub(super) *mut ffi::AVPacket);

// SAFETY: a packet has one owner, and FFmpeg counts references to its data atomically.
unsafe impl Send for Packet {}

impl Packet {
    pub fn empty() -> Result<Self> {
        // SAFETY: no preconditions.
        allocated(unsafe { ffi::av_packet_alloc() }).map(Self)
    }

    fn joined(parts: &[&[u8]]) -> Result<Self> {
        let packet = Self::empty()?;
        let size = c_int::try_from(parts.iter().map(|part| part.len()).sum::<usize>()).unwrap_or(-1);
        // SAFETY: the packet is live, and has room for all the parts.
        unsafe {
            check(ffi::av_new_packet(packet.0, size), "allocate a packet")?;
            let mut end = (*packet.0).data;
            for part in parts {
                end.copy_from_nonoverlapping(part.as_ptr(), part.len());
                end = end.add(part.len());
            }
        }
        Ok(packet)
    }

    pub(super) fn from_data(data: &[u8], pts: i64) -> Result<Self> {
        let packet = Self::joined(&[data])?;
        // SAFETY: the packet is live.
        unsafe { (*packet.0).pts = pts };
        Ok(packet)
    }

    /// A packet with this one's flags and side data, and the given parts as its data.
    pub fn with_data(&self, parts: &[&[u8]]) -> Result<Self> {
        let packet = Self::joined(parts)?;
        // SAFETY: both packets are live.
        check(unsafe { ffi::av_packet_copy_props(packet.0, self.0) }, "copy a packet")?;
        Ok(packet)
    }

    /// For a packet whose bytes were never written. It keeps its size, but has no data to read or decode.
    pub(super) fn hide_data(&mut self) {
        // SAFETY: the packet is live. Its memory is freed through `buf`, which stays.
        unsafe { (*self.0).data = std::ptr::null_mut() };
    }

    pub(super) fn raw(&self) -> &ffi::AVPacket {
        // SAFETY: the packet is live for as long as `self`.
        unsafe { &*self.0 }
    }

    pub fn data(&self) -> &[u8] {
        // SAFETY: the packet owns `size` bytes, which are initialised unless the pointer is null.
        unsafe { slice(self.raw().data, self.size() as usize) }
    }

    pub fn size(&self) -> u32 {
        self.raw().size.max(0) as u32
    }

    /// The offset in the file, or -1.
    pub fn position(&self) -> i64 {
        self.raw().pos
    }

    pub fn pts(&self) -> Option<i64> {
        timestamp(self.raw().pts)
    }

    pub fn dts(&self) -> Option<i64> {
        timestamp(self.raw().dts)
    }

    /// Zero if unknown.
    pub fn duration(&self) -> i64 {
        timestamp(self.raw().duration).unwrap_or(0).max(0)
    }

    pub fn is_key(&self) -> bool {
        self.raw().flags & ffi::AV_PKT_FLAG_KEY != 0
    }

    pub(super) fn mark_as_key(&mut self) {
        // SAFETY: the packet is live and borrowed mutably.
        unsafe { (*self.0).flags |= ffi::AV_PKT_FLAG_KEY };
    }

    pub fn is_corrupt(&self) -> bool {
        self.raw().flags & ffi::AV_PKT_FLAG_CORRUPT != 0
    }

    /// Hidden by an edit list, but needed to decode other frames.
    pub fn is_discarded(&self) -> bool {
        self.raw().flags & ffi::AV_PKT_FLAG_DISCARD != 0
    }

    pub fn has_palette(&self) -> bool {
        !self.side_data(ffi::AVPacketSideDataType::AV_PKT_DATA_PALETTE).is_empty()
    }

    /// Codec settings that apply from this packet on; mostly empty.
    pub fn new_extradata(&self) -> &[u8] {
        self.side_data(ffi::AVPacketSideDataType::AV_PKT_DATA_NEW_EXTRADATA)
    }

    /// How many samples an encoder added to the audio: before it, from this packet on, and at this packet's end.
    pub fn added_samples(&self) -> [u32; 2] {
        let bytes = self.side_data(ffi::AVPacketSideDataType::AV_PKT_DATA_SKIP_SAMPLES);
        let &[before, after, ..] = bytes.as_chunks().0 else { return [0, 0] };
        [before, after].map(u32::from_le_bytes)
    }

    /// Replaces what the packet has.
    pub fn set_new_extradata(&mut self, bytes: &[u8]) -> Result<()> {
        let kind = ffi::AVPacketSideDataType::AV_PKT_DATA_NEW_EXTRADATA;
        // SAFETY: the packet is live, and the new side data has room for the bytes.
        unsafe {
            let copy = allocated(ffi::av_packet_new_side_data(self.0, kind, bytes.len()))?;
            copy.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        }
        Ok(())
    }

    fn side_data(&self, kind: ffi::AVPacketSideDataType) -> &[u8] {
        let mut size = 0;
        // SAFETY: the data belongs to the live packet, and FFmpeg reports its size.
        unsafe {
            let data = ffi::av_packet_get_side_data(self.0, kind, &mut size);
            slice(data, size)
        }
    }

    /// Replaces the timestamps by a number, which the decoder passes on to this packet's frame.
    /// Unlike timestamps it is never missing or repeated.
    pub fn tag(&mut self, number: usize) {
        // SAFETY: the packet is live and borrowed mutably.
        let raw = unsafe { &mut *self.0 };
        raw.pts = number as i64;
        raw.dts = ffi::AV_NOPTS_VALUE;
        // A hidden frame must come out too, or damage to it would go unseen.
        raw.flags &= !ffi::AV_PKT_FLAG_DISCARD;
    }
}

/// Absurd values count as missing, so that sums of timestamps cannot overflow.
fn timestamp(value: i64) -> Option<i64> {
    (value.unsigned_abs() < 1 << 58).then_some(value)
}

impl Drop for Packet {
    fn drop(&mut self) {
        // SAFETY: allocated in `empty` and not freed before.
        unsafe { ffi::av_packet_free(&mut self.0) };
    }
}
