//! A transform that takes the finished geometry of another, its leader, and brings only its own size and colours.

use super::operation::Operation;
use super::{Affine, Filter, Look, Step, Transform};
use crate::base::draws::Draws;
use crate::base::error::Result;

impl Transform {
    /// The leader's geometry, and then what scales that to this transform's own size. `as_set` is the leader before
    /// it was fitted to a bucket.
    pub(crate) fn following(&self, leader: &Self, as_set: &Self) -> Self {
        let mut steps: Vec<Step> = leader.geometry().cloned().collect();
        let own: Vec<&Step> = self.geometry().collect();
        if !own.iter().copied().eq(as_set.geometry()) {
            let sized = own.iter().rposition(|step| step.size().is_some());
            steps.extend(sized.and_then(|last| own[last].size()).map(Step::Resize));
            let scales =
                |step: &&Step| !matches!(step, Step::Flip(_)) && (sized.is_some() || !as_set.steps.contains(step));
            steps.extend(own[sized.map_or(0, |last| last + 1)..].iter().copied().filter(scales).cloned());
        }
        steps.extend(self.steps.iter().filter(|step| matches!(step, Step::Jitter(_))).cloned());
        Self { steps, ..self.clone() }
    }

    fn geometry(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| !matches!(step, Step::Jitter(_)))
    }
}

impl Look {
    /// For a transform from [`Transform::following`], with the arguments that give the leader's look. Its colour steps
    /// draw the leader's numbers, so equal ones do the same.
    pub fn following(
        leader: &Transform,
        transform: &Transform,
        source_size: [usize; 2],
        pixel_aspect: f64,
        crop: usize,
        draws: &mut Draws,
    ) -> Result<Self> {
        let mut leading = Self::whole(leader, source_size);
        let mut jitter_draws = None;
        for step in &leader.steps {
            if matches!(step, Step::Jitter(_)) {
                jitter_draws = Some(draws.clone());
            }
            leading.apply(step, pixel_aspect, crop, draws)?;
        }
        let mut look = Self { axes: leading.axes.clone(), ..Self::whole(transform, source_size) };
        let mut own_draws = jitter_draws.unwrap_or_else(|| draws.clone());
        for step in &transform.steps[leader.geometry().count()..] {
            look.apply(step, pixel_aspect, crop, &mut own_draws)?;
        }
        let leading = leading.augment(leader, &mut draws.clone())?;
        Ok(look.augment(transform, draws)?.warped_as(&leading))
    }

    /// With the leader's warps in the places of its own, and any more after them.
    fn warped_as(mut self, leader: &Self) -> Self {
        let [across, down] = [0, 1].map(|axis| leader.size()[axis] as f64 / self.size()[axis] as f64);
        let to_leader = Affine([[across, 0.0, 0.0], [0.0, down, 0.0]]);
        let keeps_values = self.filter == Filter::Nearest && leader.filter != Filter::Nearest;
        let mut warps = leader.augmented.warps().into_iter().map(|warp| {
            let map =
                if leader.size() == self.size() { warp } else { to_leader.inverse().after(warp).after(to_leader) };
            if keeps_values { Operation::Move(map, self.padding_color) } else { Operation::Warp(map) }
        });
        let own = self.augmented.operations.iter();
        let mut operations: Vec<Operation> =
            own.filter_map(|&own| if matches!(own, Operation::Warp(_)) { warps.next() } else { Some(own) }).collect();
        operations.extend(warps);
        self.augmented.operations = operations;
        self
    }
}
