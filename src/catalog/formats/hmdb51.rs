//! HMDB51's folder of lists, one for each class and fold.

use super::input::{FormatInput, for_each_line, video_on};
use crate::base::error::{Error, Result};
use crate::catalog::draft::Draft;
use crate::catalog::message::quoted;
use crate::catalog::paths::file_name;
use crate::catalog::text::{WrittenLabel, number};
use crate::catalog::tree::FileTree;

/// Reads every `CLASS_test_splitFOLD.txt`. The number after a video's name is its split.
pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    let videos = input.find_videos()?;
    let folder = input.location().into_folder();
    let fold = input.fold.unwrap_or(1);
    let suffix = format!("_test_split{fold}.txt");
    let is_list = |name: &[u8]| name.ends_with(suffix.as_bytes());
    let lists = if folder.local().is_some() { FileTree::below(&folder, is_list)?.files } else { Vec::new() };
    if lists.is_empty() {
        let message = format!("this is not a local folder with files named CLASS{suffix}");
        return Err(Error::data(message).in_file(folder.source()));
    }
    draft.note(format!("HMDB51's lists of fold {fold}: classes from their names, splits from their flags"));
    for list in lists {
        let list_name = file_name(&list);
        let class = String::from_utf8_lossy(&list_name[..list_name.len() - suffix.len()]);
        for_each_line(draft, &folder.join(&list), |draft, line| {
            let Some((name, flag)) = video_on(line)? else { return Ok(()) };
            let split = match number(flag) {
                Some(0.0) => return Ok(()),
                Some(1.0) => "train",
                Some(2.0) => "test",
                _ => return Err(format!("{} is not 0 (unused), 1 (train) or 2 (test)", quoted(flag))),
            };
            draft.push(videos.find(&format!("{class}/{name}")))?;
            draft.set_label(WrittenLabel::named(&class))?;
            draft.set_split(split)
        })?;
    }
    Ok(())
}
