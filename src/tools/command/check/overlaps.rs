//! Words the videos that are in several splits.

use serde_json::{Value, json};

use crate::tools::overlap::Overlap;

pub fn as_json(overlap: &Overlap) -> Value {
    let videos = overlap.videos.iter().map(|(source, split)| json!({ "path": source.name(), "split": split }));
    json!({ "videos": videos.collect::<Value>(), "shares_frames": overlap.shares_frames })
}

pub fn as_line(overlap: &Overlap) -> String {
    let videos: Vec<String> = overlap.videos.iter().map(|(source, split)| format!("{source} in {split}")).collect();
    let kind = if overlap.shares_frames { "shared by splits" } else { "divided among splits (usable)" };
    format!("{kind}: {}", videos.join(" = "))
}
