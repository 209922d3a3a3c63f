//! Where a video's bytes are.

mod buffered;
mod folder;
mod image_name;
mod latency;
mod local;
mod member;
mod mistakes;
mod name_times;
mod numbering;
#[cfg(feature = "remote")]
mod remote;
mod secrets;
mod series;
mod storage;

use std::fmt;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use self::folder::ImageFolder;
pub(crate) use self::folder::ImageStamps;
pub(crate) use self::image_name::{is_image_name, is_tiff_name};
pub(crate) use self::latency::Latency;
use self::member::Member;
pub(crate) use self::mistakes::{mistaken_path, refuse_tilde};
pub(crate) use self::numbering::FrameFiles;
pub(crate) use self::secrets::text_without_secrets;
use self::secrets::{lasting_url, path_without_secrets, without_secrets};
pub use self::series::ImageSeries;
pub(crate) use self::storage::{Stamp, Storage};
#[cfg(feature = "parquet")]
pub(crate) use self::{local::Slice, member::Packing, storage::Images};
use crate::base::error::{Error, Result};

/// Where a video's bytes are: a path, a URL, memory or a reader. Cloning is cheap.
///
/// Strings and paths convert into it. Those that start with `s3://`, `http://` or `https://` are
/// URLs, which need the `remote` feature; anything else is a path, taken literally. A folder of JPEG,
/// PNG or TIFF images is a video too, and so is one image.
///
/// ```
/// use tch_video::Source;
///
/// let file = Source::from("videos/a.mp4");
/// assert_eq!(file.path(), Some("videos/a.mp4".as_ref()));
///
/// let remote = Source::from("https://me:password@example.org/a.mp4?signature=secret");
/// assert_eq!(remote.name(), "https://example.org/a.mp4");
///
/// let in_memory = Source::from_bytes("upload", vec![0; 100]);
/// assert_eq!(in_memory.path(), None);
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Source(Origin);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Origin {
    Path(Arc<Path>),
    Url(Arc<str>),
    Given(Given),
    Member(Arc<Member>),
    /// With other than the default series.
    Images(Arc<StatedImages>),
    /// Stands in for the video of an entry that has only text.
    Absent,
}

#[derive(PartialEq, Eq, Hash)]
struct StatedImages {
    location: Source,
    series: ImageSeries,
}

/// Storage handed over by the user. It equals only its own clones.
#[derive(Clone)]
struct Given {
    name: Arc<str>,
    storage: Arc<dyn Storage>,
}

impl Source {
    /// A video in memory. The name appears in errors and reports.
    pub fn from_bytes(name: &str, bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self(Origin::Given(Given { name: name.into(), storage: Arc::new(local::Memory(bytes)) }))
    }

    /// A video behind any reader, from its offset 0. The name appears in errors and reports.
    ///
    /// # Errors
    ///
    /// If the reader cannot seek to its end.
    pub fn from_reader(name: &str, reader: impl Read + Seek + Send + 'static) -> Result<Self> {
        let storage = local::taking_turns(reader).map_err(|error| error.in_file(name))?;
        Ok(Self(Origin::Given(Given { name: name.into(), storage: Arc::new(storage) })))
    }

    /// A video of `len` bytes behind a function that reads at an offset, as `FileExt::read_at` does. Unlike a reader,
    /// it is behind no lock, so threads can call it at once, and so can a forked child.
    pub fn from_read_at(
        name: &str,
        len: u64,
        read_at: impl Fn(u64, &mut [u8]) -> io::Result<usize> + Send + Sync + 'static,
    ) -> Self {
        Self(Origin::Given(Given { name: name.into(), storage: Arc::new(local::UserReader { read_at, len }) }))
    }

    /// A local folder of images, with what is to be stated about them. For one image only the rate counts, and a
    /// video file is read as it is.
    pub fn from_images(location: impl Into<Source>, series: ImageSeries) -> Self {
        let location = location.into().location().clone();
        if series == ImageSeries::default() {
            location
        } else {
            Self(Origin::Images(Arc::new(StatedImages { location, series })))
        }
    }

    /// What was given to [`from_images`](Self::from_images), unless that was the default.
    pub fn image_series(&self) -> Option<&ImageSeries> {
        match &self.0 {
            Origin::Images(images) => Some(&images.series),
            _ => None,
        }
    }

    pub(crate) fn absent() -> Self {
        Self(Origin::Absent)
    }

    /// Whether it is that of an [entry without a video](crate::Entry::without_video).
    pub(crate) fn is_absent(&self) -> bool {
        self.location().0 == Origin::Absent
    }

    /// The source without its series.
    fn location(&self) -> &Self {
        match &self.0 {
            Origin::Images(images) => &images.location,
            _ => self,
        }
    }

    /// The path, if this is a whole local file or a folder.
    pub fn path(&self) -> Option<&Path> {
        match &self.location().0 {
            Origin::Path(path) => Some(path),
            _ => None,
        }
    }

    /// The local file or folder that holds the video: itself, or its shard.
    pub(crate) fn container_path(&self) -> Option<&Path> {
        match &self.location().0 {
            Origin::Member(member) => member.archive.path(),
            _ => self.path(),
        }
    }

    /// The name used in errors and reports. A URL's name leaves out its credentials and query.
    pub fn name(&self) -> String {
        self.to_string()
    }

    pub(crate) fn is_remote(&self) -> bool {
        match &self.0 {
            Origin::Url(_) => true,
            Origin::Member(member) => member.archive.is_remote(),
            Origin::Images(images) => images.location.is_remote(),
            Origin::Path(_) | Origin::Given(_) | Origin::Absent => false,
        }
    }

    /// A name that means the same file to every process, if there is one. It holds no secret. Together with the
    /// [`Stamp`] it identifies the contents.
    pub(crate) fn lasting_name(&self) -> Option<Vec<u8>> {
        match &self.0 {
            Origin::Path(path) => Some(path.canonicalize().ok()?.into_os_string().into_encoded_bytes()),
            Origin::Url(url) => Some(lasting_url(url).into_bytes()),
            Origin::Member(member) => {
                Some([member.archive.lasting_name()?, format!("\0{:?}", member.bytes).into_bytes()].concat())
            }
            Origin::Images(images) if images.series.is_plain() => images.location.lasting_name(),
            Origin::Images(images) => {
                Some([images.location.lasting_name()?, format!("\0{}", images.series).into_bytes()].concat())
            }
            Origin::Given(_) | Origin::Absent => None,
        }
    }

    pub(crate) fn open(&self) -> Result<Arc<dyn Storage>> {
        self.open_as(&ImageSeries::default())
    }

    fn open_as(&self, series: &ImageSeries) -> Result<Arc<dyn Storage>> {
        let opened = match &self.0 {
            Origin::Path(path) => open_path(path, series),
            Origin::Images(images) => images.series.check().and_then(|()| images.location.open_as(&images.series)),
            Origin::Url(url) => open_url(url, 0..u64::MAX),
            Origin::Given(given) => Ok(given.storage.clone()),
            Origin::Member(member) => member.open(),
            Origin::Absent => Err(Error::argument("the entry has only text, so there is nothing to open")),
        };
        opened.map_err(|error| error.in_file(self))
    }
}

fn open_path(path: &Arc<Path>, series: &ImageSeries) -> Result<Arc<dyn Storage>> {
    let metadata = local::examine(path).map_err(|error| mistaken_path(path).unwrap_or(error))?;
    if metadata.is_dir() {
        return Ok(Arc::new(ImageFolder::new(path.clone(), &metadata, series.clone())));
    }
    Ok(Arc::new(local::LocalFile::open(path.clone(), &metadata)?))
}

#[cfg(feature = "remote")]
use remote::open as open_url;

#[cfg(not(feature = "remote"))]
fn open_url(_url: &str, _scope: std::ops::Range<u64>) -> Result<Arc<dyn Storage>> {
    Err(Error::new(crate::ErrorKind::Unsupported, "reading URLs needs tch-video's `remote` feature"))
}

pub(crate) fn is_url(text: &str) -> bool {
    ["s3://", "http://", "https://"].iter().any(|scheme| text.starts_with(scheme))
}

impl<P: AsRef<Path>> From<P> for Source {
    fn from(location: P) -> Self {
        let path = location.as_ref();
        match path.to_str().filter(|text| is_url(text)) {
            Some(url) => Self(Origin::Url(url.into())),
            None => Self(Origin::Path(path.into())),
        }
    }
}

impl From<&Source> for Source {
    fn from(source: &Source) -> Self {
        source.clone()
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Origin::Path(path) => path_without_secrets(&path.to_string_lossy()).fmt(f),
            Origin::Url(url) => without_secrets(url).fmt(f),
            Origin::Given(given) => given.name.fmt(f),
            Origin::Absent => "(no video)".fmt(f),
            Origin::Images(images) => write!(f, "{}", images.location),
            Origin::Member(member) => write!(f, "{}/{}", member.archive, member.name),
        }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.image_series() {
            Some(series) => write!(f, "Source({:?}, {series})", self.name()),
            None => write!(f, "Source({:?})", self.name()),
        }
    }
}

impl PartialEq for Given {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
    }
}

impl Eq for Given {}

impl std::hash::Hash for Given {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.storage).cast::<()>().hash(state);
    }
}
