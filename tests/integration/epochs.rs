//! What outlives an epoch: ranges of epochs, shared workers, and the memory budget.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread::ThreadId;
use std::time::Duration;

use tch_video::{Catalog, ClipDataset, ClipDatasetBuilder, Entry, Frames, Mode, Sampler, Source, Transform};

use crate::dataset::{all, are_same, augmenting};
use crate::support::*;

/// Five batches of two samples, which take 1,200 bytes each. The receiver hears of each one that is loaded.
fn telling() -> (ClipDatasetBuilder, Receiver<ThreadId>) {
    let (tell, heard) = channel();
    let builder = ClipDataset::builder(catalog_of(["single_frame.mp4"; 10]))
        .frames(Frames::strided(1, 1))
        .transform(Transform::new().resize(10))
        .batch_size(2)
        .hook(move |_| Ok(tell.send(std::thread::current().id())?));
    (builder, heard)
}

#[test]
fn a_range_gives_the_batches_of_its_epochs_and_can_be_resumed() {
    for prefetch in [1, 3, 20] {
        let dataset = augmenting().prefetch(prefetch).build().unwrap();
        let mut numbers = Vec::new();
        for epoch in dataset.epochs(2..5) {
            numbers.push(epoch.number());
            assert!(are_same(&all(dataset.epoch(epoch.number())), &all(epoch)));
        }
        assert_eq!(numbers, [2, 3, 4]);

        let mut broken_off = dataset.epoch(3);
        broken_off.nth(1);
        let resumed: Vec<_> = dataset.resume_epochs(&broken_off.state(), 5).unwrap().map(all).collect();
        assert!(resumed.len() == 2 && are_same(&resumed[0], &all(broken_off)));
        assert!(are_same(&resumed[1], &all(dataset.epoch(4))));
    }
}

#[test]
fn a_range_loads_into_the_next_epoch_but_not_past_its_end_and_a_lone_epoch_does_not() {
    let (builder, heard) = telling();
    let mut epochs = builder.prefetch(3).build().unwrap().epochs(0..2);
    assert_eq!(epochs.next().unwrap().count(), 5);
    // This would wait for ever unless the next epoch's first three batches were being loaded.
    assert_eq!(heard.iter().take(16).count(), 16);
    assert_eq!(epochs.next().unwrap().count(), 5);
    drop(epochs);
    assert_eq!(heard.iter().count(), 4);

    let (builder, heard) = telling();
    assert_eq!(builder.prefetch(3).build().unwrap().epoch(0).count(), 5);
    assert_eq!(heard.iter().count(), 10);
}

#[test]
fn epochs_share_the_datasets_workers() {
    let (builder, heard) = telling();
    let dataset = builder.workers(2).build().unwrap();
    assert_eq!((0..5).map(|number| dataset.epoch(number).count()).sum::<usize>(), 25);
    assert!(heard.try_iter().collect::<HashSet<_>>().len() <= 2);
}

#[test]
fn epochs_can_be_live_together_and_be_dropped_early() {
    let expected: Vec<_> = augmenting().build().unwrap().epochs(0..4).map(all).collect();
    for budget in [1, u64::MAX] {
        let dataset = augmenting().workers(1).memory_budget(budget).build().unwrap();
        let (first, second): (Vec<_>, Vec<_>) =
            dataset.epoch(0).zip(dataset.epoch(1)).map(|(a, b)| (a.unwrap(), b.unwrap())).unzip();
        assert!(are_same(&first, &expected[0]) && are_same(&second, &expected[1]));

        let mut epochs = dataset.epochs(0..4);
        assert_eq!(epochs.next().unwrap().take(6).count(), 6);
        let [earlier, later] = [epochs.next().unwrap(), epochs.next().unwrap()];
        drop(epochs);
        assert!(are_same(&all(later), &expected[2]) && are_same(&all(earlier), &expected[1]));
    }
}

#[test]
fn the_memory_budget_bounds_what_is_loaded_ahead() {
    for (budget, samples_ahead) in [(0, 2), (4800, 4), (7199, 4), (7200, 6)] {
        let (builder, heard) = telling();
        let mut epoch = builder.prefetch(50).memory_budget(budget).build().unwrap().epoch(0);
        epoch.next().unwrap().unwrap();
        assert_eq!(heard.iter().take(2 + samples_ahead).count(), 2 + samples_ahead);
        // The workers are left to it, so any job beyond the budget would be heard of.
        assert_eq!(heard.recv_timeout(Duration::from_millis(300)), Err(RecvTimeoutError::Timeout), "{budget}");
        assert_eq!(epoch.count(), 4);
        assert_eq!(heard.iter().count(), 10 - 2 - samples_ahead, "{budget}");
    }
}

#[test]
fn the_memory_budget_never_changes_a_batch() {
    let views = augmenting().sampler(Sampler::evenly(10)).transform(Transform::new().short_side(32).three_crop(32));
    let unsized_clips = augmenting().transform(Transform::new().random_short_side(20..=40)).batch_size(1);
    for builder in [augmenting().shuffle_buffer(40), views.mode(Mode::Evaluation), unsized_clips] {
        let expected = all(builder.clone().build().unwrap().epoch(1));
        for budget in [0, 500_000, 2_000_000] {
            assert!(are_same(&all(builder.clone().memory_budget(budget).build().unwrap().epoch(1)), &expected));
        }
    }
}

#[test]
fn workers_go_on_past_a_slow_clip_as_far_as_the_settings_allow_and_give_the_same_batches() {
    // In memory, since more is loaded ahead from a disk that is slow.
    let source = Source::from_bytes("a.mp4", std::fs::read(corpus("no_audio.mp4")).unwrap());
    // A batch takes 2,400 bytes, and four are loaded ahead at first.
    let builder = ClipDataset::builder(Catalog::from_entries(vec![Entry::new(source); 60]).unwrap())
        .shuffle(false)
        .frames(Frames::strided(1, 1))
        .transform(Transform::new().random_resized_crop(10))
        .batch_size(2)
        .workers(4);
    let expected = all(builder.clone().workers(1).build().unwrap().epoch(0));
    for (builder, batches_ahead) in
        [(builder.clone(), 25), (builder.clone().memory_budget(10 * 2400), 10), (builder.prefetch(5), 5)]
    {
        let (tell, heard) = channel();
        let (release, released) = channel::<()>();
        let released = Mutex::new(released);
        let builder = builder.hook(move |sample| {
            match sample.info.video_id {
                0 => released.lock().unwrap().iter().for_each(drop),
                other => tell.send(other)?,
            }
            Ok(())
        });
        let epoch = builder.build().unwrap().epoch(0);
        let consumer = std::thread::spawn(move || all(epoch));
        let next = |_| heard.recv_timeout(Duration::from_secs(60)).expect("the workers have stopped");
        assert_eq!((1..2 * batches_ahead).map(next).collect::<HashSet<_>>(), (1..2 * batches_ahead).collect());
        assert_eq!(heard.recv_timeout(Duration::from_millis(150)), Err(RecvTimeoutError::Timeout), "{batches_ahead}");
        drop(release);
        assert!(are_same(&consumer.join().unwrap(), &expected));
    }
}
