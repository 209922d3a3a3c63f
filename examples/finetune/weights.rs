//! Fetches and loads the pretrained weights.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use anyhow::{Context, Result, anyhow, ensure};
use tch::{Tensor, nn};
use tempfile::NamedTempFile;
use ureq::tls::{RootCerts, TlsConfig};

use crate::model::HEAD;

const MODEL: &str = "timm/resnet18.a1_in1k";

/// The path of the cached weights.
pub fn download_once() -> Result<PathBuf> {
    let setting = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let cache = setting("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
    let folder = cache.context("there is no home folder for the weights; pass --weights FILE")?.join("tch-video");
    let file = folder.join("resnet18.a1_in1k.safetensors");
    if !file.exists() {
        let hub = setting("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned());
        let url = format!("{}/{MODEL}/resolve/main/model.safetensors", hub.trim_end_matches('/'));
        println!("downloading {MODEL} (47 MB) to {}", file.display());
        fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let mut partial = NamedTempFile::new_in(&folder)?;
        download(&url, &mut partial).map_err(|cause| {
            anyhow!(
                "cannot download {url}: {cause:#}\nWithout network access, fetch model.safetensors of {MODEL} on \
                 another machine, and pass it with --weights FILE"
            )
        })?;
        partial.persist(&file)?;
    }
    Ok(file)
}

/// ureq takes the proxy from the environment.
fn download(url: &str, file: &mut NamedTempFile) -> Result<()> {
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let config = ureq::Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .timeout_connect(Some(Duration::from_secs(20)))
        .timeout_global(Some(Duration::from_secs(30 * 60)));
    io::copy(&mut config.build().new_agent().get(url).call()?.into_body().into_reader(), file)?;
    // A proxy's login page must not end up in the cache.
    Tensor::read_safetensors(file.path()).context("the answer is not a safetensors file")?;
    Ok(file.as_file().sync_all()?)
}

pub fn load_backbone(file: &Path, variables: &nn::VarStore) -> Result<()> {
    ensure!(file.is_file(), "there is no weights file {}", file.display());
    let mut backbone = variables.variables();
    backbone.retain(|name, _| !name.starts_with(HEAD));
    let load = || assign(backbone, &Tensor::read_safetensors(file)?.into_iter().collect());
    load().with_context(|| format!("cannot load ResNet-18 weights from {}", file.display()))
}

/// Unlike `VarStore::load`, this keeps each variable's type, and refuses a shape that only broadcasts.
pub fn assign(variables: HashMap<String, Tensor>, saved: &HashMap<String, Tensor>) -> Result<()> {
    let _no_grad = tch::no_grad_guard();
    for (name, mut variable) in variables {
        let value = saved.get(&name).with_context(|| format!("it has no tensor {name}"))?;
        ensure!(value.size() == variable.size(), "{name} has the shape {:?}, not {:?}", value.size(), variable.size());
        variable.f_copy_(value)?;
    }
    Ok(())
}
