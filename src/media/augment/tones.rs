//! Operations that map each level of a plane to another.

/// Scales a level's distance from a base, as Pillow's enhancers do: rounding down, within 0 to 255.
#[derive(Clone, Copy)]
pub(super) struct Gain(i32);

impl Gain {
    const FRACTION_BITS: u32 = 15;

    #[inline(always)]
    pub fn new(factor: f32) -> Self {
        // A larger factor would give the same levels, and overflow.
        Self((factor.min(255.0) * (1 << Self::FRACTION_BITS) as f32).round() as i32)
    }

    #[inline(always)]
    pub fn apply(self, level: u8, base: u8) -> u8 {
        let distance = i32::from(level) - i32::from(base);
        (i32::from(base) + ((distance * self.0) >> Self::FRACTION_BITS)).clamp(0, 255) as u8
    }
}

#[inline(always)]
pub(super) fn scale_about(levels: &mut [u8], base: u8, factor: f32) {
    let gain = Gain::new(factor);
    for level in levels {
        *level = gain.apply(*level, base);
    }
}

#[inline(always)]
pub(super) fn solarize(levels: &mut [u8], threshold: u16) {
    let Ok(threshold) = u8::try_from(threshold) else { return };
    for level in levels {
        *level = if *level >= threshold { 255 - *level } else { *level };
    }
}

/// `amount` is at most 128.
#[inline(always)]
pub(super) fn solarize_add(levels: &mut [u8], amount: u8) {
    for level in levels {
        *level += if *level < 128 { amount } else { 0 };
    }
}

#[inline(always)]
pub(super) fn posterize(levels: &mut [u8], bits: u8) {
    let kept = (0xff00u16 >> bits) as u8;
    for level in levels {
        *level &= kept;
    }
}

/// Stretches the plane's lowest and highest levels to 0 and 255.
#[inline(always)]
pub(super) fn stretch(plane: &mut [u8]) {
    let mut lowest = u8::MAX;
    let mut highest = u8::MIN;
    for &level in &*plane {
        lowest = lowest.min(level);
        highest = highest.max(level);
    }
    if lowest >= highest || highest - lowest == 255 {
        return;
    }
    // Rounded up, 16 bits of fraction give the exact quotient for any 8-bit distance.
    let gain = (255u32 << 16).div_ceil(u32::from(highest - lowest));
    for level in plane {
        *level = ((u32::from(*level - lowest) * gain) >> 16) as u8;
    }
}

/// Flattens the plane's histogram.
#[inline(always)]
pub(super) fn equalize(plane: &mut [u8]) {
    let counts = histogram(plane);
    let at_highest = counts.iter().rfind(|&&count| count > 0).copied().unwrap_or(0);
    let step = (plane.len() - at_highest) / 255;
    if step == 0 {
        return;
    }
    let mut table = [0; 256];
    let mut below = step / 2;
    for (entry, count) in table.iter_mut().zip(counts) {
        *entry = (below / step).min(255) as u8;
        below += count;
    }
    for level in plane {
        *level = table[usize::from(*level)];
    }
}

#[inline(always)]
fn histogram(plane: &[u8]) -> [usize; 256] {
    // Neighbours often have one level, and would wait for each other at a single counter.
    const TALLIES: usize = 4;
    let mut tallies = [[0; 256]; TALLIES];
    let (groups, rest) = plane.as_chunks::<TALLIES>();
    for group in groups {
        for (tally, &level) in tallies.iter_mut().zip(group) {
            tally[usize::from(level)] += 1;
        }
    }
    for &level in rest {
        tallies[0][usize::from(level)] += 1;
    }
    std::array::from_fn(|level| tallies.iter().map(|tally| tally[level]).sum())
}
