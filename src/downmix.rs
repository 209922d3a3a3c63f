//! How several channels of audio become one.

use serde::Deserialize;

/// How several channels of audio become one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Downmix {
    /// The mean of all channels.
    #[default]
    Mean,
    /// As `ffmpeg -ac 1`, decord and torchcodec.
    Ffmpeg,
}
