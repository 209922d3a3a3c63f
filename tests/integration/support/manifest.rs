//! The corpus's ground truth, and the number that each of its frames shows.

use std::path::PathBuf;

use serde::Deserialize;
use tch_video::tch::{Kind, Tensor};

#[derive(Deserialize)]
pub struct Case {
    pub name: String,
    expect: String,
    video: Option<VideoTruth>,
    pub audio: Option<AudioTruth>,
}

#[derive(Deserialize)]
pub struct VideoTruth {
    pub frames: Vec<usize>,
    pub times: Vec<f64>,
    pub time_tolerance: f64,
    pub width: usize,
    pub height: usize,
    pub display_width: usize,
    pub patches: Vec<Patch>,
    pub colour_tolerance: f64,
    pub intact_frames: Option<Vec<usize>>,
}

#[derive(Deserialize)]
pub struct Patch {
    pub rgb: [f64; 3],
    #[serde(rename = "box")]
    pub area: [i64; 4],
}

#[derive(Deserialize)]
pub struct AudioTruth {
    pub sample_rate: u32,
    pub channel_peaks: Vec<f64>,
    pub clicks: Vec<Click>,
    pub click_seconds: f64,
    pub time_tolerance: f64,
}

#[derive(Deserialize)]
pub struct Click {
    pub time: f64,
}

impl Case {
    pub fn path(&self) -> PathBuf {
        super::corpus(&self.name)
    }

    pub fn video(&self) -> &VideoTruth {
        self.video.as_ref().unwrap()
    }
}

/// `expect` is `ok`, `recoverable` or `error`.
pub fn cases(expect: &str) -> Vec<Case> {
    #[derive(Deserialize)]
    struct Manifest {
        files: Vec<Case>,
    }
    let manifest: Manifest = serde_json::from_slice(&std::fs::read(super::corpus("manifest.json")).unwrap()).unwrap();
    assert_eq!(manifest.files.len(), 77);
    let cases: Vec<Case> = manifest.files.into_iter().filter(|case| case.expect == expect).collect();
    assert!(!cases.is_empty());
    cases
}

pub fn mean_colour(image: &Tensor, [x, y, width, height]: [i64; 4]) -> Vec<f64> {
    image.narrow(1, y, height).narrow(2, x, width).mean_dim(&[1, 2][..], false, Kind::Double).try_into().unwrap()
}

/// The number in an upright `[3, H, W]` frame of any size; `None` if it is unreadable or turned.
pub fn frame_number(image: &Tensor) -> Option<usize> {
    let (_, height, width) = image.size3().unwrap();
    let is_white = |column: i64, row: i64| {
        image.double_value(&[1, (2 * row + 1) * height / 12, (2 * column + 1) * width / 20]) > 128.0
    };
    let is_upright = is_white(0, 0) && !is_white(9, 0) && !is_white(0, 5) && !is_white(9, 5);
    let add_bit = |number, column| {
        (is_white(column, 1) != is_white(column, 2)).then(|| 2 * number + usize::from(is_white(column, 1)))
    };
    (0..10).try_fold(0, add_bit).filter(|_| is_upright)
}
