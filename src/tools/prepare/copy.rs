//! One video's copy: whether the file that is there can stay or may be replaced, and making a new one.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use super::exact::ExactFormat;
use super::owners::{Owner, Sizes};
use super::provenance::{self, Comment, Identity};
use super::quality::{CopySettings, Deviations};
use super::timing::Timing;
use super::transcode::{Coding, Transcoder};
use super::workload::Clock;
use crate::base::atomic_file::{Access, AtomicFile};
use crate::base::error::{Error, ErrorKind, Result, require};
use crate::base::source::{Source, Stamp, Storage};
use crate::base::tolerance::Tolerance;
use crate::loader::Camera;
use crate::media::av::{Demuxer, Media};
use crate::media::decode::{ReadSettings, Reader};
use crate::media::plan::{Afterwards, Plan};

/// The place of a copy, and what the folder's listing says of it.
pub(super) struct Destination<'a> {
    pub path: &'a Path,
    pub has_lines: bool,
    /// A listing of the first version names none.
    pub owner: Option<&'a Owner>,
}

/// What the rows that have a copy under a name must say of it, as in [`Owner`].
#[derive(Clone, Default)]
pub(super) struct Placement {
    pub start_sec: Option<f64>,
    pub unmatched: BTreeSet<String>,
}

/// An opened original.
pub(super) struct Copier<'a> {
    source: &'a Source,
    clocks: &'a [Clock],
    storage: Arc<dyn Storage>,
    /// For a folder, it covers each image.
    stamp: Stamp,
    encoding: &'a CopySettings,
    reading: &'a ReadSettings,
    /// The hash of the contents. It takes reading them all, unless a copy vouches for it.
    contents: OnceCell<String>,
    /// The width and height, once the original has been indexed.
    size: OnceCell<[usize; 2]>,
    /// It comes with the [`Timing`], which is worked out for every video that others may give their times.
    placement: OnceCell<Placement>,
}

impl<'a> Copier<'a> {
    pub fn open(
        source: &'a Source,
        clocks: &'a [Clock],
        encoding: &'a CopySettings,
        reading: &'a ReadSettings,
    ) -> Result<Self> {
        let storage = source.open()?;
        Ok(Self {
            source,
            clocks,
            stamp: storage.contents_stamp()?,
            storage,
            encoding,
            reading,
            contents: OnceCell::new(),
            size: OnceCell::new(),
            placement: OnceCell::new(),
        })
    }

    pub fn source_bytes(&self) -> u64 {
        self.stamp.len
    }

    pub fn identity(&self) -> Result<Identity> {
        let contents = match self.contents.get() {
            Some(known) => known.clone(),
            None => provenance::contents_hash(&*self.storage)?,
        };
        let contents = self.contents.get_or_init(|| contents).clone();
        Ok(Identity { name: provenance::name_hash(self.source), contents })
    }

    /// What an earlier run noted of the same contents spares indexing the original again.
    pub fn sizes(&self, earlier: Option<&Owner>) -> Result<Sizes> {
        let noted = || Some(earlier.filter(|owner| self.has_contents_of(&owner.identity))?.sizes?[0]);
        let size = match self.size.get().copied().or_else(noted).filter(|size| !size.contains(&0)) {
            Some(size) => size,
            None => self.reader()?.index().size,
        };
        Ok([size, self.encoding.size_of_copy(size)])
    }

    /// Of the copy, which has been kept or made.
    pub fn placement(&self) -> Placement {
        self.placement.get().cloned().unwrap_or_default()
    }

    /// Whether an up-to-date copy is there. Fails if the place is not this video's to take.
    pub fn can_keep(&self, destination: &Destination) -> Result<bool> {
        let Destination { path, has_lines, owner } = *destination;
        let owner = owner.map(|owner| &owner.identity);
        if path.symlink_metadata().is_err() {
            self.check_is(owner, path)?;
            return Ok(false);
        }
        let unreadable = |cause: Error| Error::new(cause.kind(), cause.to_string());
        let copy = Source::from(path).open().map_err(unreadable)?;
        let is_intact = provenance::is_intact(&*copy)?;
        let text = Demuxer::open(&copy, Media::Video, &self.reading.limits).map(|demuxer| demuxer.comment());
        match Comment::parse(&text.unwrap_or_default()) {
            Some(Comment::Second { original, state, settings }) => {
                let is_intact = is_intact == Some(true);
                if is_intact && provenance::state_hash(self.source, self.stamp) == Some(state) {
                    self.contents.get_or_init(|| original.contents.clone());
                }
                self.check_is(owner.or(Some(&original)), path)?;
                Ok(is_intact && self.identity()?.contents == original.contents && self.is_as_new(path, &settings)?)
            }
            Some(Comment::First { len, modified, settings }) => {
                self.check_is(owner, path)?;
                let is_whole = provenance::is_whole(&*copy)?;
                let is_same_len = len == self.stamp.len;
                let is_unedited = is_same_len && owner.is_none_or(|owner| self.has_contents_of(owner));
                if is_unedited && is_whole && self.is_as_new(path, &settings)? {
                    return Ok(true);
                }
                let is_own = owner.is_some() || is_same_len && (modified == self.stamp.modified || !is_whole);
                require!(
                    is_own,
                    "{} is a copy of another video, or of this one before it changed; delete it to have it replaced",
                    path.display()
                );
                Ok(false)
            }
            None => {
                let is_stump = has_lines && provenance::starts_like_copy(&*copy)? && !self.is_video(path);
                let is_damaged_copy = is_stump || is_intact == Some(false);
                require!(is_damaged_copy, "{} exists and is not a prepared copy; move it away", path.display());
                self.check_is(owner, path)?;
                Ok(false)
            }
        }
    }

    /// Whether a copy that states these settings is what a new one would be.
    fn is_as_new(&self, path: &Path, stated: &str) -> Result<bool> {
        let Some(Deviations { in_tone_mapping, is_unchecked, may_lack_samples }) = self.encoding.deviations(stated)
        else {
            return Ok(false);
        };
        if in_tone_mapping && self.transcoder()?.is_hdr()? {
            return Ok(false);
        }
        if may_lack_samples && ExactFormat::of(&mut self.reader()?)?.is_some() {
            return Ok(false);
        }
        // The videos that give it its times may have changed.
        if (self.may_drop_frames() || self.clocks.iter().any(|clock| self.may_follow(clock)))
            && self.transcoder()?.open_copy(&Source::from(path)).is_err()
        {
            return Ok(false);
        }
        Ok(!is_unchecked || self.resembles(path) && !self.transcoder()?.has_damaged_audio()?)
    }

    fn check_is(&self, owner: Option<&Identity>, path: &Path) -> Result<()> {
        let Some(owner) = owner else { return Ok(()) };
        require!(
            owner.name == provenance::name_hash(self.source) || owner.contents == self.identity()?.contents,
            "{} belongs to another video, from an earlier run; prepare both in one run from a folder that holds \
             them, or choose another output folder",
            path.display()
        );
        Ok(())
    }

    fn has_contents_of(&self, other: &Identity) -> bool {
        self.identity().is_ok_and(|own| own.contents == other.contents)
    }

    /// Whether a copy passes the comparison that a new one must pass.
    fn resembles(&self, path: &Path) -> bool {
        let psnr = self.transcoder().and_then(|mut it| it.compare(&Source::from(path), it.first_coding()));
        psnr.is_ok_and(|psnr| psnr >= self.encoding.min_psnr)
    }

    fn is_video(&self, path: &Path) -> bool {
        let source = Source::from(path);
        let reader = source.open().and_then(|storage| Reader::open(&source, storage, self.reading, None));
        reader.is_ok_and(|mut reader| {
            let plan = Plan::new(reader.index(), 0..1, Afterwards::Nothing);
            reader.frame(&plan, 0).is_ok_and(|frame| !frame.is_damaged)
        })
    }

    fn reader(&self) -> Result<Reader> {
        let reader = Reader::open(self.source, self.storage.clone(), self.reading, None)?;
        self.size.get_or_init(|| reader.index().size);
        Ok(reader)
    }

    fn transcoder(&self) -> Result<Transcoder<'a>> {
        let mut reader = self.reader()?;
        let exact = ExactFormat::of(&mut reader)?;
        let (mut timing, unmatched) = self.timing(&reader, exact.is_some())?;
        if exact.is_some() && self.may_drop_frames() {
            timing = self.without_damage(timing, &mut reader)?;
        }
        self.placement
            .get_or_init(|| Placement { start_sec: Some(timing.start_sec).filter(|&it| it > 0.0), unmatched });
        Transcoder::new(reader, timing, exact, self.encoding, self.reading)
    }

    fn is_entrys_own(&self) -> bool {
        self.clocks.iter().any(|clock| clock.own == *self.source)
    }

    fn may_drop_frames(&self) -> bool {
        self.encoding.tolerance != Tolerance::Strict
            && self.clocks.iter().all(|clock| !clock.pictures.is_empty())
            && !self.is_entrys_own()
    }

    /// What stands in for damaged labels is another frame's. Too many of them stay, for the copy to fail on.
    fn without_damage(&self, timing: Timing, reader: &mut Reader) -> Result<Timing> {
        let plan = Plan::new(reader.index(), 0..reader.index().frame_count(), Afterwards::Nothing);
        let mut damaged = Vec::new();
        for &frame in &timing.frames {
            damaged.extend(reader.frame(&plan, frame)?.is_damaged.then_some(frame));
        }
        let count = timing.frames.len();
        let is_tolerated = damaged.len() < count && self.encoding.tolerance.allows(damaged.len(), count);
        Ok(if is_tolerated { timing.without(&damaged) } else { timing })
    }

    /// Whether it may go frame by frame with another of the entry's videos, as it can only where one is a folder.
    fn may_follow(&self, clock: &Clock) -> bool {
        let mut others =
            [&clock.own].into_iter().chain(clock.pictures.iter().map(|it| &it.1).filter(|it| **it != clock.own));
        let is_folder = |other: &Source| other.open().is_ok_and(|it| it.images().is_some());
        clock.own != *self.source && (self.storage.images().is_some() || others.any(is_folder))
    }

    /// All the entries that have it must agree on that. With it come the videos whose labels it would misplace.
    fn timing(&self, reader: &Reader, is_exact: bool) -> Result<(Timing, BTreeSet<String>)> {
        // As the loader has it in an entry with the video `own`.
        let camera = |reader: &Reader, own: Option<&Camera>| -> Result<Camera> {
            let camera = Camera::new(reader.source().clone(), reader.index().clone(), 0.0, own)?;
            Ok(Camera { files: reader.indexes().frame_files().cloned(), ..camera })
        };
        let opened = |source: &Source, own: Option<&Camera>| {
            camera(&Reader::open(source, source.open()?, self.reading, None)?, own)
        };
        let named = camera(reader, None)?;
        let may_be_labels = is_exact && !self.is_entrys_own();
        let mut unmatched = BTreeSet::new();
        let mut beside = |clock: &Clock| -> Result<_> {
            if !self.may_follow(clock) {
                return Ok(Timing::whole(reader.index()));
            }
            let unreadable =
                |cause: Error| Error::new(cause.kind(), format!("its entry's video cannot be read: {cause}"));
            let own = opened(&clock.own, None).map_err(unreadable)?;
            let candidates = if is_exact { &clock.pictures[..] } else { &[] };
            let other = |source: &Source| (*source != clock.own).then(|| opened(source, Some(&own)));
            let others: Vec<_> = candidates.iter().map(|(_, source)| other(source)).collect();
            let pictures: Vec<Option<&Camera>> =
                others.iter().map(|other| other.as_ref().map_or(Some(&own), |it| it.as_ref().ok())).collect();
            let labelled = pictures.first().copied().flatten().unwrap_or(&own);
            let timing = Timing::beside(&named, &own, may_be_labels.then_some(labelled))?;
            for ((name, _), pictures) in candidates.iter().zip(pictures) {
                unmatched.extend((!pictures.is_some_and(|it| timing.matches(&named, it))).then(|| name.clone()));
            }
            Ok(timing)
        };
        let first = beside(&self.clocks[0])?;
        for clock in &self.clocks[1..] {
            require!(
                first.is_same_as(&beside(clock)?),
                "it goes frame by frame with videos of different rates or numbers: state each folder's with \
                 ImageSeries::fps or ImageSeries::numbers"
            );
        }
        Ok((first, unmatched))
    }

    /// Gives the copy's PSNR. An error names the copy if, and only if, it could not be written.
    pub fn make(&self, path: &Path, limit: Option<Access>) -> Result<f64> {
        let failed = |cause| Error::io("write the copy", cause).in_file(path.display());
        // The reader has named its own.
        let named = |error: Error| if error.kind() == ErrorKind::Io { error.in_file(path.display()) } else { error };
        let as_source = |draft: &File| Source::from_reader("the copy", draft.try_clone().map_err(failed)?);
        let mut transcoder = self.transcoder()?;
        let comment = Comment::Second {
            original: self.identity()?,
            state: provenance::state_hash(self.source, self.stamp).unwrap_or_else(|| "none".into()),
            settings: self.encoding.to_string(),
        };
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder).map_err(failed)?;
        let mut coding = transcoder.first_coding();
        loop {
            let output = AtomicFile::create_within(path, limit).map_err(failed)?;
            let draft = output.file();
            transcoder.encode(draft, coding, &comment.to_string()).map_err(named)?;
            let psnr = transcoder.compare(&as_source(draft)?, coding)?;
            if let Coding::H264(quality) = coding
                && let Some(better) = self.encoding.improved(quality, psnr)
            {
                coding = Coding::H264(better);
                continue;
            }
            let unsealed = as_source(draft)?.open()?;
            provenance::append(draft, &provenance::seal_for(&*unsealed, unsealed.len())?).map_err(failed)?;
            output.commit().map_err(failed)?;
            return Ok(psnr);
        }
    }
}
