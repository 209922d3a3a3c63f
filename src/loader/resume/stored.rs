//! A state in any serde format. Those without names for their fields, such as postcard, cannot read a struct that has
//! grown. So every version has five fields: the version comes first, and says what the last one is.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{History, Origin, ResumeState, VERSION, version_1};

const NAME: &str = "ResumeState";
const FIELDS: &[&str] = &["version", "epoch", "batches_done", "failed_clips", "plan", "history"];

impl Serialize for ResumeState {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct(NAME, 5)?;
        fields.serialize_field("version", &self.version)?;
        fields.serialize_field("epoch", &self.epoch)?;
        fields.serialize_field("batches_done", &self.batches_done)?;
        fields.serialize_field("failed_clips", &self.failed_clips)?;
        match &self.origin {
            Origin::Version1(plan) => fields.serialize_field("plan", plan)?,
            Origin::Version2(history) => fields.serialize_field("history", history)?,
            Origin::Unknown => return Err(serde::ser::Error::custom("the resume state is from a later tch-video")),
        }
        fields.end()
    }
}

impl<'de> Deserialize<'de> for ResumeState {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_struct(NAME, FIELDS, StateVisitor)
    }
}

struct StateVisitor;

#[derive(Deserialize)]
struct NamedFields {
    version: u32,
    epoch: u64,
    batches_done: usize,
    failed_clips: usize,
    #[serde(default, deserialize_with = "present")]
    plan: Option<version_1::Plan>,
    #[serde(default, deserialize_with = "present")]
    history: Option<History>,
}

/// It was not written as an option, which formats such as RON can tell.
fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

impl<'de> Visitor<'de> for StateVisitor {
    type Value = ResumeState;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a resume state")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<ResumeState, A::Error> {
        let NamedFields { version, epoch, batches_done, failed_clips, plan, history } =
            NamedFields::deserialize(MapAccessDeserializer::new(fields))?;
        let origin = history.map(Origin::Version2).or(plan.map(Origin::Version1)).unwrap_or(Origin::Unknown);
        Ok(ResumeState { version, epoch, batches_done, failed_clips, origin })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<ResumeState, A::Error> {
        fn next<'de, A: SeqAccess<'de>, T: Deserialize<'de>>(fields: &mut A) -> Result<T, A::Error> {
            fields.next_element()?.ok_or_else(|| A::Error::custom("the resume state is cut short"))
        }
        let version = next(&mut fields)?;
        Ok(ResumeState {
            version,
            epoch: next(&mut fields)?,
            batches_done: next(&mut fields)?,
            failed_clips: next(&mut fields)?,
            origin: match version {
                1 => Origin::Version1(next(&mut fields)?),
                VERSION => Origin::Version2(next(&mut fields)?),
                // What follows cannot be read past.
                _ => {
                    return Err(A::Error::custom(format!("the resume state has version {version}: upgrade tch-video")));
                }
            },
        })
    }
}
