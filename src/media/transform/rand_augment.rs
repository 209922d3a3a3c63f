//! RandAugment as timm defines it: its configuration string, and what a level means for each operation.

use std::f64::consts::TAU;
use std::ops::RangeInclusive;

use super::operation::Operation;
use crate::base::draws::Draws;
use crate::base::error::{Error, Result};

/// The level at which an operation has its full strength.
const FULL_LEVEL: f64 = 10.0;
/// Above this deviation, timm draws levels uniformly up to the magnitude.
const MOST_DEVIATION: f64 = 100.0;
const KINDS: usize = 15;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct RandAugment {
    count: usize,
    probability: f64,
    magnitude: f64,
    deviation: f64,
    highest_level: f64,
    /// Whether a higher level is a stronger change for every operation.
    is_increasing: bool,
}

impl RandAugment {
    pub fn parse(configuration: &str) -> Result<Self> {
        let refusal = |cause: String| Error::argument(format!("rand_augment({configuration:?}): {cause}"));
        let mut sections = configuration.split('-');
        if sections.next() != Some("rand") {
            return Err(refusal("expected a configuration such as \"rand-m7-n4-mstd0.5-inc1\"".to_owned()));
        }
        let mut settings = Self {
            count: 2,
            probability: 0.5,
            magnitude: FULL_LEVEL,
            deviation: 0.0,
            highest_level: FULL_LEVEL,
            is_increasing: false,
        };
        for section in sections {
            settings.read(section).map_err(refusal)?;
        }
        Ok(settings)
    }

    fn read(&mut self, section: &str) -> std::result::Result<(), String> {
        let (key, value) = section.split_at(section.find(|it: char| it.is_ascii_digit()).unwrap_or(section.len()));
        let number = |range: RangeInclusive<f64>| {
            let number = value.parse().ok().filter(|number| range.contains(number));
            number.ok_or_else(|| {
                format!("in {section:?}, {key} needs a number from {} to {}", range.start(), range.end())
            })
        };
        match key {
            "m" => self.magnitude = number(0.0..=100.0)?,
            "mmax" => self.highest_level = number(0.0..=100.0)?,
            "mstd" => self.deviation = number(0.0..=f64::INFINITY)?,
            "p" => self.probability = number(0.0..=1.0)?,
            "n" if value.contains('.') => return Err(format!("in {section:?}, n needs a whole number")),
            "n" => self.count = number(0.0..=100.0)? as usize,
            "inc" if value == "1" => self.is_increasing = true,
            "inc" => {
                return Err(format!("write inc1, or drop {section:?}: timm reads inc0 as off, but VideoMAE as on"));
            }
            _ => return Err(format!("{section:?} is not one of m, n, p, mstd, mmax and inc, with a number")),
        }
        Ok(())
    }

    /// Appends one clip's operations.
    pub fn draw(&self, size: [usize; 2], draws: &mut Draws, operations: &mut Vec<Operation>) {
        for _ in 0..self.count {
            let kind = draws.up_to(KINDS - 1);
            if draws.between(0.0, 1.0) < self.probability {
                let level = self.draw_level(draws);
                let sign = [1.0, -1.0][draws.up_to(1)];
                operations.push(self.operation(kind, level, sign, size));
            }
        }
    }

    fn draw_level(&self, draws: &mut Draws) -> f64 {
        let level = if self.deviation > MOST_DEVIATION {
            draws.between(0.0, self.magnitude)
        } else {
            // Box and Muller's standard normal.
            let radius = (-2.0 * (1.0 - draws.between(0.0, 1.0)).ln()).sqrt();
            self.magnitude + self.deviation * radius * draws.between(0.0, TAU).cos()
        };
        level.clamp(0.0, self.highest_level)
    }

    /// Kinds are in timm's order.
    fn operation(&self, kind: usize, level: f64, sign: f64, size: [usize; 2]) -> Operation {
        let strength = level / FULL_LEVEL;
        let signed = sign * strength;
        let bits = (strength * 4.0) as u8;
        let threshold = ((strength * 256.0) as u16).min(256);
        let factor = if self.is_increasing { (1.0 + signed * 0.9).max(0.1) } else { strength * 1.8 + 0.1 } as f32;
        match kind {
            0 => Operation::AutoContrast,
            1 => Operation::Equalize,
            2 => Operation::Invert,
            3 => Operation::rotation(signed * 30.0, size),
            4 => Operation::Posterize(if self.is_increasing { 4u8.saturating_sub(bits) } else { bits.min(8) }),
            5 => Operation::Solarize(if self.is_increasing { 256 - threshold } else { threshold }),
            6 => Operation::SolarizeAdd(((strength * 110.0) as u8).min(128)),
            7 => Operation::Saturation(factor),
            8 => Operation::Contrast(factor),
            9 => Operation::Brightness(factor),
            10 => Operation::Sharpness(factor),
            11 => Operation::shear(0, signed * 0.3),
            12 => Operation::shear(1, signed * 0.3),
            13 => Operation::translation(0, signed * 0.45, size),
            _ => Operation::translation(1, signed * 0.45, size),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::draws::{Purpose, Seed};

    fn levels(configuration: &str) -> Vec<f64> {
        let settings = RandAugment::parse(configuration).unwrap();
        let mut draws = Seed::default().draws(Purpose::Transform, 0, 0);
        (0..20_000).map(|_| settings.draw_level(&mut draws)).collect()
    }

    fn mean_and_deviation(values: &[f64]) -> [f64; 2] {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        [mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64).sqrt()]
    }

    #[test]
    fn levels_are_normal_or_uniform_and_clamped() {
        let [mean, deviation] = mean_and_deviation(&levels("rand-m7-mstd0.5"));
        assert!((mean - 7.0).abs() < 0.02 && (deviation - 0.5).abs() < 0.02, "{mean} {deviation}");
        let [mean, deviation] = mean_and_deviation(&levels("rand-m6-mstd101"));
        assert!((mean - 3.0).abs() < 0.05 && (deviation - 3f64.sqrt()).abs() < 0.05, "{mean} {deviation}");
        assert!(levels("rand-m15").iter().all(|&level| level == 10.0));
        assert!(levels("rand-m15-mmax30").iter().all(|&level| level == 15.0));
    }

    #[test]
    fn half_of_the_chosen_operations_apply() {
        let settings = RandAugment::parse("rand-m7-n4-mstd0.5-inc1").unwrap();
        let mut draws = Seed::default().draws(Purpose::Transform, 0, 0);
        let mut operations = Vec::new();
        (0..7500).for_each(|_| settings.draw([8, 8], &mut draws, &mut operations));
        let count = |is_kind: fn(&&Operation) -> bool| operations.iter().filter(is_kind).count();
        assert!((14_700..15_300).contains(&operations.len()));
        assert!((900..1100).contains(&count(|it| matches!(it, Operation::AutoContrast))));
        assert!((4800..5200).contains(&count(|it| matches!(it, Operation::Warp(_)))));
        assert!((430..570).contains(&count(|it| matches!(it, Operation::Contrast(factor) if *factor < 1.0))));
    }
}
