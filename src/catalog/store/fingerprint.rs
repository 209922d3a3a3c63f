//! What tells a resume state that it belongs to a catalog.

use xxhash_rust::xxh3::Xxh3;

use super::catalog::Catalog;

impl Catalog {
    /// A hash of the relative paths, segments, moments, crops, image series and origins. Resume states hold it, so it
    /// must never change.
    pub(crate) fn fingerprint(&self) -> u64 {
        self.fingerprint_of(|seconds| seconds, false)
    }

    /// A hash of the relative paths and offsets of the named videos that have one of these names.
    pub(crate) fn fingerprint_of_videos(&self, names: &[String]) -> u64 {
        let mut hasher = Xxh3::new();
        for (part, row) in self.located() {
            for (name, path, offset_sec) in part.rows.described_videos(row) {
                if names.iter().any(|shown| shown == name) {
                    for text in [name.as_bytes(), path.as_os_str().as_encoded_bytes()] {
                        hasher.update(&(text.len() as u64).to_le_bytes());
                        hasher.update(text);
                    }
                    hasher.update(&offset_sec.to_le_bytes());
                }
            }
        }
        hasher.digest()
    }

    /// Whether version 0.1 read the same files as these rows, with this fingerprint. It read long numbers in JSON as
    /// serde_json does, which can be one bit off, and gave all folders of frames the stated rate.
    pub(crate) fn had_fingerprint(&self, fingerprint: u64) -> bool {
        let as_json_was_read = |seconds: f64| serde_json::from_str(&seconds.to_string()).unwrap_or(seconds);
        fingerprint == self.fingerprint_of(|seconds| seconds, true)
            || fingerprint == self.fingerprint_of(as_json_was_read, true)
    }

    /// Whether version 0.1 read other rows from the same files, so that its fingerprint cannot be worked out.
    pub(crate) fn has_corrected_rows(&self) -> bool {
        self.parts.iter().any(|part| part.rows.corrections.has_other_rows)
    }

    fn fingerprint_of(&self, time: impl Fn(f64) -> f64, has_stated_rates: bool) -> u64 {
        let mut hasher = Xxh3::new();
        for (part, row) in self.located() {
            let path = part.rows.locations.relative_path(row);
            let path = path.as_os_str().as_encoded_bytes();
            let segment = part.rows.segment(row).unwrap_or(0.0..0.0);
            hasher.update(&(path.len() as u64).to_le_bytes());
            hasher.update(path);
            hasher.update(&time(segment.start).to_le_bytes());
            hasher.update(&time(segment.end).to_le_bytes());
            if let Some(moment) = part.rows.moments.get(row) {
                hasher.update(&moment.to_le_bytes());
            }
            for edge in part.rows.crop(row).into_iter().flatten() {
                hasher.update(&(edge as u64).to_le_bytes());
            }
            let stated = part.rows.corrections.stated_series.as_ref().filter(|_| has_stated_rates);
            if let Some(series) = stated.or(part.rows.locations.series(row)).filter(|it| !it.is_plain()) {
                hasher.update(series.to_string().as_bytes());
            }
            if self.origin_count > 1 {
                hasher.update(&(part.origin(row) as u64).to_le_bytes());
            }
        }
        hasher.digest()
    }
}
