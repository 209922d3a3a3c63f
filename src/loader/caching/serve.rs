//! Fills a clip from the cache.

use std::cell::RefCell;
use std::io;

use super::keys::{VideoKeys, stored_for};
use super::record::{self, AUDIO_RECORD};
use crate::base::stats::{Stats, timed};
use crate::loader::cache_folder::{EntryKey, EntryReader, Lifetime, Store};
use crate::loader::execute::OpenClip;
use crate::loader::sample_id::SampleId;
use crate::media::canvas::Canvas;
use crate::media::content::Content;
use crate::media::pixels::Scratch;

thread_local! {
    /// A hit takes so little time that allocating these would show.
    static BUFFERS: RefCell<(Vec<u8>, Scratch)> = RefCell::default();
}

pub(super) fn has(store: &Store, keys: &VideoKeys, id: &SampleId, clip: &[Content]) -> bool {
    // All are looked for, so that each image is examined before it is fetched.
    clip.iter().filter(|output| !output.is_blank() && find(store, keys, id, clip.iter(), output).is_none()).count() == 0
}

/// Fills what the cache has of a clip. Returns the entries that have thereby served their epoch.
pub(super) fn serve(store: &Store, keys: &VideoKeys, clip: &mut OpenClip, stats: &mut Stats) -> Vec<EntryKey> {
    let OpenClip { id, canvases } = clip;
    let mut spent = Vec::new();
    for number in 0..canvases.len() {
        let outputs = canvases.iter().map(|canvas| &canvas.content);
        let found = || timed(&mut stats.cache, || find(store, keys, id, outputs, &canvases[number].content));
        let Some((key, entry)) = canvases[number].is_pending().then(found).flatten() else { continue };
        match fill(&entry, keys, canvases[number], stats) {
            Ok(()) => spent.push(key),
            Err(cause) => store.reject(&key, &cause),
        }
    }
    // A substitute may by chance equal a sample that is still to come.
    spent.retain(|key| key.lifetime != Lifetime::EveryEpoch && !id.is_substitute);
    spent
}

/// The output's own entry, or the video's whole frames.
fn find<'a>(
    store: &Store,
    keys: &VideoKeys,
    id: &SampleId,
    clip: impl Iterator<Item = &'a Content>,
    output: &'a Content,
) -> Option<(EntryKey, EntryReader)> {
    let numbers = record::numbers(keys, output);
    let whole_frames = (matches!(output, Content::Shot(_)) && !output.has_labels()).then(|| keys.frames(id));
    [keys.output(id, stored_for(clip, output))].into_iter().chain(whole_frames).find_map(|key| {
        let entry = store.find(&key)?;
        numbers.iter().all(|&number| entry.has(number)).then_some((key, entry))
    })
}

/// It leaves the canvas pending if the entry cannot be vouched for.
fn fill(entry: &EntryReader, keys: &VideoKeys, canvas: &mut Canvas, stats: &mut Stats) -> io::Result<()> {
    BUFFERS.with_borrow_mut(|(buffer, scratch)| {
        let mut outcome = Ok(());
        if let Content::Audio(excerpt) = &canvas.content {
            let record = timed(&mut stats.cache, || entry.read(AUDIO_RECORD, buffer))?;
            stats.cache_bytes_read += record.len() as u64;
            outcome = canvas.put_sound(record::to_sound(record, excerpt.channels.unwrap_or(1)).as_ref());
        }
        let frame_count = canvas.content.frames().len();
        for position in 0..frame_count {
            let number = keys.record_of(canvas.content.frames()[position]);
            let record = timed(&mut stats.cache, || entry.read(number, buffer))?;
            stats.cache_bytes_read += record.len() as u64;
            let (cutout, is_damaged) = record::content(record).ok_or(io::ErrorKind::InvalidData)?;
            if is_damaged && !keys.vouches_for_damaged_frames() {
                return Ok(());
            }
            timed(&mut stats.pixels, || canvas.put_cutout(position, cutout, is_damaged, scratch))
                .ok_or(io::ErrorKind::InvalidData)?;
        }
        canvas.outcome = Some(outcome);
        stats.frames_delivered += frame_count as u64;
        Ok(())
    })
}
