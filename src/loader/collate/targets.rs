//! What a training recipe adds to a batch: its mixing, soft labels and masks.

use tch::Tensor;

use super::labels::Labeling;
use super::mixing::partner_row;
use crate::base::draws::Purpose;
use crate::base::error::{Error, Result, require};
use crate::catalog::{Catalog, Label, LabelKind};
use crate::config::{Config, Mode};
use crate::loader::batch::Mask;
use crate::loader::clip_info::ClipInfo;
use crate::loader::plan::{Planner, SampleId};
use crate::media::augment::{Masking, Mix, MixUp};

const MOST_MASKS: usize = 256;

#[derive(Default)]
pub(in crate::loader) struct Targets {
    mixup: Option<MixUp>,
    /// `Some` if there are soft labels.
    smoothing: Option<f64>,
    maskings: Vec<Masking>,
}

impl Targets {
    /// Evaluation neither mixes nor smooths.
    pub fn new(planner: &Planner, settings: &Config, has_hook: bool) -> Result<Self> {
        settings.mixup.as_ref().map(MixUp::check).transpose()?;
        let amount = settings.label_smoothing.unwrap_or(0.0);
        require!((0.0..=1.0).contains(&amount), "label_smoothing must be from 0 to 1, not {amount}");
        let is_training = planner.mode == Mode::Training;
        let mixup = settings.mixup.filter(|mixup| is_training && !mixup.is_off());
        let is_asked_for = settings.mixup.is_some() || settings.label_smoothing.is_some();
        let has_classes = matches!(planner.catalog.label_kind(), LabelKind::Class | LabelKind::Classes);
        // With both turned off, a preset also serves videos without classes.
        let is_soft = is_training && (mixup.is_some() || amount > 0.0 || is_asked_for && has_classes);
        if is_soft {
            check_classes(&planner.catalog)?;
        }
        if mixup.is_some() {
            check_mixable(planner, has_hook)?;
        }
        let maskings = settings.masks.clone().unwrap_or_default();
        require!(maskings.len() <= MOST_MASKS, "there can be at most {MOST_MASKS} masks");
        for masking in &maskings {
            masking.check()?;
            for view in planner.all_views().filter(|_| !has_hook) {
                if let Some((frames, size)) = view.frames.count().zip(view.transform.fixed_size()) {
                    masking.grid(frames, size)?;
                }
            }
        }
        Ok(Self { mixup, smoothing: is_soft.then_some(amount), maskings })
    }

    pub fn mixes(&self) -> bool {
        self.mixup.is_some()
    }

    /// For the batch that starts with this sample.
    pub fn mix(&self, first: &SampleId) -> Mix {
        self.mixup
            .map_or(Mix::None, |mixup| mixup.draw(&mut first.seed.draws(Purpose::MixUp, first.visit, first.number)))
    }

    pub fn soft_labels(&self, labeling: &Labeling, clips: &[ClipInfo], mix: Mix) -> Result<Option<Tensor>> {
        let Some(smoothing) = self.smoothing else { return Ok(None) };
        let classes = labeling.class_count;
        let hard = labeling.multi_hot(clips.iter().map(|clip| clip.label.classes()))?;
        let own_share = mix.own_share(clips[0].geometry.size());
        let mut soft = Vec::with_capacity(hard.len());
        for row in 0..clips.len() {
            let partner = partner_row(row, clips.len());
            for class in 0..classes {
                let [own, other] = [row, partner].map(|row| f64::from(hard[row * classes + class]));
                let mixed = own_share * own + (1.0 - own_share) * other;
                soft.push((mixed * (1.0 - smoothing) + smoothing / classes as f64) as f32);
            }
        }
        Ok(Some(Tensor::f_from_slice(&soft)?.f_view([clips.len() as i64, classes as i64])?))
    }

    /// For one view of these samples, whose clips have this many frames and this size.
    pub fn masks(&self, ids: &[SampleId], view: usize, frames: usize, size: [usize; 2]) -> Result<Vec<Mask>> {
        let mut masks = Vec::new();
        for (number, masking) in self.maskings.iter().enumerate() {
            let draws =
                |purpose, id: &SampleId| id.seed.draws_in((number << 8 | view) as u16, purpose, id.visit, id.number);
            let grid @ [times, down, across] = masking.grid(frames, size)?;
            let drawn =
                masking.draw(grid, draws(Purpose::MaskShape, &ids[0]), ids.iter().map(|id| draws(Purpose::Mask, id)));
            let rows = ids.len() as i64;
            masks.push(Mask {
                hidden: Tensor::f_from_slice(&drawn.hidden)?.f_view([
                    rows,
                    times as i64,
                    down as i64,
                    across as i64,
                ])?,
                context: Tensor::f_from_slice(&drawn.context)?.f_view([rows, drawn.context_len as i64])?,
                target: Tensor::f_from_slice(&drawn.target)?.f_view([rows, drawn.target_len as i64])?,
            });
        }
        Ok(masks)
    }
}

/// A clip without a class would leave its row, and its partner's, summing to less than 1.
fn check_classes(catalog: &Catalog) -> Result<()> {
    let lacks_class = |&entry: &usize| !matches!(catalog.label(entry), Label::Class(_) | Label::Classes(_));
    let Some(entry) = (0..catalog.len()).find(lacks_class) else { return Ok(()) };
    let message = "mixup and label_smoothing, which the VideoMAE preset turns on, need videos with classes, but this has \
                   none: filter it out, or set mixup's probability and label_smoothing to 0";
    Err(Error::argument(message).in_file(catalog.source(entry)))
}

fn check_mixable(planner: &Planner, has_hook: bool) -> Result<()> {
    const WAY_OUT: &str = "turn it off with a probability of 0";
    let catalog = &planner.catalog;
    require!(
        !has_hook,
        "mixup works on clips in their batch, but a hook takes them out of it: drop the hook, or {WAY_OUT}"
    );
    require!(
        planner.audio.is_none(),
        "mixup does not mix audio, which would not match the labels: drop the audio, or {WAY_OUT}"
    );
    require!(
        !catalog.has_boxes() && !catalog.has_labeled_segments(),
        "mixup cannot mix the entries' boxes or labelled segments: {WAY_OUT}"
    );
    for views in &planner.shapes {
        require!(
            views.iter().flat_map(|view| &view.outputs).all(|output| output.shape.is_some()),
            "mixup needs clips of one shape: fix the number of frames, and end the transform's geometry with a size"
        );
        require!(
            views.iter().all(|view| view.transform.fixed_size() == views[0].transform.fixed_size()),
            "mixup needs views of one size, so that one label holds for all of them"
        );
    }
    Ok(())
}
