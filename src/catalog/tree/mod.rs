//! Folders of videos: the files below them, and what their arrangement says.

mod card;
mod classes;
mod copies;
mod finder;
mod splits;
mod training;
mod walk;

pub(crate) use self::card::Card;
pub(crate) use self::classes::ClassFolders;
pub(crate) use self::copies::{
    PREPARED_MARKER, PreparedVersion, UNFINISHED_PREFIX, refuse_unfinished, refuse_unfinished_copy,
};
pub(crate) use self::finder::VideoFinder;
pub(crate) use self::splits::SplitLayout;
pub(crate) use self::training::training_beside;
pub(crate) use self::walk::{FileTree, FrameFolder, frames_folder};
