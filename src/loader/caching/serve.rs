//! Fills a clip from the cache.

use std::cell::RefCell;
use std::io;

use super::keys::{VideoKeys, stored_for};
use super::record::{self, AUDIO_RECORD};
use crate::base::stats::{Stats, timed};
use crate::loader::cache_folder::{EntryKey, EntryReader, Lifetime, Store};
use crate::loader::execute::{OpenClip, OutputCanvas};
use crate::loader::plan::{ClipPlan, OutputPlan, SampleId};
use crate::media::pixels::Scratch;

thread_local! {
    /// A hit takes so little time that allocating these would show.
    static BUFFERS: RefCell<(Vec<u8>, Scratch)> = RefCell::default();
}

pub(super) fn has(store: &Store, keys: &VideoKeys, id: &SampleId, plan: &ClipPlan) -> bool {
    plan.outputs.iter().all(|output| find(store, keys, id, plan, output).is_some())
        && plan.audio.iter().all(|samples| store.find(&keys.audio(id, samples)).is_some())
}

/// Fills what the cache has of a clip. Returns the entries that have thereby served their epoch.
pub(super) fn serve(store: &Store, keys: &VideoKeys, clip: &mut OpenClip, stats: &mut Stats) -> Vec<EntryKey> {
    let OpenClip { id, plan, canvases, sound } = clip;
    let mut spent = Vec::new();
    for (output, canvas) in plan.outputs.iter().zip(canvases).filter(|(_, canvas)| !canvas.is_filled) {
        let Some((key, entry)) = timed(&mut stats.cache, || find(store, keys, id, plan, output)) else { continue };
        match paint(&entry, &output.frames, canvas, stats) {
            Ok(()) => spent.push(key),
            Err(cause) => store.reject(&key, &cause),
        }
    }
    if let Some(key) = plan.audio.as_ref().filter(|_| sound.is_none()).map(|samples| keys.audio(id, samples))
        && let Some(entry) = store.find(&key)
    {
        match entry.read(AUDIO_RECORD, &mut Vec::new()) {
            Ok(record) => {
                stats.cache_bytes_read += record.len() as u64;
                *sound = Some(record::to_sound(record));
                spent.push(key);
            }
            Err(cause) => store.reject(&key, &cause),
        }
    }
    // A substitute may by chance equal a sample that is still to come.
    spent.retain(|key| key.lifetime != Lifetime::EveryEpoch && !id.is_substitute);
    spent
}

/// The output's own entry, or the video's whole frames.
fn find(
    store: &Store,
    keys: &VideoKeys,
    id: &SampleId,
    plan: &ClipPlan,
    output: &OutputPlan,
) -> Option<(EntryKey, EntryReader)> {
    [keys.output(id, stored_for(plan, output)), keys.frames(id)].into_iter().find_map(|key| {
        let entry = store.find(&key)?;
        output.frames.iter().all(|&frame| entry.has(frame)).then_some((key, entry))
    })
}

fn paint(entry: &EntryReader, frames: &[usize], canvas: &mut OutputCanvas, stats: &mut Stats) -> io::Result<()> {
    BUFFERS.with_borrow_mut(|(buffer, scratch)| {
        for (position, &frame) in frames.iter().enumerate() {
            let record = timed(&mut stats.cache, || entry.read(frame, buffer))?;
            stats.cache_bytes_read += record.len() as u64;
            let (cutout, is_damaged) = record::content(record).ok_or(io::ErrorKind::InvalidData)?;
            match timed(&mut stats.pixels, || canvas.put_cutout(position, cutout, is_damaged, scratch)) {
                Ok(Some(())) => {}
                Ok(None) => return Err(io::ErrorKind::InvalidData.into()),
                // The slot is at fault, and not the entry. The pass will meet the same error, and report it.
                Err(_) => return Ok(()),
            }
        }
        canvas.is_filled = true;
        stats.frames_delivered += frames.len() as u64;
        Ok(())
    })
}
