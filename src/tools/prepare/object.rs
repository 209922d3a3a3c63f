//! A JSON object whose values stay text, so that numbers keep every bit and a user's keys their order.

use std::fmt;

use serde::Serialize;

use crate::catalog::json;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Object {
    /// Each key with the text of its value.
    pub members: Vec<(String, String)>,
}

impl Object {
    pub fn parse(text: &str) -> Option<Self> {
        let members = json::members(text)?.into_iter().map(|(key, value)| (key.into_owned(), value.to_owned()));
        Some(Self { members: members.collect() })
    }

    /// `None` for null too.
    pub fn get(&self, key: &str) -> Option<&str> {
        let (_, value) = self.members.iter().rfind(|(own_key, _)| own_key == key)?;
        Some(value.as_str()).filter(|value| !json::is_null(value))
    }

    /// The object under a key, or an empty one.
    pub fn inner(&self, key: &str) -> Self {
        self.get(key).and_then(Self::parse).unwrap_or_default()
    }

    pub fn set(&mut self, key: &str, text: String) {
        match self.members.iter_mut().rfind(|(own_key, _)| own_key == key) {
            Some((_, value)) => *value = text,
            None => self.members.push((key.to_owned(), text)),
        }
    }

    /// Unless it is empty.
    pub fn set_inner(&mut self, key: &str, inner: &Self) {
        if !inner.members.is_empty() {
            self.set(key, inner.to_string());
        }
    }

    /// With this value, unless it is `None`.
    pub fn with(mut self, key: &str, value: Option<impl Serialize>) -> Self {
        if let Some(value) = value {
            self.set(key, json_text(&value));
        }
        self
    }

    /// With an array of these, unless there are none.
    pub fn with_all(mut self, key: &str, items: impl Iterator<Item = impl ToString>) -> Self {
        let items: Vec<String> = items.map(|item| item.to_string()).collect();
        if !items.is_empty() {
            self.set(key, format!("[{}]", items.join(",")));
        }
        self
    }

    /// Adds those of `other`'s members that it lacks, and that are wanted.
    pub fn fill_from(&mut self, other: &Self, is_wanted: impl Fn(&str) -> bool) {
        for (key, value) in &other.members {
            if is_wanted(key) && self.get(key).is_none() {
                self.set(key, value.clone());
            }
        }
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let members: Vec<String> =
            self.members.iter().map(|(key, value)| format!("{}:{value}", json_text(key))).collect();
        write!(f, "{{{}}}", members.join(","))
    }
}

/// Readers of text drop byte-order marks, so one in a name is escaped.
pub(super) fn json_text(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("text and numbers can be written as JSON").replace('\u{feff}', "\\ufeff")
}
