//! The weights, the optimiser and the run's progress, in one safetensors file so that they always agree.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tch::{Tensor, nn};
use tch_video::ResumeState;

use crate::optimizer::AdamW;
use crate::weights;

const VERSION: i64 = 3;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub place: ResumeState,
    /// The names of the head's outputs. Versions 1 and 2 lack them.
    pub classes: Option<Vec<String>>,
    /// Of the batches since the last validation.
    pub losses: Vec<f32>,
    pub history: Vec<EpochResult>,
    /// Such a run keeps the defaults that the example had then.
    pub began_in_version_1: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct EpochResult {
    /// How many are done: 0 after fitting the head.
    pub epochs: u64,
    pub loss: f32,
    pub accuracy: f32,
}

pub struct Checkpoint {
    pub progress: Progress,
    pub tensors: HashMap<String, Tensor>,
}

pub fn save(file: &Path, variables: &nn::VarStore, optimizer: &AdamW, progress: &Progress) -> Result<()> {
    let mut tensors: Vec<_> = variables.variables().into_iter().chain(optimizer.state()).collect();
    tensors.push(("version".to_owned(), Tensor::from(VERSION)));
    tensors.push(("progress".to_owned(), Tensor::from_slice(&serde_json::to_vec(progress)?)));
    for (_, tensor) in &mut tensors {
        *tensor = tensor.contiguous();
    }
    write_whole(file, |partial| Ok(Tensor::write_safetensors(&tensors, partial)?))
}

/// The file is renamed into place when complete, so that a kill leaves the last one whole.
pub fn write_whole(file: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let attempt = || {
        let partial = beside(file, ".partial");
        fs::create_dir_all(file.parent().unwrap_or(file))?;
        write(&partial)?;
        fs::OpenOptions::new().write(true).open(&partial)?.sync_all()?;
        anyhow::Ok(fs::rename(&partial, file)?)
    };
    attempt().with_context(|| format!("cannot write {}", file.display()))
}

pub fn beside(file: &Path, suffix: &str) -> PathBuf {
    let mut name = file.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

impl Checkpoint {
    pub fn read(file: &Path) -> Result<Self> {
        let tensors: HashMap<_, _> = Tensor::read_safetensors(file)?.into_iter().collect();
        let json = |name| {
            let bytes = tensors.get(name).context("it is not a checkpoint of this example")?;
            anyhow::Ok(Vec::<u8>::try_from(bytes)?)
        };
        let version = tensors.get("version").map_or(Ok(1), i64::try_from)?;
        ensure!(version <= VERSION, "it has version {version}, and this example reads up to {VERSION}");
        let progress = match version {
            1 => Progress {
                place: serde_json::from_slice(&json("resume_state")?)?,
                classes: None,
                losses: Vec::new(),
                history: Vec::new(),
                began_in_version_1: true,
            },
            _ => serde_json::from_slice(&json("progress")?)?,
        };
        Ok(Self { progress, tensors })
    }

    pub fn restore(mut self, variables: &nn::VarStore, optimizer: &AdamW) -> Result<Progress> {
        let variables = variables.variables();
        if !self.tensors.contains_key("version") {
            self.widen_first_head(variables["head.mean"].size()[0])?;
        }
        weights::assign(variables, &self.tensors)?;
        // Version 1 has no moments, and nor has a weight that was frozen. Those start afresh.
        let mut state = optimizer.state();
        state.retain(|name, _| self.tensors.contains_key(name));
        weights::assign(state, &self.tensors)?;
        Ok(self.progress)
    }

    /// Version 1's head saw the features of appearance alone, and as they are. This one gives the same logits.
    fn widen_first_head(&mut self, features: i64) -> Result<()> {
        let weight = self.tensors.get("head.weight").context("it has no tensor head.weight")?;
        let widened = weight.f_constant_pad_nd([0, features - weight.size2()?.1])?;
        self.tensors.insert("head.mean".to_owned(), widened.get(0).zeros_like());
        self.tensors.insert("head.scale".to_owned(), widened.get(0).ones_like());
        self.tensors.insert("head.weight".to_owned(), widened);
        Ok(())
    }
}
