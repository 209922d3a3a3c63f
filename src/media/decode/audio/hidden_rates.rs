//! Finds audio of another sample rate than the track states, in codecs whose packets do not tell theirs.
//!
//! Joining recordings without encoding them again keeps only the first one's settings. The rest decodes without
//! complaint, at a wrong pitch. Only the timestamps show it, in one of two ways: they are true, and the packets follow
//! each other at another rate's pace; or they count that rate's samples from the start of the file, and leap at the joint.

use std::ops::Range;

const USUAL_RATES: [f64; 13] = [
    7350.0, 8000.0, 11_025.0, 12_000.0, 16_000.0, 22_050.0, 24_000.0, 32_000.0, 44_100.0, 48_000.0, 64_000.0, 88_200.0,
    96_000.0,
];

/// One or more packets, in seconds on the video's timeline and at the stated rate.
#[derive(Clone, Copy)]
pub(super) struct Timed {
    pub start: f64,
    pub length: f64,
}

/// The stretches of time whose sound is at another rate than `stated_rate`, or overlaid by such sound.
pub(super) fn stretches(packets: &[Timed], stated_rate: u32, video_end: f64) -> Vec<Range<f64>> {
    let mut stretches = at_another_pace(packets, stated_rate.into());
    if stretches.is_empty() {
        stretches = in_another_unit(packets, stated_rate.into(), video_end);
    }
    stretches
}

/// How much longer packets last at the usual rate that comes nearest to this factor.
fn nearest_stretch_factor(factor: f64, stated_rate: f64) -> f64 {
    let factors = USUAL_RATES.iter().map(|rate| stated_rate / rate).chain([1.0]);
    factors.min_by(|a, b| (a - factor).abs().total_cmp(&(b - factor).abs())).unwrap_or(1.0)
}

fn at_another_pace(packets: &[Timed], stated_rate: f64) -> Vec<Range<f64>> {
    const PACKETS_IN_A_ROW: usize = 12;
    const ROUNDING_SECONDS: f64 = 0.0015;
    let mut stretches: Vec<Range<f64>> = Vec::new();
    for (first, run) in packets.windows(PACKETS_IN_A_ROW + 1).enumerate() {
        let paced = &run[..PACKETS_IN_A_ROW];
        let last = run[PACKETS_IN_A_ROW];
        let pace = (last.start - paced[0].start) / paced.iter().map(|packet| packet.length).sum::<f64>();
        // The nearest rates differ by 8%.
        if (pace - 1.0).abs() < 0.06 {
            continue;
        }
        let factor = nearest_stretch_factor(pace, stated_rate);
        let is_steady =
            |pair: &[Timed]| (pair[1].start - pair[0].start - pair[0].length * factor).abs() < ROUNDING_SECONDS;
        if (pace / factor - 1.0).abs() < 0.015 && run.windows(2).all(is_steady) {
            // The packet at a joint is squeezed, so the one before the run may be of this rate too.
            let stretch = packets[first.saturating_sub(1)].start..last.start + last.length * factor.max(1.0);
            match stretches.last_mut() {
                Some(earlier) if earlier.end >= stretch.start => earlier.end = stretch.end,
                _ => stretches.push(stretch),
            }
        }
    }
    stretches
}

/// Packets that follow each other without a leap.
struct Run {
    /// Where it would begin, had the muxer not crowded its first packets together to keep the times rising.
    start: f64,
    end: f64,
    /// Before it lies a part that was crowded together as a whole, so that nothing tells its rate.
    follows_crowded_part: bool,
}

/// The last run is empty if the track ends with a crowded part.
fn runs_of(packets: &[Timed]) -> Vec<Run> {
    const LEAST_LEAP_SECONDS: f64 = 0.06;
    const FEWEST_PACKETS_OF_A_PART: usize = 6;
    let mut runs: Vec<Run> = Vec::new();
    let mut first = 0;
    for (number, packet) in packets.iter().enumerate() {
        let next_start = packets.get(number + 1).map_or(f64::INFINITY, |next| next.start);
        if next_start - packet.start < packet.length / 16.0 {
            continue;
        }
        // This packet, after those that were crowded together just before it.
        let group = &packets[first..=number];
        first = number + 1;
        let end = next_start.min(packet.start + packet.length);
        let start = end - group.iter().map(|packet| packet.length).sum::<f64>();
        match runs.last_mut() {
            _ if group.len() >= FEWEST_PACKETS_OF_A_PART && next_start > end + LEAST_LEAP_SECONDS => {
                runs.push(Run { start: next_start, end: next_start, follows_crowded_part: true });
            }
            Some(run) if (start - run.end).abs() < LEAST_LEAP_SECONDS => run.end = end,
            _ => runs.push(Run { start, end, follows_crowded_part: false }),
        }
    }
    runs
}

fn in_another_unit(packets: &[Timed], stated_rate: f64, video_end: f64) -> Vec<Range<f64>> {
    /// By how much a recording's sound may end before or after its picture.
    const SLACK_SECONDS: f64 = 0.3;
    const SHORTEST_PART_SECONDS: f64 = 0.5;
    let runs = runs_of(packets);
    let mut crowded_parts = Vec::new();
    let mut rescaled = Vec::new();
    let mut factor = 1.0;
    for (earlier, run) in runs.iter().zip(runs.iter().skip(1)) {
        let joint = earlier.end * factor;
        if run.follows_crowded_part {
            let is_in_step = (runs[runs.len() - 1].end - video_end).abs() < SLACK_SECONDS;
            crowded_parts.push(joint.min(earlier.end)..if is_in_step { run.start } else { f64::INFINITY });
            factor = 1.0;
            continue;
        }
        let by_start = nearest_stretch_factor(joint / run.start, stated_rate);
        let by_end = nearest_stretch_factor(video_end / run.end, stated_rate);
        // After sound that ended early, a higher rate still shows in a track that outlasts the video.
        let fits_by_end = (run.end * by_end - video_end).abs() < SLACK_SECONDS && run.start * by_end > joint;
        let follows_part = joint > SHORTEST_PART_SECONDS;
        if follows_part && by_end < 1.0 && fits_by_end {
            factor = by_end;
        } else if follows_part && (run.start * by_start - joint).abs() < SLACK_SECONDS {
            factor = by_start;
        }
        if factor != 1.0 {
            rescaled.push(joint.min(earlier.end)..run.end * factor.max(1.0));
        }
    }
    // A gap or an overlap can have such a length by chance. Then the track ends with the video as it is.
    let end = runs.last().map_or(0.0, |run| run.end);
    if factor == 1.0 || (end * factor - video_end).abs() < (end - video_end).abs().min(3.0 * SLACK_SECONDS) {
        crowded_parts.append(&mut rescaled);
    }
    crowded_parts
}
