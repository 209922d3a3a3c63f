//! A camera whose frames are images in a data file's column. Each episode's are one video.

use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::sync::Arc;

use crate::base::error::Result;
use crate::base::source::{FrameFiles, ImageSeries, Images, Packing, Source, Stamp, Storage};
use crate::catalog::formats::parquet::{EmbeddedVideos, ParquetFile};

/// `rows` are the episode's in this file.
pub(super) fn source(
    file: &ParquetFile,
    column: &Arc<EmbeddedVideos>,
    name: String,
    rows: Range<usize>,
    fps: f64,
) -> Source {
    let packing = Arc::new(EpisodePacking { column: column.clone(), length: rows.len() });
    let images = Source::packed(file.source.clone(), file.stamp(), name, packing, rows.start);
    Source::from_images(images, ImageSeries::new().fps(fps))
}

/// It knows an episode by its first row.
struct EpisodePacking {
    column: Arc<EmbeddedVideos>,
    length: usize,
}

impl Packing for EpisodePacking {
    fn name(&self) -> &str {
        self.column.name()
    }

    fn open(&self, file: Arc<dyn Storage>, first_row: usize) -> Result<Arc<dyn Storage>> {
        Ok(Arc::new(EpisodeImages { file, column: self.column.clone(), rows: first_row..first_row + self.length }))
    }
}

/// Like a folder, it has no bytes of its own. Its images are named by their rows.
struct EpisodeImages {
    file: Arc<dyn Storage>,
    column: Arc<EmbeddedVideos>,
    rows: Range<usize>,
}

impl Storage for EpisodeImages {
    fn stamp(&self) -> Stamp {
        self.file.stamp()
    }

    fn read_at(&self, _offset: u64, _buffer: &mut [u8]) -> Result<usize> {
        Ok(0)
    }

    fn check_unchanged(&self) -> Result<()> {
        self.file.check_unchanged()
    }

    fn images(&self) -> Option<&dyn Images> {
        Some(self)
    }

    fn read_contents(&self, take: &mut dyn FnMut(&[u8])) -> Result<()> {
        for row in self.rows.clone() {
            if let Some(image) = self.column.find(&self.file, row)? {
                image.read_contents(take)?;
            }
        }
        Ok(())
    }
}

impl Images for EpisodeImages {
    fn list(&self) -> Result<FrameFiles> {
        let names = self.rows.clone().map(|row| OsString::from(row.to_string()).into());
        Ok(FrameFiles { frame_count: self.rows.len(), files: names.enumerate().collect(), numbers: Vec::new() })
    }

    fn open(&self, name: &OsStr) -> Result<Option<Arc<dyn Storage>>> {
        let row = name.to_str().and_then(|name| name.parse().ok());
        row.map_or(Ok(None), |row| self.column.find(&self.file, row))
    }
}
