//! The codecs, and what can be said about one packet.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    H264,
    Hevc,
    /// MPEG-1 too.
    Mpeg2,
    Mpeg4,
    Vp8,
    Vp9,
    Av1,
    /// Every packet is a picture that stands alone.
    IntraOnly,
    /// Only decoding tells what a packet holds.
    Other,
}

impl Codec {
    /// Whether a packet can hold settings that the keyframes after it rely on.
    pub fn has_parameter_sets(self) -> bool {
        matches!(self, Self::H264 | Self::Hevc | Self::Mpeg2 | Self::Mpeg4)
    }
}

/// Whether decoding a packet gives a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Shows {
    Frame,
    Nothing,
    /// Only decoding tells.
    Unsure,
    /// The packet is malformed: presumably a damaged frame.
    #[default]
    Garbage,
}

/// Settings inside a packet. They hold until a set of the same kind and number replaces them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ParameterSet {
    /// A set may refer to those of lower kinds.
    pub kind: u8,
    pub id: u32,
    /// Framed so that they can be put before a packet.
    pub bytes: Vec<u8>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Traits {
    pub shows: Shows,
    /// Decoding can start here, and frames shown from here on come out exact.
    pub is_entry: bool,
    /// No other frame is predicted from this one.
    pub is_disposable: bool,
    /// Some of the picture was overwritten with zeros.
    pub has_hole: bool,
    /// Parameter sets that later packets may rely on.
    pub headers: Vec<ParameterSet>,
    /// There is a set of every kind that the codec has.
    pub has_all_headers: bool,
    /// A message says how to turn the picture.
    pub states_orientation: bool,
    /// The decoder must be given the packet's repaired form.
    pub needs_repair: bool,
}

impl Traits {
    pub(super) fn frame(is_entry: bool) -> Self {
        Self { shows: Shows::Frame, is_entry, ..Self::default() }
    }
}
