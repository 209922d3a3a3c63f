use std::collections::BTreeSet;

use tch_video::LabeledSegment;

use super::*;

#[test]
fn hooks_chain_and_their_tensors_depend_on_the_sample_and_the_epoch_alone() {
    let builder = of_entries(plain_entries(3)).sampler(Sampler::random(2)).batch_size(2);
    let builder = builder.views([View::new("a"), View::new("b")]).hook(|sample| {
        let drawn = sample.random.between(0.0..1.0);
        sample.insert("drawn", Tensor::from_slice(&[drawn, sample.epoch as f64]));
        Ok(())
    });
    let builder = builder.hook(|sample| {
        let doubled = sample.tensor("drawn")? * 2;
        let other = sample.view("b")?;
        other.video = other.video.zeros_like();
        other.insert("doubled", doubled);
        Ok(())
    });
    let drawn = |workers, epoch| {
        let batches = all(builder.clone().workers(workers).build().unwrap().epoch(epoch));
        for batch in &batches {
            let other = batch.view("b").unwrap();
            assert_eq!(&(batch.tensor("drawn").unwrap() * 2), other.tensor("doubled").unwrap());
            assert!(other.video.max().double_value(&[]) == 0.0 && batch.video.max().double_value(&[]) > 0.0);
        }
        batches.iter().flat_map(|batch| values(batch.tensor("drawn").unwrap())).collect::<Vec<_>>()
    };
    let (first, later) = (drawn(1, 0), drawn(1, 7));
    assert_eq!((&first, later[1]), (&drawn(3, 0), 7.0));
    assert_eq!(first.iter().chain(&later).step_by(2).map(|it| it.to_bits()).collect::<BTreeSet<_>>().len(), 12);
}

#[test]
fn a_hook_that_keeps_some_frames_gets_matching_masks_and_labels() {
    let entry =
        Entry::new(corpus(PLAIN)).with_segment(0.0, 0.4).with_labeled_segments([LabeledSegment::new(0.3, 1.0, 0)]);
    let builder = of_entries(vec![entry; 2]).frames(Frames::strided(4, 4)).mode(Mode::Evaluation).batch_size(2);
    let selecting = builder.clone().hook(|sample| Ok(sample.select_frames(&[3, 1, 2][..2 + sample.info.video_id])?));
    let batch = &load(&selecting)[0];
    assert_eq!([0, 1].map(|row| frame_numbers(&batch.video.get(row))), [[8, 4, 4], [8, 4, 8]]);
    assert_eq!(values(&batch.padding), [1.0, 0.0, 1.0, 1.0, 0.0, 0.0]);
    assert_eq!(values(batch.frame_labels.as_ref().unwrap()), [1.0, 0.0, 0.0, 1.0, 0.0, 1.0]);

    for kept in [2, 3] {
        let narrowing = builder.clone().hook(move |sample| {
            sample.video = sample.video.narrow(1, 0, kept).narrow(2, 0, 4);
            Ok(())
        });
        assert_refused(narrowing, "select_frames");
    }
    let truncating = builder.clone().hook(|sample| {
        sample.info.times.truncate(1);
        Ok(())
    });
    assert_refused(truncating, "different lengths");
    let permuting = builder.hook(|sample| {
        sample.video = sample.video.permute([1, 2, 3, 0]);
        Ok(())
    });
    assert_eq!(load(&permuting)[0].video.size(), [2, 4, 24, 40, 3]);
}

#[test]
fn a_hook_may_change_the_kind_of_label_for_all_clips() {
    let relabeling = |label: fn(usize) -> Label| {
        of_entries(plain_entries(2)).mode(Mode::Evaluation).batch_size(2).hook(move |sample| {
            sample.info.label = label(sample.info.video_id);
            Ok(())
        })
    };
    assert_eq!(values(&load(&relabeling(|video| Label::Score(video as f64 + 0.5)))[0].labels), [0.5, 1.5]);
    assert_eq!(values(&load(&relabeling(|video| Label::Classes(vec![video, 1])))[0].labels), [1.0, 1.0, 0.0, 1.0]);
    assert_refused(relabeling(|video| [Label::Class(0), Label::Score(1.0)][video].clone()), "the same kind");
    assert_refused(relabeling(|_| Label::Classes(vec![5])), "with_classes");
}

#[test]
fn tensors_of_differing_lengths_are_padded_and_those_that_cannot_be_stacked_are_named() {
    let inserting = |name: fn(usize) -> &'static str, shape: [i64; 2]| {
        of_entries(plain_entries(3)).mode(Mode::Evaluation).batch_size(3).hook(move |sample| {
            let video = sample.info.video_id;
            sample.insert(name(video), Tensor::from_slice(&vec![7; 2 * [1, 0, 2][video]]).reshape(shape));
            Ok(())
        })
    };
    let batch = load(&inserting(|_| "tokens", [-1, 2])).remove(0);
    assert_eq!(batch.tensor("tokens").unwrap().size(), [3, 2, 2]);
    assert_eq!(values(batch.tensor("tokens").unwrap()), [7, 7, 0, 0, 0, 0, 0, 0, 7, 7, 7, 7].map(f64::from));
    assert_eq!(values(batch.tensor_mask("tokens").unwrap()), [1, 0, 0, 0, 1, 1].map(f64::from));
    assert_refused(inserting(|_| "tokens", [2, -1]), "only the first dimension is padded");
    assert_refused(inserting(|video| ["a", "b", "a"][video], [-1, 2]), "the same tensors");
}

#[test]
fn a_field_that_is_not_collated_is_named_with_the_setting_that_would() {
    let builder = of_entries([Entry::new(corpus(PLAIN)).with_field("pose", [1.0, 2.0])]);
    let error = load(&builder)[0].tensor("pose").unwrap_err();
    assert!(error.message().contains("collate_fields"), "{error}");
    assert_refused(builder.hook(|sample| Ok(sample.tensor("pose").map(drop)?)), "collate_fields");
}

#[test]
fn a_hook_works_in_the_batchs_own_memory() {
    let builder = of_entries(plain_entries(3)).batch_size(3);
    let negating = builder.clone().hook(|sample| {
        sample.video *= -1;
        sample.insert("address", Tensor::from(sample.video.data_ptr() as i64));
        Ok(())
    });
    let batch = load(&negating).remove(0);
    assert_eq!(batch.video, -&load(&builder)[0].video);
    let addresses: Vec<i64> = batch.tensor("address").unwrap().try_into().unwrap();
    assert_eq!(addresses, [0, 1, 2].map(|row| batch.video.get(row).data_ptr() as i64));
}

#[test]
fn a_tensor_that_a_hook_keeps_or_shares_is_not_changed_and_does_not_change_the_batch() {
    let builder = of_entries(plain_entries(4)).batch_size(4);
    let mixing = |builder: ClipDatasetBuilder| builder.mixup(tch_video::MixUp::default());
    let (keep, kept) = std::sync::mpsc::channel();
    let keeping = builder.clone().hook(move |sample| {
        keep.send((sample.info.video_id, sample.video.shallow_clone())).unwrap();
        Ok(())
    });
    let mixed = load(&mixing(keeping)).remove(0);
    let plain = load(&builder).remove(0);
    for (video, mut tensor) in kept.iter() {
        let row = plain.clips.iter().position(|clip| clip.video_id == video).unwrap();
        assert_eq!(tensor, plain.video.get(row as i64));
        tensor *= 0;
    }
    assert_eq!(mixed.video, load(&mixing(builder))[0].video);
}

#[test]
fn a_hook_reads_collated_fields_and_replaces_them_by_tensor_or_by_info() {
    let entry = |number: i32| {
        let entry = Entry::new(corpus(PLAIN)).with_field("action", [f64::from(number) + 0.5, -2.0]);
        entry.with_field("step", number).with_field("reward", 0.25)
    };
    let builder = of_entries((0..2).map(entry)).mode(Mode::Evaluation).batch_size(2);
    let builder = builder.collate_fields(["action", "step", "reward"]).hook(|sample| {
        let scaled = sample.tensor("action")? * 2.0;
        sample.insert("action", scaled);
        let step = sample.tensor("step")?.int64_value(&[]) + 10;
        sample.info.fields = Entry::new("").with_field("step", step).with_field("reward", 0.25).fields().clone();
        Ok(())
    });
    let builder = builder.hook(|sample| {
        let sum = sample.tensor("action")? + sample.tensor("step")?;
        sample.insert("sum", sum);
        Ok(())
    });
    let batch = load(&builder).remove(0);
    let found = ["action", "step", "reward", "sum"].map(|name| values(batch.tensor(name).unwrap()));
    assert_eq!(found, [&[1.0, -4.0, 3.0, -4.0][..], &[10.0, 11.0], &[0.25; 2], &[11.0, 6.0, 14.0, 7.0]]);
}

#[test]
fn a_hook_may_swap_the_tensors_of_two_views() {
    let builder = of_entries(plain_entries(4)).batch_size(4).mixup(tch_video::MixUp::default());
    let builder = builder.views([View::new("a"), View::new("b").own_moment()]);
    let swapping = builder.clone().hook(|sample| {
        let own = sample.video.shallow_clone();
        sample.video = std::mem::replace(&mut sample.view("b")?.video, own);
        Ok(())
    });
    let swapped = load(&swapping).remove(0);
    let plain = load(&builder).remove(0);
    assert_ne!(plain.video, swapped.video);
    assert_eq!((&swapped.video, &swapped.view("b").unwrap().video), (&plain.view("b").unwrap().video, &plain.video));
}

#[test]
fn a_hook_that_gives_clips_their_size_needs_no_batch_of_whole_pictures() {
    use std::sync::{Arc, Mutex};

    use tch_video::engine::{Allocator, Array, Destination, Dtype, Framework};

    #[derive(Clone, Default)]
    struct Watched(Arc<Mutex<Vec<Vec<usize>>>>);

    impl Allocator for Watched {
        fn allocate(&self, shape: &[usize], _: Dtype) -> tch_video::Result<Array> {
            self.0.lock().unwrap().push(shape.to_vec());
            Ok(Array::from_slice(&vec![0.0f32; shape.iter().product()])?.reshaped(shape))
        }
    }

    impl Destination<Tensor> for Watched {
        fn allocator(&self) -> Option<Arc<dyn Allocator>> {
            Some(Arc::new(self.clone()))
        }

        fn deliver(&self, array: Array) -> tch_video::Result<Tensor> {
            Tensor::from_array(array)
        }
    }

    let watched = Watched::default();
    let builder = of_entries(plain_entries(2)).transform(Transform::new()).batch_size(2);
    load(&builder.destination(Ok(watched.clone())).hook(|sample| {
        sample.video = sample.video.narrow(2, 0, 8).narrow(3, 0, 8);
        Ok(())
    }));
    assert_eq!(*watched.0.lock().unwrap(), [[2, 3, 4, 8, 8]]);
}

#[test]
fn audio_of_half_precision_is_refused_with_the_kinds_that_serve() {
    let halving = of_entries(plain_entries(1)).audio(0.1, 8000).hook(|sample| {
        sample.audio = Some(Tensor::zeros([800], (Kind::Half, tch_video::tch::Device::Cpu)));
        Ok(())
    });
    assert_refused(halving, "f32 or f64");
}

#[test]
fn boxes_from_a_hook_are_not_left_on_mixed_clips() {
    let adding = of_entries(plain_entries(2)).batch_size(2).hook(|sample| {
        sample.info.boxes.push(tch_video::LabeledBox::new([1.0, 2.0, 9.0, 8.0], Label::Class(0)));
        Ok(())
    });
    assert_eq!(load(&adding)[0].boxes.as_ref().unwrap().size(), [2, 5]);
    assert_refused(adding.mixup(tch_video::MixUp::default()), "boxes that the hook has added");
}
