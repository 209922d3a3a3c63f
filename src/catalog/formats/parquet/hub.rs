//! What Hugging Face's `datasets` notes about a file's columns.

use serde_json::Value;

use super::file::ParquetFile;

/// Null if another program wrote the file.
pub(super) struct HubFeatures(Value);

impl HubFeatures {
    pub fn of(file: &ParquetFile) -> Self {
        let note = file.note("huggingface").unwrap_or_default();
        Self(note["info"]["features"].clone())
    }

    /// Such as `Video`, `Image` or `ClassLabel`.
    pub fn type_of(&self, column: &str) -> Option<&str> {
        self.feature(column)["_type"].as_str()
    }

    pub fn class_names(&self, column: &str) -> Option<Vec<String>> {
        let names = self.feature(column)["names"].as_array().filter(|_| self.type_of(column) == Some("ClassLabel"))?;
        names.iter().map(|name| name.as_str().map(str::to_owned)).collect()
    }

    /// For a list, that of its elements, which `datasets` writes in two ways.
    fn feature(&self, column: &str) -> &Value {
        match &self.0[column] {
            list @ Value::Array(_) => &list[0],
            feature => feature.get("feature").unwrap_or(feature),
        }
    }
}
