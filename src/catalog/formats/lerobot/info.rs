//! `meta/info.json`, which describes a LeRobot dataset.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Deserialize;
use serde_json::Value;

use crate::base::error::{Error, ErrorKind, Result};
use crate::catalog::message::{quoted, redacted};
use crate::catalog::paths::Location;
use crate::catalog::text::with_small_text;
use crate::media::depth::DepthScale;

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub(super) enum Version {
    /// Each episode has files of its own. v2.0 differs from v2.1 only in its statistics.
    #[serde(rename = "v2.1", alias = "v2.0")]
    Two,
    /// Episodes lie end to end in larger files.
    #[serde(rename = "v3.0")]
    Three,
}

#[derive(Deserialize)]
pub(super) struct Info {
    #[serde(rename = "codebase_version")]
    pub version: Version,
    pub fps: f64,
    pub total_episodes: usize,
    pub chunks_size: u64,
    #[serde(default)]
    splits: BTreeMap<String, Value>,
    pub data_path: String,
    pub video_path: Option<String>,
    pub features: BTreeMap<String, Feature>,
    /// The statistics are each episode's, as in v2.1.
    #[serde(skip)]
    pub has_episode_statistics: bool,
}

#[derive(Deserialize)]
pub(super) struct Feature {
    dtype: String,
    #[serde(default)]
    shape: Value,
    #[serde(default)]
    info: Value,
    #[serde(default)]
    video_info: Value,
}

pub(super) struct Camera {
    /// The feature's name, as it is in paths and columns.
    pub key: String,
    /// Its frames are images in the data files, and not videos.
    pub has_images: bool,
    pub is_depth: bool,
    /// Depth has none if it is stored in another way than lerobot's, as the first converters did.
    pub scale: Option<DepthScale>,
}

impl Camera {
    /// The name under which depth is a grey picture.
    pub fn gray_name(&self) -> Option<String> {
        self.is_depth.then(|| format!("{}.gray", self.key))
    }

    /// Whether it gives colours or distances, under its key.
    pub fn is_readable(&self) -> bool {
        !self.is_depth || self.scale.is_some()
    }

    /// Those of its video.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.is_readable().then(|| self.key.clone()).into_iter().chain(self.gray_name())
    }
}

impl Info {
    pub fn read(file: &Location) -> Result<Self> {
        with_small_text(file, |text| {
            let malformed = |error: serde_json::Error| {
                Error::data(format!("this is not what LeRobot writes: {}", redacted(&error.to_string())))
            };
            let written: Value = serde_json::from_str(text).map_err(malformed)?;
            check_layout(&written)?;
            let has_episode_statistics = written["codebase_version"] == "v2.1";
            let info = Self { has_episode_statistics, ..serde_json::from_str(text).map_err(malformed)? };
            if !(0.001..=100_000.0).contains(&info.fps) || info.chunks_size == 0 {
                return Err(Error::data("`fps` and `chunks_size` must be positive"));
            }
            if info.cameras()?.is_empty() {
                return Err(Error::data("the dataset has no camera: no feature has the `dtype` `video` or `image`"));
            }
            Ok(info)
        })
    }

    /// By name, but those with colour before those with depth, and videos before images.
    pub fn cameras(&self) -> Result<Vec<Camera>> {
        let mut cameras = Vec::new();
        for (key, feature) in self.features.iter().filter(|(_, it)| it.is_camera()) {
            let is_depth = feature.is_depth();
            let scale = (is_depth && feature.has_distances()).then(|| {
                let keys = "`video.depth_min`, `video.depth_max`, `video.shift`, `video.use_log` or `depth_unit`";
                feature.depth_scale().ok_or_else(|| Error::data(format!("{} has an impossible {keys}", quoted(key))))
            });
            let has_images = feature.dtype == "image";
            cameras.push(Camera { key: key.clone(), has_images, is_depth, scale: scale.transpose()? });
        }
        cameras.sort_by_key(|camera| (camera.is_depth, camera.has_images));
        Ok(cameras)
    }

    /// Each split with its episodes, which are written as in `0:50`, `50:` or `0:80%`.
    pub fn splits(&self) -> Result<Vec<(&str, Range<u64>)>> {
        let bound = |written: &str, if_open: u64| match written.trim().strip_suffix('%') {
            _ if written.trim().is_empty() => Some(if_open),
            Some("100") => Some(u64::MAX),
            Some(percent) => {
                let percent = percent.parse::<u8>().ok().filter(|&percent| percent < 100)?;
                Some((f64::from(percent) * self.total_episodes as f64 / 100.0).round_ties_even() as u64)
            }
            None => written.trim().parse().ok(),
        };
        let mut splits: Vec<(&str, Range<u64>)> = Vec::new();
        for (name, written) in &self.splits {
            let bounds = written.as_str().and_then(|written| written.split_once(':'));
            let own =
                bounds.and_then(|(start, end)| Some(bound(start, 0)?..bound(end, u64::MAX)?)).ok_or_else(|| {
                    Error::data(format!("the split {} is not a range of episodes, such as `0:50`", quoted(name)))
                })?;
            if let Some((other, _)) = splits.iter().find(|(_, it)| it.start.max(own.start) < it.end.min(own.end)) {
                let both = [other, name.as_str()].map(quoted).join(" and ");
                return Err(Error::data(format!("the splits {both} share episodes: correct `splits`")));
            }
            splits.push((name, own));
        }
        Ok(splits)
    }
}

impl Feature {
    pub fn is_camera(&self) -> bool {
        matches!(self.dtype.as_str(), "video" | "image")
    }

    fn is_depth(&self) -> bool {
        let flags =
            [&self.info["is_depth_map"], &self.info["video.is_depth_map"], &self.video_info["video.is_depth_map"]];
        flags.contains(&&Value::Bool(true))
    }

    /// Whether depth is stored as lerobot stores it: as images of one channel, or as 12-bit grey video.
    fn has_distances(&self) -> bool {
        let has_one_channel = self.shape.as_array().is_some_and(|shape| shape.len() == 2 || shape.contains(&1.into()));
        let pixel_format = self.info["video.pix_fmt"].as_str().or(self.video_info["video.pix_fmt"].as_str());
        match (&*self.dtype, pixel_format) {
            ("image", _) => has_one_channel || !self.info["depth_unit"].is_null(),
            (_, Some(format)) => format.starts_with("gray12"),
            (_, None) => !self.info["video.depth_max"].is_null(),
        }
    }

    /// What is not stated has the default of lerobot's `DepthEncoderConfig`. `None` if what is stated makes no sense.
    fn depth_scale(&self) -> Option<DepthScale> {
        let stated = |key: &str| Some(&self.info[key]).filter(|value| !value.is_null());
        if self.dtype == "image" {
            return DepthScale::in_unit(stated("depth_unit").map(|unit| unit.as_str().unwrap_or_default()));
        }
        let metres = |key, default| stated(key).map_or(Some(default), Value::as_f64);
        let is_logarithmic = stated("video.use_log").map_or(Some(true), Value::as_bool)?;
        let shift = is_logarithmic.then_some(metres("video.shift", 3.5)?);
        DepthScale::of_codes(metres("video.depth_min", 0.01)?, metres("video.depth_max", 10.0)?, shift)
    }
}

/// Comes first, because another layout may lack any of our keys.
fn check_layout(info: &Value) -> Result<()> {
    const EXPECTED: &str = "expected `v2.0`, `v2.1` or `v3.0`";
    let Some(version) = info["codebase_version"].as_str() else {
        return Err(Error::data(format!("there is no `codebase_version`, as a LeRobot dataset has; {EXPECTED}")));
    };
    let message = match info["storage_format"].as_str() {
        _ if Version::deserialize(&info["codebase_version"]).is_err() => {
            format!("the `codebase_version` is {}; {EXPECTED}", quoted(version))
        }
        None | Some("lerobot") => return Ok(()),
        Some(other) => {
            format!("the `storage_format` is {}; expected `lerobot`, which is Parquet and MP4", quoted(other))
        }
    };
    Err(Error::new(ErrorKind::Unsupported, message))
}

/// Fills in a Python template such as `videos/{video_key}/file-{file_index:03d}.mp4`.
pub(super) fn fill(template: &str, numbers: &[(&str, u64)], video_key: &str) -> Result<String> {
    let mut path = String::new();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('{') {
        let (placeholder, after) = after.split_once('}').unwrap_or((after, ""));
        let (name, format) = placeholder.split_once(':').unwrap_or((placeholder, ""));
        let width = match format.strip_suffix('d').unwrap_or(format) {
            "" => Some(0),
            padding => padding.strip_prefix('0').and_then(|width| width.parse::<u8>().ok()).map(usize::from),
        };
        path += before;
        match (numbers.iter().find(|(known, _)| *known == name), width) {
            (Some((_, number)), Some(width)) => path += &format!("{number:0width$}"),
            _ if placeholder == "video_key" => path += video_key,
            _ => {
                let known: Vec<&str> = numbers.iter().map(|(name, _)| *name).collect();
                return Err(Error::data(format!(
                    "the path {} has {}; this version's paths have {} and video_key",
                    quoted(template),
                    quoted(placeholder),
                    known.join(", ")
                )));
            }
        }
        rest = after;
    }
    Ok(path + rest)
}
