//! `tch-video preview`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};

use super::destination::{Format, check_may_replace};
use super::flags::{Dataset, Loader, positive};
use super::output::{progress_bar, say};
use crate::base::atomic_file;
use crate::base::tolerance::Tolerance;
use crate::catalog::Field;
use crate::loader::{ClipInfo, EpochReport, Fault};
use crate::tools::preview::Preview;

#[derive(clap::Args)]
#[command(after_help = "Each row is a clip from the start of an epoch, before normalisation. Views and masks \
    have rows of their own. Damaged frames are framed in red, padding in yellow, and boxes in green. Clips are shown \
    however damaged they are. The exit status is 1 if more of the epoch's clips were seen to fail than the \
    dataset's failure budget allows: 5% by default.")]
pub struct Arguments {
    #[command(flatten)]
    dataset: Dataset,
    /// The PNG file to write; only an earlier preview is replaced
    #[arg(long, value_name = "F.png", default_value = "preview.png")]
    out: PathBuf,
    /// Clips to show
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..=256))]
    clips: u16,
    /// The most frames to show of each clip, spread evenly
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = positive)]
    columns: usize,
    /// Show larger frames at this height
    #[arg(long, value_name = "PIXELS", default_value_t = 112, value_parser = clap::value_parser!(u16).range(16..=2160))]
    height: u16,
    /// Print this field, such as a caption, above each clip; can be given several times
    #[arg(long, value_name = "NAME")]
    field: Vec<String>,
    /// The epoch to show
    #[arg(long, value_name = "N", default_value_t = 0)]
    epoch: u64,
    #[command(flatten)]
    loader: Loader,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<()> {
    check_may_replace(&arguments.out, Format::Png)?;
    let catalog = arguments.dataset.open()?;
    let builder = arguments.loader.builder(&catalog)?;
    let failure_budget = builder.resolve()?.failure_budget;
    let builder = builder.clip_tolerance(Tolerance::Unlimited).failure_budget(Tolerance::Unlimited);
    let mut epoch = builder.drop_last(false).without_clip_cache().build()?.epoch(arguments.epoch);

    let wanted = usize::from(arguments.clips);
    let mut preview = Preview::new().clips(wanted).columns(arguments.columns).height(arguments.height.into());
    for name in &arguments.field {
        preview = preview.field(name);
    }
    let mut clips = Vec::new();
    let bar = progress_bar(wanted, "clips");
    while clips.len() < wanted
        && let Some(batch) = epoch.next().transpose()?
    {
        preview.add(&batch)?;
        clips.extend(batch.clips.into_iter().take(wanted - clips.len()));
        bar.set_position(clips.len() as u64);
    }
    bar.finish_and_clear();
    ensure!(!clips.is_empty(), "no clip could be loaded: {}", epoch.report());
    atomic_file::write(&arguments.out, &preview.to_png()?[..])?;

    let report = epoch.report();
    if json {
        let clips: Value = clips.iter().map(|clip| describe(clip, &arguments.field)).collect();
        say!("{}", json!({ "out": arguments.out.to_string_lossy(), "clips": clips, "faults": report.faults }));
    } else {
        print(&clips, &report.faults, arguments)?;
    }
    if let Some(Fault { file, cause, .. }) = report.faults.iter().find(|fault| fault.error.is_some()) {
        let EpochReport { failed_clips, planned_clips, .. } = *report;
        ensure!(
            failure_budget.allows(failed_clips, planned_clips),
            "{failed_clips} of the epoch's {planned_clips} clips failed and are not shown, such as {file}: {cause}"
        );
    }
    Ok(())
}

fn print(clips: &[ClipInfo], faults: &[Fault], arguments: &Arguments) -> Result<()> {
    // The picture's font lacks most scripts, and its room is short.
    for clip in clips {
        for name in &arguments.field {
            if let Some(value) = clip.field(name).map(Field::without_secrets) {
                say!("{}: {name}: {value}", clip.source);
            }
        }
    }
    for fault in faults {
        say!("{}: {}", fault.file, fault.cause);
    }
    say!("{}: {} clips", arguments.out.display(), clips.len());
    Ok(())
}

fn describe(clip: &ClipInfo, fields: &[String]) -> Value {
    let ClipInfo { source, label, indices, times, damaged, padding, .. } = clip;
    let mut object = json!({
        "path": source.name(), "label": label, "indices": indices, "times": times, "damaged": damaged, "padding": padding
    });
    if !fields.is_empty() {
        let member = |name: &String| (name.clone(), json!(clip.field(name).map(Field::without_secrets)));
        object["fields"] = fields.iter().map(member).collect::<Map<_, _>>().into();
    }
    object
}
