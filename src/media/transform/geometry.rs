//! Where a clip's pixels come from.

use serde::{Deserialize, Serialize};

use super::affine::{Affine, Point};
use super::axis::Axis;

/// How a clip relates to its video: the crop, scale, flip and padding that its transform chose.
///
/// Coordinates are in pixels, from the top left corner, and name edges: the first pixel reaches from 0 to 1. The
/// source is the upright video. Points are `[x, y]`, boxes `[x1, y1, x2, y2]`, and sizes `[width, height]`.
///
/// ```
/// use tch_video::Geometry;
///
/// /// A detector's boxes, as they lie in the video.
/// fn in_the_video(geometry: &Geometry, detections: &[[f64; 4]]) -> Vec<[f64; 4]> {
///     detections.iter().map(|&corners| geometry.box_to_source(corners)).collect()
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Geometry {
    source_size: [usize; 2],
    size: [usize; 2],
    /// From the resampled frame to the source.
    resampling: Affine,
    /// The part of the resampled frame that is not padding.
    content: [usize; 4],
    /// What is then done to that frame, in order. Each leads from its result back to its input.
    warps: Vec<Affine>,
}

impl Geometry {
    /// The axes refer to `nominal_size`, to which the source is scaled first.
    pub(super) fn new(axes: &[Axis; 2], nominal_size: [usize; 2], source_size: [usize; 2], warps: Vec<Affine>) -> Self {
        let [across, down] = axes;
        let [x_growth, y_growth] = [0, 1].map(|axis| source_size[axis] as f64 / nominal_size[axis] as f64);
        Self {
            source_size,
            size: [across.len, down.len],
            resampling: Affine([
                [across.step * x_growth, 0.0, across.origin * x_growth],
                [0.0, down.step * y_growth, down.origin * y_growth],
            ]),
            content: [across.content.start, down.content.start, across.content.end, down.content.end],
            warps,
        }
    }

    /// The size of the upright video.
    pub fn source_size(&self) -> [usize; 2] {
        self.source_size
    }

    /// The size of the clip's frames.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// The box of the source that was kept.
    pub fn crop(&self) -> [f64; 4] {
        bounds(&corners(self.content.map(|edge| edge as f64)).map(|corner| self.resampling.apply(corner)))
    }

    /// The clip's pixels for each pixel of the source, across and down.
    pub fn scale(&self) -> [f64; 2] {
        [0, 1].map(|axis| 1.0 / self.resampling.0[axis][axis].abs())
    }

    /// Whether left and right are exchanged.
    pub fn is_flipped(&self) -> bool {
        self.resampling.0[0][0] < 0.0
    }

    /// The pixels of padding on the left, top, right and bottom.
    pub fn padding(&self) -> [usize; 4] {
        let [left, top, right, bottom] = self.content;
        [left, top, self.size[0] - right, self.size[1] - bottom]
    }

    /// Whether augmentation rotated, sheared or moved the picture after the crop, scale, flip and padding. Those four
    /// do not show it; the matrix, points and boxes do.
    pub fn is_warped(&self) -> bool {
        !self.warps.is_empty()
    }

    /// The whole map from the source to the clip. Its rows give x and y, from `[x, y, 1]`.
    pub fn matrix(&self) -> [[f64; 3]; 2] {
        self.to_source().inverse().0
    }

    /// Where a point of the source lands. That may be outside the clip.
    pub fn point_to_clip(&self, point: [f64; 2]) -> [f64; 2] {
        self.to_source().inverse().apply(point)
    }

    /// Where a point of the clip lies in the source.
    pub fn point_to_source(&self, point: [f64; 2]) -> [f64; 2] {
        self.to_source().apply(point)
    }

    /// The smallest box around where a box of the source lands. It may reach outside the clip.
    pub fn box_to_clip(&self, source_box: [f64; 4]) -> [f64; 4] {
        bounds(&corners(source_box).map(|corner| self.point_to_clip(corner)))
    }

    /// The smallest box of the source around a box of the clip.
    pub fn box_to_source(&self, clip_box: [f64; 4]) -> [f64; 4] {
        bounds(&corners(clip_box).map(|corner| self.point_to_source(corner)))
    }

    /// The smallest box around what the clip shows of a box of the source. `None` if it shows nothing of it.
    pub fn visible_box(&self, source_box: [f64; 4]) -> Option<[f64; 4]> {
        let frame = [0.0, 0.0, self.size[0] as f64, self.size[1] as f64];
        let mut outline = corners(source_box).to_vec();
        outline = moved_within(&outline, self.resampling.inverse(), self.content.map(|edge| edge as f64));
        // What one step has cut off, the next does not bring back.
        for warp in &self.warps {
            outline = moved_within(&outline, warp.inverse(), frame);
        }
        let [left, top, right, bottom] = bounds(&outline);
        // A box that only touches the crop can leave a sliver of rounding error.
        const LEAST_SIDE: f64 = 1e-6;
        (right - left > LEAST_SIDE && bottom - top > LEAST_SIDE).then_some([left, top, right, bottom])
    }

    /// Whether the clip shows this point of the source.
    pub(crate) fn shows(&self, point: Point) -> bool {
        let is_within = |[x, y]: Point, [left, top, right, bottom]: [usize; 4]| {
            (left as f64..=right as f64).contains(&x) && (top as f64..=bottom as f64).contains(&y)
        };
        let resampled = Some(self.resampling.inverse().apply(point)).filter(|&it| is_within(it, self.content));
        let frame = [0, 0, self.size[0], self.size[1]];
        let warped = |point, warp: &Affine| Some(warp.inverse().apply(point)).filter(|&it| is_within(it, frame));
        resampled.and_then(|point| self.warps.iter().try_fold(point, warped)).is_some()
    }

    fn to_source(&self) -> Affine {
        self.warps.iter().fold(self.resampling, |so_far, warp| so_far.after(*warp))
    }
}

fn corners([left, top, right, bottom]: [f64; 4]) -> [Point; 4] {
    [[left, top], [right, top], [right, bottom], [left, bottom]]
}

fn bounds(points: &[Point]) -> [f64; 4] {
    let least = |axis: usize| points.iter().map(|point| point[axis]).fold(f64::INFINITY, f64::min);
    let most = |axis: usize| points.iter().map(|point| point[axis]).fold(f64::NEG_INFINITY, f64::max);
    [least(0), least(1), most(0), most(1)]
}

/// Maps a convex outline, and cuts it to a box.
fn moved_within(outline: &[Point], map: Affine, [left, top, right, bottom]: [f64; 4]) -> Vec<Point> {
    let mut outline: Vec<Point> = outline.iter().map(|&point| map.apply(point)).collect();
    for (axis, edge, inward) in [(0, left, 1.0), (1, top, 1.0), (0, right, -1.0), (1, bottom, -1.0)] {
        let is_inside = |point: Point| (point[axis] - edge) * inward >= 0.0;
        let mut kept = Vec::new();
        for (&from, &to) in outline.iter().zip(outline.iter().cycle().skip(1)) {
            if is_inside(from) {
                kept.push(from);
            }
            if is_inside(from) != is_inside(to) {
                let share = (edge - from[axis]) / (to[axis] - from[axis]);
                let mut crossing = [edge; 2];
                crossing[1 - axis] = from[1 - axis] + share * (to[1 - axis] - from[1 - axis]);
                kept.push(crossing);
            }
        }
        outline = kept;
    }
    outline
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_near<const N: usize>(got: [f64; N], wanted: [f64; N]) {
        assert!(got.iter().zip(wanted).all(|(got, wanted)| (got - wanted).abs() < 1e-9), "{got:?}, not {wanted:?}");
    }

    /// Of 320x240: 100x50 at 20,30, doubled, padded to 200x120 and mirrored.
    fn example(source_size: [usize; 2], warps: Vec<Affine>) -> Geometry {
        let [mut across, mut down] = [320, 240].map(Axis::whole);
        across.crop(20, 100);
        down.crop(30, 50);
        across.resize(200);
        down.resize(100);
        down.pad(120);
        across.flip();
        Geometry::new(&[across, down], [320, 240], source_size, warps)
    }

    #[test]
    fn it_reports_each_step_and_maps_both_ways() {
        let geometry = example([320, 240], Vec::new());
        assert_eq!((geometry.size(), geometry.padding(), geometry.is_flipped()), ([200, 120], [0, 10, 0, 10], true));
        assert_near(geometry.crop(), [20.0, 30.0, 120.0, 80.0]);
        assert_near(geometry.scale(), [2.0, 2.0]);
        assert_near(geometry.matrix()[0], [-2.0, 0.0, 240.0]);
        assert_near(geometry.point_to_clip([20.0, 30.0]), [200.0, 10.0]);
        assert_near(geometry.box_to_clip([0.0, 0.0, 30.0, 40.0]), [180.0, -50.0, 240.0, 30.0]);
        assert_near(geometry.box_to_source([180.0, -50.0, 240.0, 30.0]), [0.0, 0.0, 30.0, 40.0]);
        assert_near(geometry.visible_box([0.0, 0.0, 30.0, 40.0]).unwrap(), [180.0, 10.0, 200.0, 30.0]);
        // It would land on the padding.
        assert_eq!(geometry.visible_box([30.0, 26.0, 60.0, 30.0]), None);
    }

    #[test]
    fn a_source_of_another_size_shows_the_same_part() {
        let geometry = example([640, 120], Vec::new());
        assert_near(geometry.crop(), [40.0, 15.0, 240.0, 40.0]);
        assert_near(geometry.scale(), [1.0, 4.0]);
    }

    #[test]
    fn warps_apply_in_their_order() {
        let moving_left = Affine([[1.0, 0.0, 40.0], [0.0, 1.0, 0.0]]);
        let shearing_up = Affine([[1.0, 0.0, 0.0], [0.25, 1.0, 0.0]]);
        // The point is at 100, 60 before them.
        assert_near(example([320, 240], vec![moving_left, shearing_up]).point_to_clip([70.0, 55.0]), [60.0, 45.0]);
        assert_near(example([320, 240], vec![shearing_up, moving_left]).point_to_clip([70.0, 55.0]), [60.0, 35.0]);
    }

    #[test]
    fn a_warp_does_not_bring_back_what_was_cut_off() {
        let moving = |right: f64| Affine([[1.0, 0.0, -right], [0.0, 1.0, 0.0]]);
        let geometry = example([320, 240], vec![moving(150.0), moving(-100.0)]);
        assert_near(geometry.box_to_clip([20.0, 30.0, 120.0, 80.0]), [50.0, 10.0, 250.0, 110.0]);
        assert_near(geometry.visible_box([0.0, 0.0, 320.0, 240.0]).unwrap(), [50.0, 10.0, 100.0, 110.0]);
    }
}
