//! Finds the audio packets at which a fresh decoder can begin. For most codecs that is any packet.

use crate::media::av::Packet;

pub(super) enum EntryPoints {
    Everywhere,
    /// The decoder carries state that never fades and is never sent again.
    OnlyAtStart,
    /// AAC in LATM states its settings every few packets.
    LatmSettings,
    /// So do TrueHD and MLP, in a "major sync".
    MajorSync,
    /// A DVD's packets can end within a block of samples. The decoder holds those bytes for the next packet.
    DvdBlocks {
        held_bytes: usize,
    },
}

impl EntryPoints {
    /// `has_data` is false where only an MP4's tables are read.
    pub fn of_codec(name: &str, has_data: bool) -> Self {
        match name {
            "adpcm_yamaha" | "adpcm_ct" | "adpcm_ima_ws" | "adpcm_ima_oki" | "adpcm_zork" | "g723_1" => {
                Self::OnlyAtStart
            }
            "aac_latm" if has_data => Self::LatmSettings,
            "truehd" | "mlp" if has_data => Self::MajorSync,
            "pcm_dvd" if has_data => Self::DvdBlocks { held_bytes: 0 },
            _ => Self::Everywhere,
        }
    }

    /// Takes every packet, in order.
    pub fn is_next_an_entry(&mut self, packet: &Packet) -> bool {
        match self {
            Self::Everywhere => true,
            Self::OnlyAtStart => false,
            Self::LatmSettings => packet.data().get(3).is_some_and(|byte| byte & 0x80 == 0),
            Self::MajorSync => packet.data().get(4..7) == Some(&[0xf8, 0x72, 0x6f]),
            Self::DvdBlocks { held_bytes } => {
                let is_entry = *held_bytes == 0;
                if let [_, format, _, samples @ ..] = packet.data() {
                    *held_bytes = (*held_bytes + samples.len()) % dvd_block_bytes(*format);
                }
                is_entry
            }
        }
    }
}

/// Beyond 16 bits, samples come in groups of four, and a block is the fewest groups that serve all channels alike.
fn dvd_block_bytes(format: u8) -> usize {
    let bits = 16 + 4 * usize::from(format >> 6);
    let channels = 1 + usize::from(format & 7);
    let samples = match channels {
        _ if bits == 16 => channels,
        1 | 2 | 4 => 4,
        8 => 8,
        _ => 4 * channels,
    };
    samples * bits / 8
}
