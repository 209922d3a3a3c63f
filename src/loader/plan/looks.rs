//! What a view of a sample looks like: its transform, with the random choices made.

use super::Planner;
use crate::base::draws::Purpose;
use crate::base::error::{Error, Result};
use crate::loader::cameras::{Camera, Tie};
use crate::loader::sample_id::SampleId;
use crate::media::transform::{LabelRule, Look, Step};

impl Planner<'_> {
    pub(super) fn look(self, id: &SampleId, view: usize, frame_count: usize) -> Result<Look> {
        let views = self.views(id);
        let leader = views[view].leader;
        let is_led = leader != view && self.cameras[views[leader].camera].tie != Tie::Absent;
        let frame_count = match is_led && views[leader].transform.depends_on_frame_count() {
            true => self.pick(id, leader, leader)?.0.frames.len(),
            false => frame_count,
        };
        // A follower's video is scaled to the size of its leader's.
        let camera = &self.cameras[views[if is_led { leader } else { view }].camera];
        let is_cropped = camera.is_in_step_with(&self.cameras[0]) || self.settings.requests.is_some();
        let crop = self.settings.crop(id.entry).filter(|_| is_cropped).map(|[corner, size]| Step::Crop(corner, size));
        let first_steps = crop.into_iter().chain(self.grid(id, leader, camera));
        let transform_of = |view: usize| {
            let mut transform = views[view].transform.for_frame_count(frame_count);
            transform.steps.splice(0..0, first_steps.clone());
            if id.is_largest { transform.at_largest() } else { transform }
        };
        let transform = transform_of(view);
        let part = if self.settings.sampler.is_streaming() { 0 } else { id.part };
        let draws = &mut id.draws_of_view(leader, Purpose::Transform, part);
        let (size, pixel_aspect) = (camera.index.size, camera.index.pixel_aspect);
        let look = match leader == view {
            true => Look::new(&transform, size, pixel_aspect, id.crop, draws),
            false => Look::following(&transform_of(leader), &transform, size, pixel_aspect, id.crop, draws),
        };
        Ok(Look { labels: self.label_rule(id, view)?, ..look.map_err(|error| error.in_file(&camera.source))? })
    }

    /// For a view that shows nothing. Unless its transform sets a size, it takes that of the other clips in its batch.
    pub(super) fn blank_look(self, id: &SampleId, view: usize) -> Look {
        let rule = &self.views(id)[view];
        let as_own_video = || Look::fixed(&rule.transform, &self.cameras[0].index).ok().map(|look| look.size());
        let size =
            if self.settings.packing.is_some() { None } else { rule.transform.fixed_size().or_else(as_own_video) };
        Look { labels: rule.labels, ..Look::whole(&rule.transform, size.unwrap_or([1, 1])) }
    }

    /// Has the leader's crops start where a pixel of each smaller follower does, as super-resolution needs.
    fn grid(self, id: &SampleId, leader: usize, camera: &Camera) -> Option<Step> {
        /// Past this, the two sizes are in no simple ratio.
        const LARGEST_CELL: usize = 8;
        let followers = self.views(id).iter().filter(|rule| rule.leader == leader && rule.labels.is_none());
        let shown = followers.map(|rule| &self.cameras[rule.camera]).filter(|other| other.tie != Tie::Absent);
        let cell = |axis: usize| {
            let side = camera.index.size[axis];
            let smaller_sides = shown.clone().map(|other| other.index.size[axis]).filter(move |&other| other < side);
            let holds_whole_pixels =
                |cell: &usize| smaller_sides.clone().all(|other| (cell * other).is_multiple_of(side));
            (1..=LARGEST_CELL).find(holds_whole_pixels).unwrap_or(1)
        };
        Some([0, 1].map(cell)).filter(|&cells| cells != [1, 1]).map(Step::Grid)
    }

    fn check_labels_were_kept(self, entry: usize, labels: &Camera) -> Result<()> {
        let catalog = &self.settings.catalog;
        let cause = if catalog.may_be_rescaled(entry) {
            "an earlier tch-video prepared it, which kept the colours of labels and not their values: prepare it again"
        } else if catalog.original_size(entry).is_some() && labels.index.codec_name == "h264" {
            "it is a lossy copy, as `prepare` takes only a lossless codec for labels: store them as PNG or FFV1"
        } else {
            return Ok(());
        };
        Err(Error::data(cause).in_file(&labels.source))
    }

    fn label_rule(self, id: &SampleId, view: usize) -> Result<Option<LabelRule>> {
        let rule = &self.views(id)[view];
        if rule.labels.is_some() {
            self.check_labels_were_kept(id.entry, &self.cameras[rule.camera])?;
        }
        let Some((labels, name)) = rule.labels.zip(self.camera_name(rule.camera)).filter(|_| rule.is_depth) else {
            return Ok(rule.labels);
        };
        let unscaled = || Error::data("it is depth for another robot, but this one's dataset gives it no unit");
        let depth = self.settings.catalog.depth_scale(id.entry, name);
        let depth = depth.ok_or_else(|| unscaled().in_file(&self.cameras[rule.camera].source))?;
        Ok(Some(LabelRule { depth: Some(depth), ..labels }))
    }
}
