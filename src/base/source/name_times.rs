//! The ways in which images' names spell a time, which must not be taken for a count of frames.

use std::ops::Range;

use super::image_name::{ImageName, Number};

/// Makes `.9` follow `.25`, where decimals are written without their trailing zeros. A count such as `1.9`, `1.10`
/// keeps those zeros, and decimals of one length are in order as they are.
pub(super) fn read_fractions(images: &mut [ImageName]) {
    const DECIMALS: usize = 19;
    for at in 1..images.iter().map(|image| image.numbers.len()).max().unwrap_or(0) {
        let mut decimals: Vec<&mut Number> =
            images.iter_mut().filter_map(|image| image.numbers.get_mut(at)).filter(|it| it.before == b".").collect();
        let is_trimmed = |number: &&mut Number| number.digits.len() == 1 || !number.digits.ends_with(b"0");
        let differs = |number: &&mut Number| number.digits.len() != decimals[0].digits.len();
        if decimals.iter().all(is_trimmed) && decimals.iter().any(differs) {
            for number in &mut decimals {
                let padded = number.digits.iter().chain(&[b'0'; DECIMALS]).take(DECIMALS);
                number.value = padded.fold(0, |value, digit| value * 10 + u64::from(digit - b'0'));
                number.is_fraction = true;
            }
        }
    }
}

/// The time since midnight, in the unit of the last digit, if the number is `HHMMSS` or `HHMMSSmmm`.
pub(super) fn time_of_day(number: &Number) -> Option<u64> {
    let (clock, milliseconds) = number.digits.split_at_checked(6)?;
    let [hours, minutes, seconds] = [0, 2, 4].map(|at| pair_at(clock, at));
    let unit = match milliseconds.len() {
        0 => 1,
        3 => 1000,
        _ => return None,
    };
    is_clock(hours, minutes, seconds).then_some(((hours * 60 + minutes) * 60 + seconds) * unit + number.value % unit)
}

/// Whether the digits are `YYYYMMDD`, which the hour, the minute, the second and the millisecond may follow.
pub(super) fn is_date(digits: &[u8]) -> bool {
    const FIELDS: [Range<u64>; 7] = [19..22, 0..100, 1..13, 1..32, 0..24, 0..60, 0..61];
    matches!(digits.len(), 8 | 10 | 12 | 14 | 17)
        && FIELDS.iter().zip((0..digits.len() - 1).step_by(2)).all(|(field, at)| field.contains(&pair_at(digits, at)))
}

/// The numbers of a name that spell a date or a time of day together, as in `2024-01-31_23.59` or `9-59-58`.
pub(super) fn time_fields(image: &ImageName) -> Range<usize> {
    const TO_THE_SECOND: usize = 14;
    for first in 0..image.numbers.len() {
        let separated = image.numbers[first + 1..].iter().take_while(|number| number.before.len() == 1).count();
        let fields = &image.numbers[first..=first + separated];
        let spell_date = |count: &usize| {
            let digits: Vec<u8> = fields[..*count].iter().flat_map(|field| field.digits).copied().collect();
            digits.len() <= TO_THE_SECOND && is_date(&digits)
        };
        if let Some(count) = (1..=fields.len()).rfind(spell_date) {
            return first..first + count;
        }
        if let [hours, minutes, seconds, ..] = fields
            && matches!([hours, minutes, seconds].map(|field| field.digits.len()), [1 | 2, 2, 2])
            && !hours.before.last().is_some_and(u8::is_ascii_alphabetic)
            && is_clock(hours.value, minutes.value, seconds.value)
        {
            return first..first + 3;
        }
    }
    0..0
}

/// The step from one number to the next, if the number before it went up meanwhile, and took a carry as seconds do
/// from milliseconds, or minutes from seconds.
pub(super) fn step_with_carry(from: &Number, to: &Number) -> Option<u64> {
    let is_sexagesimal = from.digits.len() == 2 && from.value < 60 && from.before != b".";
    let base = if is_sexagesimal { 60 } else { 10u64.checked_pow(from.digits.len() as u32)? };
    (base - from.value).checked_add(to.value)
}

fn is_clock(hours: u64, minutes: u64, seconds: u64) -> bool {
    hours < 24 && minutes < 60 && seconds < 60
}

fn pair_at(digits: &[u8], at: usize) -> u64 {
    u64::from(digits[at] - b'0') * 10 + u64::from(digits[at + 1] - b'0')
}
