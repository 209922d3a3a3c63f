//! The index of a video whose frames are image files.

use super::{CodecState, Orientation, Place, Role, Timeline, VideoIndex};
use crate::base::time::TimeBase;

impl Timeline {
    /// `present` says for each frame whether it has a file.
    pub fn of_images(present: &[bool], frame_period: TimeBase) -> Self {
        let frames = 0..present.len() as u32;
        let role = |frame: u32| Role {
            frame: Some(frame),
            is_key: true,
            is_absent: !present[frame as usize],
            ..Role::default()
        };
        Self {
            time_base: frame_period,
            origin: 0,
            splices: Vec::new(),
            times: (0..=present.len() as i64).collect(),
            packets: frames.clone().map(Some).collect(),
            roles: frames.clone().map(role).collect(),
            keys: frames.collect(),
            reorder_depth: 0,
            keyframes: Default::default(),
        }
    }
}

impl VideoIndex {
    /// The size is that of the first image as it is stored.
    pub fn of_images(
        codec: &str,
        (width, height): (usize, usize),
        orientation: Orientation,
        timeline: Timeline,
    ) -> Self {
        Self {
            codec_name: codec.to_owned(),
            has_audio: false,
            size: if orientation.transpose { [height, width] } else { [width, height] },
            orientation,
            pixel_aspect: 1.0,
            codec_state: CodecState::default(),
            places: (0..timeline.roles.len()).map(|_| Place { position: -1, time: i64::MIN, size: 0 }).collect(),
            timeline,
            has_assumed_rate: false,
        }
    }
}
