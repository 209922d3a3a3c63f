//! WebDataset tar shards. Adjacent members whose names agree up to the first dot are one sample.

use std::collections::HashSet;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use serde_json::Value;

use super::cells::{self, Cells};
use super::columns::{self, ColumnNames};
use super::draft::{Draft, Row};
use super::names::{is_litter, is_video, split_folder};
use super::paths::Location;
use super::{LabelKind, TableOptions, braces};
use crate::error::{Error, ErrorKind, Result};
use crate::parallel;
use crate::source::Storage;

const BLOCK: u64 = 512;

/// The shards that a pattern names, starting at `folder`.
pub(super) fn named_by(pattern: &Path, folder: &Location) -> Result<Vec<Location>> {
    let literal = folder.join(pattern.as_os_str().as_encoded_bytes());
    let Some(pattern) = pattern.to_str().filter(|_| !literal.is_file()) else { return Ok(vec![literal]) };
    let names = braces::expand(pattern).map_err(|message| Error::argument(message).in_file(literal.source()))?;
    Ok(names.into_iter().map(|name| folder.join(name)).collect())
}

pub(super) fn read(draft: &mut Draft, shards: &[Location], options: &TableOptions) -> Result<()> {
    // Bounds the members held outside the draft, and the work done after a failure.
    const SHARDS_AT_ONCE: usize = 64;
    let rows_before = draft.len();
    for group in shards.chunks(SHARDS_AT_ONCE) {
        let scanned =
            parallel::map(group.len(), parallel::STORAGE_THREADS, |index| scan(&group[index], &options.columns));
        for (shard, videos) in group.iter().zip(scanned) {
            draft.begin_file(shard.source());
            for Video { member, label } in videos.map_err(|error| error.in_file(shard.source()))? {
                let invalid = |message| member.invalid(message).in_file(shard.source());
                if draft.classes.is_none() {
                    draft.label_kind = draft.label_kind.or(label.kind);
                }
                let label = Cells::default().label(&label.text, draft.label_kind).map_err(invalid)?;
                let row = Row { label: &label, ..Row::default() };
                draft.push_member(shard, &member.name, member.bytes.clone(), row).map_err(invalid)?;
            }
        }
    }
    match shards.first() {
        Some(first) if draft.len() == rows_before => {
            Err(Error::data("the shards hold no videos").in_file(first.source()))
        }
        _ => Ok(()),
    }
}

#[derive(Clone)]
struct Member {
    name: Vec<u8>,
    bytes: Range<u64>,
}

impl Member {
    fn key(&self) -> &[u8] {
        let (folder, name) = split_folder(&self.name);
        &self.name[..folder.len() + memchr::memchr(b'.', name).unwrap_or(name.len())]
    }

    fn has_suffix(&self, suffix: &[u8]) -> bool {
        self.name[self.key().len()..].eq_ignore_ascii_case(suffix)
    }

    fn invalid(&self, message: impl std::fmt::Display) -> Error {
        Error::data(format!("member `{}`: {message}", String::from_utf8_lossy(&self.name)))
    }
}

#[derive(Clone, Default)]
struct SampleLabel {
    text: String,
    kind: Option<LabelKind>,
}

struct Video {
    member: Member,
    label: SampleLabel,
}

fn scan(shard: &Location, names: &ColumnNames) -> Result<Vec<Video>> {
    let storage = shard.source().open()?;
    refuse_compressed(&*storage)?;
    let mut videos = Vec::new();
    let mut sample: Vec<Member> = Vec::new();
    let mut lone_labels = HashSet::new();
    // Labels are read as their samples end, while remote storage still has those bytes at hand.
    let mut end_sample = |sample: &mut Vec<Member>| -> Result<()> {
        if sample.iter().any(|member| is_video(&member.name)) {
            let label = label_of(sample, &*storage, names)?;
            let members = sample.iter().filter(|member| is_video(&member.name)).cloned();
            videos.extend(members.map(|member| Video { member, label: label.clone() }));
        } else if let Some(label) =
            sample.iter().find(|member| member.has_suffix(b".cls") || member.has_suffix(b".json"))
        {
            lone_labels.insert(label.key().to_vec());
        }
        sample.clear();
        Ok(())
    };
    for_each_member(&*storage, |member| {
        if sample.first().is_some_and(|first| first.key() != member.key()) {
            end_sample(&mut sample)?;
        }
        if sample.iter().any(|other| other.name.eq_ignore_ascii_case(&member.name)) {
            return Err(member.invalid("its sample has two members with this suffix"));
        }
        sample.push(member);
        Ok(())
    })?;
    end_sample(&mut sample)?;
    match videos.iter().find(|video| video.label.text.is_empty() && lone_labels.contains(video.member.key())) {
        Some(video) => Err(video.member.invalid("its label is not next to it: pack the shard with `tar --sort=name`")),
        None => Ok(videos),
    }
}

fn refuse_compressed(storage: &dyn Storage) -> Result<()> {
    let mut start = [0; 10];
    storage.read_fully(0, &mut start)?;
    let method = match start {
        [0x1f, 0x8b, ..] => "gzip",
        [0x28, 0xb5, 0x2f, 0xfd, ..] => "zstd",
        [0xfd, b'7', b'z', b'X', b'Z', ..] => "xz",
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => "bzip2",
        [b'P', b'K', 3, 4, ..] => "zip",
        _ => return Ok(()),
    };
    let message =
        format!("the shard is compressed with {method}, so its videos cannot be read in place: use a plain tar");
    Err(Error::new(ErrorKind::Unsupported, message))
}

fn for_each_member(storage: &dyn Storage, mut visit: impl FnMut(Member) -> Result<()>) -> Result<()> {
    let truncated = || Error::data(format!("the tar file is cut short, at {} bytes", storage.len()));
    let explain = |cause: io::Error, header: u64| match cause.downcast::<Error>() {
        Ok(error) => error,
        Err(_) if header + 2 * BLOCK > storage.len() && header > 0 => truncated(),
        Err(cause) => Error::data(format!("there is no valid tar header at byte {header}")).caused_by(cause),
    };
    let mut next_header = 0;
    let mut archive = tar::Archive::new(Cursor { storage, position: 0 });
    for entry in archive.entries_with_seek().map_err(|cause| explain(cause, 0))? {
        let entry = entry.map_err(|cause| explain(cause, next_header))?;
        let start = entry.raw_file_position();
        let end = start.checked_add(entry.size()).filter(|&end| end <= storage.len());
        let name = entry.path_bytes();
        let name = name.strip_prefix(b"./").unwrap_or(&name).to_vec();
        let member = Member { name, bytes: start..end.ok_or_else(truncated)? };
        next_header = member.bytes.end.next_multiple_of(BLOCK);

        let top = member.name.split(|&byte| byte == b'/').next().unwrap_or_default();
        let is_metadata = top.starts_with(b"__") && top.ends_with(b"__");
        if is_metadata || is_litter(&member.name) || split_folder(&member.name).1.starts_with(b".") {
            continue;
        }
        if entry.header().entry_type().is_file() {
            visit(member)?;
        } else if is_video(&member.name) || member.has_suffix(b".cls") {
            return Err(member.invalid("it is a link or is sparse: pack with `tar --dereference --hard-dereference`"));
        }
    }
    // A whole archive ends in zeros. Without them, members may be missing.
    if next_header + BLOCK > storage.len() { Err(truncated()) } else { Ok(()) }
}

fn label_of(sample: &[Member], storage: &dyn Storage, names: &ColumnNames) -> Result<SampleLabel> {
    let with_suffix = |suffix| sample.iter().find(|member| member.has_suffix(suffix));
    if let Some(member) = with_suffix(b".cls").filter(|_| names.label.is_none()) {
        return Ok(SampleLabel { text: contents(member, storage)?, kind: None });
    }
    let Some(member) = with_suffix(b".json").filter(|_| names.label.as_deref() != Some("")) else {
        return Ok(SampleLabel::default());
    };
    let (value, kind) =
        match serde_json::from_str(&contents(member, storage)?).map_err(|error| member.invalid(error))? {
            Value::Object(mut object) => {
                let keys: Vec<String> = object.keys().cloned().collect();
                match (names.find_label(&keys).map_err(|message| member.invalid(message))?, &names.label) {
                    (Some(key), _) => (object.remove(&keys[key]).unwrap_or_default(), columns::kind_named(&keys[key])),
                    (None, Some(name)) => return Err(member.invalid(format!("there is no key `{name}`"))),
                    (None, None) => (Value::Null, None),
                }
            }
            value => (value, None),
        };
    Ok(SampleLabel { text: cells::from_json(value).trim().to_owned(), kind })
}

fn contents(member: &Member, storage: &dyn Storage) -> Result<String> {
    const LONGEST: u64 = 64 << 20;
    let len = member.bytes.end - member.bytes.start;
    if len > LONGEST {
        return Err(member.invalid("it is too large to be a label"));
    }
    let mut bytes = vec![0; len as usize];
    storage.read_fully(member.bytes.start, &mut bytes)?;
    let text = str::from_utf8(&bytes).map_err(|_| member.invalid("it is not UTF-8 text"))?;
    Ok(text.trim_start_matches('\u{feff}').trim().to_owned())
}

struct Cursor<'a> {
    storage: &'a dyn Storage,
    position: u64,
}

impl Read for Cursor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.storage.read_at(self.position, buffer).map_err(io::Error::other)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Cursor<'_> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.storage.len().checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
