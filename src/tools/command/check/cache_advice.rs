//! How much room for a clip cache buys what speed.

use anyhow::Result;

use crate::base::size::ByteSize;
use crate::catalog::Catalog;
use crate::config::Config;
use crate::loader::CacheForecast;
use crate::tools::command::flags::{apply_size, build_for_trials, builder};
use crate::tools::command::output::say;

/// For the dataset's own settings, and `bench`'s transform if it has none. Empty if the dataset cannot be loaded.
pub fn forecast(catalog: &Catalog, mut config: Config, epochs: u64) -> Vec<CacheForecast> {
    // Only a few entries, since some samplers open every video.
    const MOST_ENTRIES: usize = 16;
    let mut numbers = (0..catalog.len().div_ceil(MOST_ENTRIES)).cycle();
    let few = catalog.filter(|_| numbers.next() == Some(0));
    let dataset = apply_size(None, &mut config, &few).and_then(|()| build_for_trials(builder(&few, &config)));
    let mut forecast = dataset.map(|dataset| dataset.forecast_clip_cache(epochs)).unwrap_or_default();
    for row in &mut forecast {
        row.bytes = (row.bytes as f64 * catalog.len() as f64 / few.len() as f64) as u64;
    }
    forecast
}

pub fn print(forecast: &[CacheForecast], epochs: u64) -> Result<()> {
    const LEAST_GAIN: f64 = 1.2;
    let useful = forecast.iter().filter(|row| row.speedup >= LEAST_GAIN);
    let choices: Vec<String> = useful.map(|row| format!("{:.1}x with {}", row.speedup, ByteSize(row.bytes))).collect();
    if !choices.is_empty() {
        say!("Over {epochs} epochs, a clip cache would speed loading up by roughly {}.", choices.join(", "));
    } else if !forecast.is_empty() {
        say!("Over {epochs} epochs, a clip cache would gain little: these clips share too little decoding.");
    }
    Ok(())
}
