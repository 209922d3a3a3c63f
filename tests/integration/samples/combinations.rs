//! Features that are drawn at random, against a naive loader that computes what each batch must hold.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rand::RngExt;
use tch_video::{Bucket, ClipRequest, LabeledSegment, Layout, MixUp, ResumeState};

use super::*;

const ENTRIES: usize = 7;
pub const FRAMES: usize = 30;
const STRIDE: usize = 2;
const AUDIO_SAMPLES: i64 = 1600;

/// Red, green and blue tell a pixel's x, y and frame, and the sound tells the time.
pub fn telling_video(path: PathBuf, [width, height]: [usize; 2]) -> PathBuf {
    let pixel = |n: usize| [3 * (n % width), 3 * (n / width % height), 8 * (n / width / height)].map(|it| it as u8);
    let raw = path.with_extension("raw");
    std::fs::write(&raw, (0..width * height * FRAMES).flat_map(pixel).collect::<Vec<u8>>()).unwrap();
    let inputs =
        format!("-f rawvideo -pix_fmt rgb24 -s {width}x{height} -r 25 -i {{}} -f lavfi -i aevalsrc=t/2:s=8000:d=1.2");
    ffmpeg(&format!("{inputs} -c:v ffv1 -c:a pcm_s16le {{}}"), &[&raw, &path]);
    path
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Hook {
    None,
    InPlace,
    Replacing,
    Cropping,
}

#[derive(Clone, Debug)]
struct Features {
    requests: bool,
    buckets: bool,
    crop: usize,
    layout: Layout,
    slow: bool,
    views: bool,
    audio: bool,
    hook: Hook,
    mixup: Option<MixUp>,
    clips: usize,
    copies: usize,
    shuffle_buffer: usize,
    keeps_videos: bool,
    cache: bool,
    /// Before and after resuming.
    ranks: [usize; 2],
    steps_before: usize,
    workers: usize,
    memory_budget: u64,
}

impl Features {
    fn draw(seed: u64) -> Self {
        let mut random = random(seed);
        let requests = random.random_bool(0.25);
        Self {
            requests,
            buckets: random.random(),
            crop: random.random_range(0..3),
            layout: [Layout::Cthw, Layout::Tchw, Layout::Thwc][random.random_range(0..3)],
            slow: random.random(),
            views: random.random(),
            audio: random.random(),
            hook: [Hook::None, Hook::InPlace, Hook::Replacing, Hook::Cropping][random.random_range(0..4)],
            mixup: [None, Some(MixUp::new(2.0, 0.0)), Some(MixUp::new(0.0, 1.0))][random.random_range(0..3)],
            clips: if requests { 1 } else { random.random_range(1..3) },
            copies: random.random_range(1..3),
            shuffle_buffer: random.random_range(0..2) * 7,
            keeps_videos: random.random(),
            cache: random.random_bool(0.3),
            ranks: [random.random_range(1..4), random.random_range(1..4)],
            steps_before: random.random_range(0..3),
            workers: random.random_range(1..4),
            memory_budget: if random.random() { 0 } else { 1 << 30 },
        }
    }

    fn builder(&self, videos: &[PathBuf; 2], cache: &Path) -> ClipDatasetBuilder {
        let request = |number: usize| {
            let request = ClipRequest::frames(&videos[number % 2], requested_frames(number));
            request.with_label(Label::Class(number)).with_field("pose", [number as f64, 0.5])
        };
        let entry = |number: usize| {
            let entry = Entry::new(&videos[number % 2]).with_label(Label::Class(number));
            entry
                .with_field("pose", [number as f64, 0.5])
                .with_labeled_segments([LabeledSegment::new(0.5, 2.0, number)])
        };
        let mut builder = match self.requests {
            true => ClipDataset::from_requests((0..ENTRIES).map(request)).shuffle(true),
            false => of_entries((0..ENTRIES).map(entry)).sampler(Sampler::random(self.clips)),
        };
        let crops = [
            Transform::new().cover(16),
            Transform::new().random_crop(16),
            Transform::new().random_resized_crop_with(16, 0.4..=1.0, 0.75..=1.3),
        ];
        let frames = Frames::strided(4, STRIDE);
        builder = builder
            .frames(if self.slow { frames.slow_pathway(2) } else { frames })
            .transform(crops[self.crop].clone().random_flip(0.5).layout(self.layout))
            .collate_fields(["pose"])
            .repeated_augmentation(self.copies)
            .shuffle_buffer(self.shuffle_buffer)
            .keep_videos_on_rank(self.keeps_videos)
            .batch_size(3)
            .workers(self.workers)
            .memory_budget(self.memory_budget)
            .failure_budget(Tolerance::Strict);
        if self.buckets {
            builder = builder.buckets([Bucket::new(4, (24, 12), 4), Bucket::new(4, (12, 24), 3)]);
        }
        if self.views {
            let small = View::new("small").transform(Transform::new().resize(10).layout(self.layout));
            builder = builder.views([View::new("main"), small, View::new("twin").same_choices_as("main")]);
        }
        if self.audio {
            builder = builder.audio(0.2, 8000);
        }
        if self.cache {
            builder = builder.clip_cache(ClipCache::new(cache, 1 << 28).epochs(2));
        }
        if let Some(mixup) = self.mixup {
            builder = builder.mixup(mixup);
        }
        let Self { hook, layout, .. } = *self;
        if hook == Hook::None {
            return builder;
        }
        builder.hook(move |sample| {
            match hook {
                Hook::InPlace => sample.video *= 0.5,
                Hook::Replacing => sample.video = sample.video.square() / 255.0,
                _ => sample.video = sample.video.narrow(if layout == Layout::Thwc { 2 } else { 3 }, 0, 8),
            }
            let pose = sample.tensor("pose")? + 100.0;
            sample.insert("pose", pose);
            Ok(())
        })
    }

    /// The naive loader's row before mixing, as `[3, T, H, W]`.
    fn pixels(clip: &ClipInfo, frames: &[usize], hook: Hook) -> Tensor {
        let [width, height] = clip.geometry.size();
        let level = |n: usize| {
            let source = clip.geometry.point_to_source([(n % width) as f64 + 0.5, (n / width % height) as f64 + 0.5]);
            let frame = frames[n / width / height % frames.len()];
            [3.0 * (source[0] - 0.5), 3.0 * (source[1] - 0.5), 8.0 * frame as f64][n / width / height / frames.len()]
        };
        let levels: Vec<f64> = (0..3 * frames.len() * height * width).map(level).collect();
        let pixels = Tensor::from_slice(&levels).view([3, frames.len(), height, width].map(|len| len as i64));
        match hook {
            Hook::None => pixels,
            Hook::InPlace => pixels * 0.5,
            Hook::Replacing => pixels.square() / 255.0,
            Hook::Cropping => pixels.narrow(3, 0, 8),
        }
    }

    fn check_pixels(&self, found: &Tensor, rows: Vec<Tensor>, own_share: f64) {
        let found = match self.layout {
            Layout::Tchw => found.transpose(1, 2),
            Layout::Thwc => found.permute([0, 4, 1, 2, 3]),
            _ => found.shallow_clone(),
        };
        let own = Tensor::stack(&rows, 0);
        assert_eq!(found.size(), own.size(), "{self:?}");
        // Filters repeat the edge of a crop, where the ramps would go on.
        let error = |wanted: Tensor| (&found - wanted).abs().slice(3, 1, -1, 1).slice(4, 1, -1, 1).amax([1, 2], false);
        let least = match self.mixup {
            Some(mixup) if mixup == MixUp::new(0.0, 1.0) => error(own.flip(0)).minimum(&error(own)),
            _ => error(&own * own_share + own.flip(0) * (1.0 - own_share)),
        };
        assert!(least.max().double_value(&[]) < 2.0, "{self:?}: {}", least.max());
    }

    fn check_view(&self, view: &Batch, hook: Hook) {
        let rows = |row: &dyn Fn(&ClipInfo) -> Tensor| view.clips.iter().map(row).collect::<Vec<_>>();
        let classes = Tensor::stack(&rows(&|clip| Tensor::from(clip.video_id as i64)), 0);
        assert_eq!(view.labels, classes);
        let one_hot = classes.one_hot(ENTRIES as i64).to_kind(Kind::Double);
        // It shows only in a row whose partner has another class.
        let telling_row = (0..view.clips.len())
            .find(|&row| view.clips[row].video_id != view.clips[view.clips.len() - 1 - row].video_id);
        let own_share = match (&view.soft_labels, telling_row) {
            (Some(soft), Some(row)) => soft.double_value(&[row as i64, view.clips[row].video_id as i64]),
            (Some(_), None) if view.clips.len() > 1 => return,
            _ => 1.0,
        };
        let check_mixed = |found: &Tensor, own: Tensor| {
            assert!(difference(found, &(&own * own_share + own.flip(0) * (1.0 - own_share))).1 < 1e-3, "{self:?}");
        };
        assert_eq!(view.soft_labels.is_some(), self.mixup.is_some());
        view.soft_labels.iter().for_each(|soft| check_mixed(soft, one_hot.shallow_clone()));

        self.check_pixels(&view.video, rows(&|clip| Self::pixels(clip, &clip.indices, hook)), own_share);
        assert_eq!((view.slow.is_some(), view.audio.is_some()), (self.slow, self.audio));
        if let Some(slow) = &view.slow {
            self.check_pixels(
                slow,
                rows(&|clip| Self::pixels(clip, &[clip.indices[0], clip.indices[3]], Hook::None)),
                own_share,
            );
        }
        if let Some(audio) = &view.audio {
            let seconds = Tensor::arange(AUDIO_SAMPLES, (Kind::Double, tch_video::tch::Device::Cpu)) / 8000.0;
            check_mixed(audio, Tensor::stack(&rows(&|clip| (&seconds + clip.indices[0] as f64 / 25.0) / 2.0), 0));
        }
        if !self.requests {
            let is_late = |clip: &ClipInfo| {
                Tensor::from_slice(&clip.indices.iter().map(|&it| f64::from(it >= 13)).collect::<Vec<_>>())
            };
            check_mixed(
                view.frame_labels.as_ref().unwrap(),
                Tensor::stack(&rows(&is_late), 0).unsqueeze(2) * one_hot.unsqueeze(1),
            );
        }
    }

    fn check_batch(&self, batch: &Batch) {
        self.check_view(batch, self.hook);
        for clip in &batch.clips {
            let strided: Vec<usize> = (0..4).map(|nth| clip.indices[0] + STRIDE * nth).collect();
            assert_eq!(clip.indices, if self.requests { requested_frames(clip.video_id) } else { strided });
            let size = if self.buckets { [[24, 12], [12, 24]][clip.video_id % 2] } else { [16; 2] };
            assert_eq!(clip.geometry.size(), size, "{self:?}");
        }
        let added = if self.hook == Hook::None { 0.0 } else { 100.0 };
        let poses = batch.clips.iter().flat_map(|clip| [clip.video_id as f64 + added, 0.5 + added]);
        assert!(values(batch.tensor("pose").unwrap()).into_iter().eq(poses));
        assert_eq!(batch.views().count(), if self.views { 3 } else { 0 });
        for (name, view) in batch.views().skip(1) {
            self.check_view(view, Hook::None);
            for (own, main) in view.clips.iter().zip(&batch.clips) {
                assert_eq!(own.indices, main.indices);
                assert!(if name == "twin" { own.geometry == main.geometry } else { own.geometry.size() == [10; 2] });
            }
        }
    }
}

fn requested_frames(entry: usize) -> Vec<usize> {
    vec![entry, entry + 1, entry + 9, entry + 20]
}

/// Each sample's frames and geometry. It fails if one comes twice without being marked.
fn by_identity(batches: &[Batch]) -> BTreeMap<[usize; 3], String> {
    let mut samples = BTreeMap::new();
    for clip in clips(batches).into_iter().filter(|clip| !clip.is_repeat) {
        let looks = format!("{:?}", (&clip.indices, &clip.geometry));
        assert!(samples.insert([clip.video_id, clip.clip_id, clip.copy_id], looks).is_none());
    }
    samples
}

#[test]
fn features_that_are_drawn_at_random_give_what_a_naive_loader_does() {
    let folder = tempfile::tempdir().unwrap();
    let videos = [("wide.mkv", [64, 32]), ("tall.mkv", [32, 64])]
        .map(|(name, size)| telling_video(folder.path().join(name), size));
    for seed in 0..60 {
        let features = Features::draw(seed);
        let builder = features.builder(&videos, &folder.path().join(seed.to_string())).seed(seed);
        let datasets = |ranks| of_ranks(&builder, ranks);
        let mut taken = Vec::new();
        let mut unbroken = Vec::new();
        let mut saved = String::new();
        for dataset in datasets(features.ranks[0]) {
            if features.cache {
                all(dataset.epoch(0));
            }
            let mut epoch = dataset.epoch(1);
            taken.extend(epoch.by_ref().take(features.steps_before).map(Result::unwrap));
            saved = serde_json::to_string(&epoch.state()).unwrap();
            unbroken.extend(epoch.map(Result::unwrap));
        }
        let state: ResumeState = serde_json::from_str(&saved).unwrap();
        let shares: Vec<_> = datasets(features.ranks[1]).iter().map(|it| all(it.resume(&state).unwrap())).collect();
        assert!(shares.iter().all(|share| share.len() == shares[0].len()), "{features:?}");
        let resumed: Vec<Batch> = shares.into_iter().flatten().collect();
        assert_eq!(by_identity(&resumed), by_identity(&unbroken), "{features:?}");

        taken.extend(resumed);
        assert_eq!(by_identity(&taken).len(), ENTRIES * features.clips * features.copies, "{features:?}");
        taken.iter().for_each(|batch| features.check_batch(batch));
    }
}
