//! `meta/info.json`, which describes a LeRobot dataset.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use crate::base::error::{Error, ErrorKind, Result};
use crate::catalog::message::{quoted, redacted};
use crate::catalog::paths::Location;
use crate::catalog::text::with_small_text;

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
}

#[derive(Deserialize)]
pub(super) struct Feature {
    dtype: String,
    #[serde(default)]
    info: Value,
    #[serde(default)]
    video_info: Value,
}

pub(super) struct Camera {
    /// The feature's name, as it is in paths and columns.
    pub key: String,
    /// Its video's. That of a depth camera says that it gives grey levels, and no distances.
    pub name: Arc<str>,
    /// Its frames are images in the data files, and not videos.
    pub has_images: bool,
    pub is_depth: bool,
}

impl Info {
    pub fn read(file: &Location) -> Result<Self> {
        with_small_text(file, |text| {
            let malformed = |error: serde_json::Error| {
                Error::data(format!("this is not what LeRobot writes: {}", redacted(&error.to_string())))
            };
            check_layout(&serde_json::from_str(text).map_err(malformed)?)?;
            let info: Self = serde_json::from_str(text).map_err(malformed)?;
            if !(0.001..=100_000.0).contains(&info.fps) || info.chunks_size == 0 {
                return Err(Error::data("`fps` and `chunks_size` must be positive"));
            }
            if info.cameras().is_empty() {
                return Err(Error::data("the dataset has no camera: no feature has the `dtype` `video` or `image`"));
            }
            Ok(info)
        })
    }

    /// By name, but those with colour before those with depth, and videos before images.
    pub fn cameras(&self) -> Vec<Camera> {
        let camera = |(key, feature): (&String, &Feature)| {
            let name = if feature.is_depth() { format!("{key}.gray") } else { key.clone() }.into();
            Camera { key: key.clone(), name, has_images: feature.dtype == "image", is_depth: feature.is_depth() }
        };
        let mut cameras: Vec<Camera> = self.features.iter().filter(|(_, it)| it.is_camera()).map(camera).collect();
        cameras.sort_by_key(|camera| (camera.is_depth, camera.has_images));
        cameras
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
