//! The model and its place in an epoch, in one safetensors file so that they always agree.
//!
//! tch has no access to an optimiser's state, so that is not saved.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use tch::{Tensor, nn};
use tch_video::ResumeState;

use crate::weights;

/// The tensor that holds the place in the epoch, as JSON bytes.
const STATE: &str = "resume_state";

pub fn save(file: &Path, variables: &nn::VarStore, state: &ResumeState) -> Result<()> {
    let write = || {
        let mut tensors: Vec<_> = variables.variables().into_iter().collect();
        tensors.push((STATE.to_owned(), Tensor::from_slice(&serde_json::to_vec(state)?)));
        // Renamed when complete, so that a kill leaves the last checkpoint whole.
        let mut partial = file.as_os_str().to_owned();
        partial.push(".partial");
        fs::create_dir_all(file.parent().unwrap_or(file))?;
        Tensor::write_safetensors(&tensors, &partial)?;
        fs::OpenOptions::new().write(true).open(&partial)?.sync_all()?;
        anyhow::Ok(fs::rename(&partial, file)?)
    };
    write().with_context(|| format!("cannot write the checkpoint {}", file.display()))
}

pub fn load(file: &Path, variables: &nn::VarStore) -> Result<ResumeState> {
    let read = || {
        let tensors: HashMap<_, _> = Tensor::read_safetensors(file)?.into_iter().collect();
        let state = Vec::<u8>::try_from(tensors.get(STATE).context("it is not a checkpoint of this example")?)?;
        weights::assign(variables.variables(), &tensors)?;
        anyhow::Ok(serde_json::from_slice(&state)?)
    };
    read().with_context(|| format!("cannot resume from {}", file.display()))
}
