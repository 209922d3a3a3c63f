//! A folder of images, opened as a video.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::{fs, io};

use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::image_name::{is_image_name, is_tiff_name};
use super::local::{LocalFile, examine, stamp_of};
use super::numbering::FrameFiles;
use super::series::ImageSeries;
use super::storage::{Images, Stamp, Storage};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::interrupt;
use crate::base::parallel::lock;

/// Opening one takes no look at its files, so that a clip costs the same however many there are.
pub(super) struct ImageFolder {
    path: Arc<Path>,
    series: ImageSeries,
    /// The directory's. It changes when a file is added, removed or renamed, which is all that an index depends on.
    stamp: Stamp,
}

impl ImageFolder {
    pub fn new(path: Arc<Path>, metadata: &fs::Metadata, series: ImageSeries) -> Self {
        Self { path, series, stamp: stamp_of(metadata) }
    }

    fn image_names(&self) -> Result<Vec<Vec<u8>>> {
        let failed = |cause| Error::io("list the folder", cause);
        let mut names = Vec::new();
        for entry in fs::read_dir(&self.path).map_err(failed)? {
            interrupt::check()?;
            let entry = entry.map_err(failed)?;
            let name = entry.file_name().into_vec();
            let is_image = is_image_name(&name) || is_tiff_name(&name);
            if is_image && self.series.matches(&name) && !entry.file_type().is_ok_and(|it| it.is_dir()) {
                names.push(name);
            }
        }
        if names.iter().any(|name| is_image_name(name)) {
            names.retain(|name| is_image_name(name));
        }
        Ok(names)
    }
}

impl Images for ImageFolder {
    fn list(&self) -> Result<FrameFiles> {
        let names = self.image_names()?;
        if names.is_empty() {
            let named = self.series.name_pattern().map(|pattern| format!(" named {pattern:?}")).unwrap_or_default();
            return Err(Error::data(format!(
                "this is a folder without JPEG, PNG or TIFF images{named}, and not a video"
            )));
        }
        FrameFiles::arrange(&names, &self.series)
    }

    fn open(&self, name: &OsStr) -> Result<Option<Arc<dyn Storage>>> {
        let path = self.path.join(name);
        match examine(&path).and_then(|metadata| LocalFile::open(path.into(), &metadata)) {
            Ok(file) => Ok(Some(Arc::new(file))),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidData) => Ok(None),
            Err(error) => Err(Error::new(error.kind(), format!("{name:?}: {}", error.message())).quoting(error)),
        }
    }
}

impl Storage for ImageFolder {
    fn stamp(&self) -> Stamp {
        self.stamp
    }

    fn read_at(&self, _: u64, _: &mut [u8]) -> Result<usize> {
        Err(Error::data("this is a folder, not a file").in_file(self.path.display()))
    }

    fn images(&self) -> Option<&dyn Images> {
        Some(self)
    }

    fn contents_stamp(&self) -> Result<Stamp> {
        let mut stamp = Stamp::default();
        let mut hash = Xxh3::new();
        for (frame, name) in self.list()?.files {
            interrupt::check()?;
            let metadata = match self.path.join(&*name).metadata() {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => continue,
                metadata => metadata.map_err(|cause| Error::io(&format!("examine {name:?}"), cause))?,
            };
            let file = stamp_of(&metadata);
            stamp.len += file.len;
            stamp.modified = stamp.modified.max(file.modified);
            // Unlike the time of writing, that of the last change cannot be put back.
            hash.update(&[frame as u64, file.len, file.identity].map(u64::to_le_bytes).concat());
            hash.update(&[metadata.ctime(), metadata.ctime_nsec()].map(i64::to_le_bytes).concat());
        }
        Ok(Stamp { identity: hash.digest(), ..stamp })
    }

    fn read_contents(&self, take: &mut dyn FnMut(&[u8])) -> Result<()> {
        let frames = self.list()?;
        take(format!("{} frames at {} fps\0", frames.frame_count, self.series.frame_rate()).as_bytes());
        for (frame, name) in &frames.files {
            if let Some(image) = self.open(name)? {
                take(format!("frame {frame} of {} bytes\0", image.len()).as_bytes());
                image.read_contents(take)?;
            }
        }
        Ok(())
    }
}

/// The states of a folder's images. Each is examined once, when it is first asked for.
pub(crate) struct ImageStamps {
    folder: Box<Path>,
    files: Arc<FrameFiles>,
    hashes: Mutex<HashMap<usize, u64>>,
}

impl ImageStamps {
    pub fn new(folder: &Path, files: Arc<FrameFiles>) -> Self {
        Self { folder: folder.into(), files, hashes: Mutex::default() }
    }

    /// A hash of the stamp of this frame's image, or 0 without one.
    pub fn hash_of(&self, frame: usize) -> u64 {
        *lock(&self.hashes).entry(frame).or_insert_with(|| {
            let image = self.files.name_of(frame).and_then(|name| self.folder.join(name).metadata().ok());
            image.map_or(0, |image| xxh3_64(stamp_of(&image).to_string().as_bytes()))
        })
    }
}
