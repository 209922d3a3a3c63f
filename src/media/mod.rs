//! One video: its index, its packets, FFmpeg, which frames to take, their pixels, and writing.

pub(crate) mod augment;
pub(crate) mod av;
pub(crate) mod bitstream;
pub(crate) mod canvas;
pub(crate) mod content;
pub(crate) mod decode;
pub(crate) mod depth;
pub(crate) mod encode;
pub(crate) mod index;
pub(crate) mod mel;
pub(crate) mod pixels;
pub(crate) mod plan;
pub(crate) mod render;
pub(crate) mod sampling;
pub(crate) mod scan;
pub(crate) mod transform;
pub(crate) mod video;
