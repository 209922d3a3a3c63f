//! WebDataset tar shards. Adjacent members whose names agree up to the first dot are one sample.

mod members;
mod sample;

use std::collections::HashSet;

use self::members::{TarMember, for_each_member};
use self::sample::{SampleRecord, is_surely_label};
use super::data_files::DataFiles;
use super::table_rows::TableRows;
use crate::base::error::{Error, Result};
use crate::base::parallel;
use crate::base::source::Stamp;
use crate::catalog::draft::Draft;
use crate::catalog::paths::{Location, has_extension, is_image, is_video, without_extension};
use crate::catalog::store::Place;
use crate::catalog::text::Record;
use crate::catalog::text::columns::ColumnNames;

/// The shards are one table. With `has_images`, a sample without a video has its images as entries.
pub(super) fn read(draft: &mut Draft, shards: &DataFiles, has_images: bool) -> Result<()> {
    // Bounds the members held outside the draft, and the work done after a failure.
    const SHARDS_AT_ONCE: usize = 64;
    let names = &shards.options.columns;
    let mut listings = shards.locations.chunks(SHARDS_AT_ONCE).flat_map(|group| {
        parallel::map(group.len(), parallel::STORAGE_THREADS, |index| list(&group[index], names, has_images))
    });
    let first_row = draft.len();
    let first = shards.table(0)?;
    let mut rows = TableRows::new(draft, &first, false);
    let mut last_header = Vec::new();
    draft.begin_file(&first.file);
    shards.read_each(draft, |draft, table, _| {
        let (stamp, samples) = listings.next().expect("each shard is listed")?;
        for sample in samples {
            let SampleRecord { video, header, declared, .. } = &sample;
            let record = Record { line: 0, header, header_is_new: *header != last_header, cells: &sample.cells() };
            let member = Place::Member { shard: &table.file, stamp, name: &video.name, bytes: video.bytes.clone() };
            rows.push(draft, &record, declared, Some(member)).map_err(|message| video.invalid(message))?;
            last_header.clone_from(header);
        }
        Ok(())
    })?;
    let finished = if draft.len() == first_row {
        let advice = if has_images { "or images" } else { "(for images, use `shards_with_images`)" };
        Err(Error::data(format!("the shards hold no videos {advice}")))
    } else {
        rows.finish(draft)
    };
    finished.map_err(|error| error.in_file(first.file.source()))
}

fn list(shard: &Location, names: &ColumnNames, has_images: bool) -> Result<(Stamp, Vec<SampleRecord>)> {
    let storage = shard.source().open()?;
    let mut records = Vec::new();
    // The keys and the stems of labels that have no video beside them.
    let mut lone_labels = HashSet::new();
    // Labels are read as their samples end, while remote storage still has those bytes at hand.
    let mut end_sample = |sample: Vec<TarMember>| -> Result<()> {
        // Beside a video, an image is its thumbnail or its mask.
        let has_video = sample.iter().any(|member| is_video(&member.name));
        let is_entry: fn(&[u8]) -> bool = if has_video || !has_images { is_video } else { is_image };
        if sample.iter().any(|member| is_entry(&member.name)) {
            records.extend(sample::records(&*storage, &sample, is_entry, names)?);
            return Ok(());
        }
        for member in sample {
            if is_surely_label(&member) {
                lone_labels.insert(member.key().to_vec());
            } else if has_extension(&member.name, &["json"]) {
                lone_labels.insert(without_extension(&member.name).to_vec());
            }
        }
        Ok(())
    };
    let mut sample: Vec<TarMember> = Vec::new();
    let mut names_in_sample = HashSet::new();
    for_each_member(&*storage, |member| {
        if sample.first().is_some_and(|first| first.key() != member.key()) {
            end_sample(std::mem::take(&mut sample))?;
            names_in_sample = HashSet::new();
        }
        if !names_in_sample.insert(member.name.to_ascii_lowercase()) {
            return Err(member.invalid("its sample has two members with this suffix"));
        }
        sample.push(member);
        Ok(())
    })?;
    end_sample(sample)?;
    storage.check_unchanged()?;

    let has_lone_label = |video: &TarMember| {
        [video.key(), without_extension(&video.name)].iter().any(|&name| lone_labels.contains(name))
    };
    match records.iter().find(|record| !record.may_have_label() && has_lone_label(&record.video)) {
        Some(record) => Err(record.video.invalid("its label is not next to it: pack the shard with `tar --sort=name`")),
        None => Ok((storage.stamp(), records)),
    }
}
