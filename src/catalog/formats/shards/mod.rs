//! WebDataset tar shards. Adjacent members whose names agree up to the first dot are one sample.

mod fields;
mod members;
mod sample;

use std::collections::HashSet;

use self::members::{TarMember, for_each_member};
use self::sample::{LabelReader, SampleVideo, is_surely_label};
use super::input::FormatInput;
use super::pattern;
use crate::catalog::draft::{Draft, Row};
use crate::catalog::options::TableOptions;
use crate::catalog::paths::{Location, is_image, is_video, split_extension};
use crate::catalog::store::Shard;
use crate::catalog::summary::Remarks;
use crate::catalog::text::cells::CellReader;
use crate::catalog::text::columns::ColumnNames;
use crate::catalog::tree::SplitLayout;
use crate::error::{Error, Result};
use crate::parallel;
use crate::source::Stamp;

/// Reads one shard, or those that a pattern names.
pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    read_pattern(draft, input, Images::Ignored)
}

/// As [`read`], where a sample without a video has its images as entries.
pub(super) fn read_with_images(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    read_pattern(draft, input, Images::Read)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Images {
    Ignored,
    Read,
}

fn read_pattern(draft: &mut Draft, input: &FormatInput, images: Images) -> Result<()> {
    let shards = pattern::expand(input)?;
    let splits = pattern::splits(&shards, draft);
    read_all(draft, &shards, &splits, &input.options, images)
}

/// `splits` has the split of each shard.
pub(super) fn read_all(
    draft: &mut Draft,
    shards: &[Location],
    splits: &SplitLayout,
    options: &TableOptions,
    images: Images,
) -> Result<()> {
    // Bounds the members held outside the draft, and the work done after a failure.
    const SHARDS_AT_ONCE: usize = 64;
    let rows_before = draft.len();
    for start in (0..shards.len()).step_by(SHARDS_AT_ONCE) {
        let group = &shards[start..shards.len().min(start + SHARDS_AT_ONCE)];
        let listings = parallel::map(group.len(), parallel::STORAGE_THREADS, |index| {
            list(&group[index], &options.columns, images)
        });
        for (index, listing) in (start..).zip(listings) {
            let shard = &shards[index];
            let pushed = listing.and_then(|listing| push(draft, shard, listing, splits.name(index)));
            pushed.map_err(|error| error.in_file(shard.source()))?;
        }
    }
    match shards.first() {
        Some(first) if draft.len() == rows_before => {
            let advice = if images == Images::Read { "or images" } else { "(for images, use `shards_with_images`)" };
            Err(Error::data(format!("the shards hold no videos {advice}")).in_file(first.source()))
        }
        _ => Ok(()),
    }
}

struct ShardListing {
    stamp: Stamp,
    videos: Vec<SampleVideo>,
    remarks: Remarks,
}

fn push(draft: &mut Draft, location: &Location, listing: ShardListing, split: &str) -> Result<()> {
    let shard = Shard { location, stamp: listing.stamp };
    draft.begin_file(location.source());
    draft.remarks.extend(listing.remarks);
    for SampleVideo { member, label, fields } in listing.videos {
        let invalid = |message| member.invalid(message);
        if draft.classes.is_none() {
            draft.label_kind = draft.label_kind.or(label.kind);
        }
        let label = CellReader::default().label(&label.text, draft.label_kind).map_err(invalid)?;
        let row = Row { label: &label, split, ..Row::default() };
        draft.push_member(&shard, &member.name, member.bytes.clone(), row).map_err(invalid)?;
        fields.add_to_last_row(draft);
    }
    Ok(())
}

fn list(shard: &Location, names: &ColumnNames, images: Images) -> Result<ShardListing> {
    let storage = shard.source().open()?;
    let mut label_reader = LabelReader::new(&*storage, names);
    let mut videos = Vec::new();
    // The keys and the stems of labels that have no video beside them.
    let mut lone_labels = HashSet::new();
    // Labels are read as their samples end, while remote storage still has those bytes at hand.
    let mut end_sample = |sample: Vec<TarMember>| -> Result<()> {
        // Beside a video, an image is its thumbnail or its mask.
        let has_video = sample.iter().any(|member| is_video(&member.name));
        let is_entry: fn(&[u8]) -> bool = if has_video || images == Images::Ignored { is_video } else { is_image };
        if sample.iter().any(|member| is_entry(&member.name)) {
            videos.extend(label_reader.label_videos(&sample, is_entry)?);
            return Ok(());
        }
        for member in sample {
            let (stem, extension) = split_extension(&member.name);
            if is_surely_label(&member) {
                lone_labels.insert(member.key().to_vec());
            } else if extension.eq_ignore_ascii_case(b"json") {
                lone_labels.insert(stem.to_vec());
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
        [video.key(), split_extension(&video.name).0].iter().any(|&name| lone_labels.contains(name))
    };
    match videos.iter().find(|video| video.label.text.is_empty() && has_lone_label(&video.member)) {
        Some(video) => Err(video.member.invalid("its label is not next to it: pack the shard with `tar --sort=name`")),
        None => Ok(ShardListing { stamp: storage.stamp(), videos, remarks: label_reader.remarks }),
    }
}
