//! The supplemental messages (SEI) of H.264 and HEVC.

use super::bits::Bits;
use super::units::{unescaped, without_padding};

/// What the messages of one unit say.
#[derive(Default)]
pub(super) struct Messages {
    /// A recovery point says that output is right from this picture on.
    pub recovers_at_once: bool,
    pub states_orientation: bool,
    /// Some message adds film grain, or changes how the picture is to be shown.
    alters_picture: bool,
    is_malformed: bool,
}

impl Messages {
    pub fn read(payload: &[u8]) -> Self {
        const REGISTERED_DATA: usize = 4;
        const RECOVERY_POINT: usize = 6;
        const FILM_GRAIN: usize = 19;
        const ORIENTATION: usize = 47;
        const ALTERNATIVE_TRANSFER: usize = 147;
        /// The country and the provider code of the Alliance for Open Media, which has its own film grain.
        const ALLIANCE: &[u8] = &[0xb5, 0x58, 0x90];
        const STOP_BIT: &[u8] = &[0x80];

        let bytes = unescaped(without_padding(payload));
        let mut rest = bytes.as_slice();
        let mut messages = Self::default();
        while !rest.is_empty() && rest != STOP_BIT {
            let Some((kind, body)) = take_message(&mut rest) else {
                return Self { is_malformed: true, ..messages };
            };
            messages.recovers_at_once |= kind == RECOVERY_POINT && Bits::new(body).exp_golomb() == Some(0);
            messages.states_orientation |= kind == ORIENTATION;
            messages.alters_picture |= matches!(kind, FILM_GRAIN | ORIENTATION | ALTERNATIVE_TRANSFER)
                || kind == REGISTERED_DATA && body.starts_with(ALLIANCE);
        }
        messages
    }

    /// FFmpeg's HEVC decoder reports damage only in its strict mode, where it also gives up a whole
    /// picture for one message that it cannot parse. So it is shown only those that it needs.
    pub fn are_for_the_decoder(&self) -> bool {
        self.alters_picture && !self.is_malformed
    }
}

fn take_message<'a>(rest: &mut &'a [u8]) -> Option<(usize, &'a [u8])> {
    let kind = take_number(rest)?;
    let size = take_number(rest)?;
    Some((kind, rest.split_off(..size)?))
}

fn take_number(rest: &mut &[u8]) -> Option<usize> {
    let run = rest.iter().take_while(|&&byte| byte == 0xff).count();
    let value = 255 * run + usize::from(*rest.get(run)?);
    *rest = &rest[run + 1..];
    Some(value)
}
