//! A sample inside the loader: a flat list of outputs. It is planned, then filled, then finished.

use super::clip_info::ClipInfo;
use super::sample_id::SampleId;
use crate::config::OutputName;

/// `Value` is first what each output is to hold, then its canvas, and at last its array.
pub(super) struct FlatSample<Value> {
    pub id: SampleId,
    /// One for each view.
    pub clips: Vec<ClipInfo>,
    /// By view, and then by name.
    pub outputs: Vec<Output<Value>>,
}

pub(super) struct Output<Value> {
    pub view: usize,
    pub name: OutputName,
    pub value: Value,
}

impl<Value> FlatSample<Value> {
    pub fn try_map<New, E>(
        self,
        mut change: impl FnMut(usize, &OutputName, Value) -> Result<New, E>,
    ) -> Result<FlatSample<New>, E> {
        let changed = |Output { view, name, value }| Ok(Output { value: change(view, &name, value)?, view, name });
        Ok(FlatSample {
            id: self.id,
            clips: self.clips,
            outputs: self.outputs.into_iter().map(changed).collect::<Result<_, E>>()?,
        })
    }
}
