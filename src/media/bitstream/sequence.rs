//! The few fields of H.264's and HEVC's parameter sets that are needed without a decoder.

use super::bits::Bits;
use super::traits::Codec;
use super::units::{Content, payload, unescaped};

/// The number under which a decoder files a parameter set. `None` if it is malformed.
pub(super) fn id_of(codec: Codec, content: Content, unit: &[u8]) -> Option<u32> {
    let bytes = unescaped(payload(codec, unit));
    let mut bits = Bits::new(&bytes);
    match content {
        Content::VideoParameters => return bits.number(4),
        Content::SequenceParameters if codec == Codec::Hevc => skip_hevc_profile(&mut bits).map(drop)?,
        Content::SequenceParameters => bits.skip(24)?,
        _ => {}
    }
    bits.exp_golomb().filter(|&id| id < 256)
}

/// Whether a sequence parameter set gives square pixels, or no shape. `None` if that is hard to tell.
pub(super) fn has_square_pixels(codec: Codec, unit: &[u8]) -> Option<bool> {
    const STATED_RATIO: u32 = 255;
    let bytes = unescaped(payload(codec, unit));
    let mut bits = Bits::new(&bytes);
    if codec == Codec::Hevc {
        skip_hevc_sequence(&mut bits)?;
    } else {
        skip_h264_sequence(&mut bits)?;
    }
    let has_usability_information = bits.flag()?;
    if !has_usability_information || !bits.flag()? {
        return Some(true);
    }
    Some(match bits.number(8)? {
        STATED_RATIO => bits.number(16)? == bits.number(16)?,
        code => code <= 1,
    })
}

/// By section 7.3.2.1.1 of H.264. It gives up at scaling lists.
fn skip_h264_sequence(bits: &mut Bits) -> Option<()> {
    let profile = bits.number(8)?;
    bits.skip(16)?;
    bits.skip_exp_golombs(1)?;
    if !matches!(profile, 66 | 77 | 88) {
        skip_chroma_format(bits)?;
        bits.skip_exp_golombs(2)?; // bit depths
        bits.skip(1)?;
        let has_scaling_lists = bits.flag()?;
        (!has_scaling_lists).then_some(())?;
    }
    bits.skip_exp_golombs(1)?;
    let picture_order_type = bits.exp_golomb()?;
    if picture_order_type == 0 {
        bits.skip_exp_golombs(1)?;
    } else if picture_order_type == 1 {
        bits.skip(1)?;
        bits.skip_exp_golombs(2)?;
        let cycle = bits.exp_golomb()?;
        bits.skip_exp_golombs(cycle)?;
    }
    bits.skip_exp_golombs(1)?; // references
    bits.skip(1)?;
    bits.skip_exp_golombs(2)?; // size
    let has_only_frames = bits.flag()?;
    bits.skip(if has_only_frames { 1 } else { 2 })?;
    skip_crop(bits)
}

/// By section 7.3.2.2 of H.265. It gives up at scaling lists.
fn skip_hevc_sequence(bits: &mut Bits) -> Option<()> {
    let upper_layers = skip_hevc_profile(bits)?;
    bits.skip_exp_golombs(1)?;
    skip_chroma_format(bits)?;
    bits.skip_exp_golombs(2)?; // size
    skip_crop(bits)?;
    bits.skip_exp_golombs(2)?; // bit depths
    let picture_order_bits = bits.exp_golomb()? as usize + 4;
    let described_layers = if bits.flag()? { upper_layers + 1 } else { 1 };
    bits.skip_exp_golombs(3 * described_layers + 6)?; // buffers and block sizes
    let has_scaling_lists = bits.flag()? && bits.flag()?;
    (!has_scaling_lists).then_some(())?;
    bits.skip(2)?;
    let has_raw_blocks = bits.flag()?;
    if has_raw_blocks {
        bits.skip(8)?;
        bits.skip_exp_golombs(2)?;
        bits.skip(1)?;
    }
    skip_hevc_reference_sets(bits)?;
    let long_term_references = if bits.flag()? { bits.exp_golomb()? as usize } else { 0 };
    bits.skip(long_term_references.checked_mul(picture_order_bits + 1)?)?;
    bits.skip(2)
}

/// Passes over all that precedes the set's number, and gives the number of temporal layers above the first.
fn skip_hevc_profile(bits: &mut Bits) -> Option<u32> {
    const PROFILE_BITS: usize = 88;
    const LEVEL_BITS: usize = 8;
    bits.skip(4)?;
    let upper_layers = bits.number(3)?;
    bits.skip(1 + PROFILE_BITS + LEVEL_BITS)?;
    let mut rest = if upper_layers > 0 { 2 * (8 - upper_layers as usize) } else { 0 };
    for _ in 0..upper_layers {
        rest += PROFILE_BITS * usize::from(bits.flag()?);
        rest += LEVEL_BITS * usize::from(bits.flag()?);
    }
    bits.skip(rest)?;
    Some(upper_layers)
}

fn skip_hevc_reference_sets(bits: &mut Bits) -> Option<()> {
    let mut pictures = 0;
    for set in 0..bits.exp_golomb()? {
        let is_predicted = set > 0 && bits.flag()?;
        if is_predicted {
            bits.skip(1)?;
            bits.skip_exp_golombs(1)?;
            pictures = (0..=pictures).try_fold(0, |kept, _| Some(kept + u32::from(bits.flag()? || bits.flag()?)))?;
        } else {
            pictures = bits.exp_golomb()? + bits.exp_golomb()?;
            for _ in 0..pictures {
                bits.skip_exp_golombs(1)?;
                bits.skip(1)?;
            }
        }
    }
    Some(())
}

fn skip_chroma_format(bits: &mut Bits) -> Option<()> {
    let is_full_chroma = bits.exp_golomb()? == 3;
    bits.skip(is_full_chroma.into())
}

fn skip_crop(bits: &mut Bits) -> Option<()> {
    let edges = if bits.flag()? { 4 } else { 0 };
    bits.skip_exp_golombs(edges)
}
