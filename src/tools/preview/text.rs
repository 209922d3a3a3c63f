//! Users' text in a bitmap font. What the font lacks is spelt as an escape, so that no character is lost or obeyed.

use std::convert::Infallible;

use embedded_graphics::mono_font::mapping::{self, StrGlyphMapping};
use embedded_graphics::mono_font::{self, MonoFont, MonoTextStyle};
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::text::{Baseline, Text};
use unicode_normalization::UnicodeNormalization;

pub(super) const GLYPH: Size = Size::new(7, 13);
const ELLIPSIS: &str = "...";

/// Western, Central European, Cyrillic, Greek, Turkish, Baltic and Romanian letters.
static FONTS: [(StrGlyphMapping, MonoFont); 7] = [
    (mapping::ISO_8859_1, mono_font::iso_8859_1::FONT_7X13),
    (mapping::ISO_8859_2, mono_font::iso_8859_2::FONT_7X13),
    (mapping::ISO_8859_5, mono_font::iso_8859_5::FONT_7X13),
    (mapping::ISO_8859_7, mono_font::iso_8859_7::FONT_7X13),
    (mapping::ISO_8859_9, mono_font::iso_8859_9::FONT_7X13),
    (mapping::ISO_8859_13, mono_font::iso_8859_13::FONT_7X13),
    (mapping::ISO_8859_16, mono_font::iso_8859_16::FONT_7X13),
];

fn font_for(character: char) -> Option<&'static MonoFont<'static>> {
    if character.is_control() {
        return None;
    }
    let (_, font) = FONTS.iter().find(|(mapping, _)| mapping.contains(character))?;
    Some(font)
}

/// Characters that all have a glyph. Accents that are stored apart from their letters join them.
fn drawable(text: &str) -> impl Iterator<Item = char> {
    text.nfc().flat_map(|character| match font_for(character) {
        Some(_) => vec![character],
        None => character.escape_default().collect(),
    })
}

/// Breaks text at spaces into lines of at most `width` pixels. What is left after `most_lines` becomes an ellipsis.
pub(super) fn wrap(text: &str, width: u32, most_lines: usize) -> Vec<String> {
    let columns = ((width / GLYPH.width) as usize).max(ELLIPSIS.len() + 1);
    let characters: Vec<char> = drawable(text).take((columns + 1) * most_lines).collect();
    let mut rest = &characters[..];
    let mut lines = Vec::new();
    while rest.len() > columns {
        if lines.len() + 1 == most_lines {
            lines.push(String::from_iter(&rest[..columns - ELLIPSIS.len()]) + ELLIPSIS);
            return lines;
        }
        let space = rest[..=columns].iter().rposition(|&character| character == ' ').filter(|&at| at > columns / 2);
        lines.push(String::from_iter(&rest[..space.unwrap_or(columns)]));
        rest = &rest[space.map_or(columns, |at| at + 1)..];
    }
    lines.push(String::from_iter(rest));
    lines
}

/// Draws a line from [`wrap`].
pub(super) fn draw(
    target: &mut impl DrawTarget<Color = Rgb888, Error = Infallible>,
    line: &str,
    top_left: Point,
    color: Rgb888,
) {
    for (column, character) in (0..).zip(line.chars()) {
        let Some(font) = font_for(character) else { continue };
        let corner = top_left + Point::new(column * GLYPH.width as i32, 0);
        let style = MonoTextStyle::new(font, color);
        let Ok(_) = Text::with_baseline(character.encode_utf8(&mut [0; 4]), corner, style, Baseline::Top).draw(target);
    }
}
