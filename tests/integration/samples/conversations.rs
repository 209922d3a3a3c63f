//! LLaVA's JSON, with rows of text alone and rows of several videos, under a token budget.

use std::fs;
use std::path::Path;

use serde_json::json;
use tch_video::Preparation;

use super::*;

const BUDGET: usize = 20;
/// The widths of each row's videos, which are 28 high. A video has a frame for each 14 pixels of its width.
const ROWS: [&[usize]; 6] = [&[], &[56], &[28, 84, 56], &[], &[84], &[56, 28]];

fn write_conversations(folder: &Path) -> Catalog {
    for width in [28, 56, 84] {
        let command = format!("-f lavfi -i color=white:{width}x28 -frames:v {} {{}}", width / 14);
        ffmpeg(&command, &[&folder.join(format!("{width}.mp4"))]);
    }
    let record = |(id, widths): (usize, &&[usize])| {
        let names: Vec<String> = widths.iter().map(|width| format!("{width}.mp4")).collect();
        let turns = json!([{"from": "human", "value": "<video>\n".repeat(names.len()) + "Why?"}]);
        match &names[..] {
            [] => json!({"id": id, "conversations": turns}),
            [name] => json!({"id": id, "conversations": turns, "video": name}),
            _ => json!({"id": id, "conversations": turns, "video": names}),
        }
    };
    let records: Vec<_> = ROWS.iter().enumerate().map(record).collect();
    fs::write(folder.join("chats.json"), json!(records).to_string()).unwrap();
    Catalog::open(folder.join("chats.json")).unwrap()
}

fn within_budget(catalog: Catalog) -> ClipDatasetBuilder {
    let builder = ClipDataset::builder(catalog).frames(Frames::all()).failure_budget(Tolerance::Strict);
    builder.token_budget(BUDGET as u32).workers(2)
}

/// The `id` of each row of each batch, once the rows are found to have their videos whole.
#[track_caller]
fn checked_ids(batches: &[Batch]) -> Vec<Vec<usize>> {
    let ids = |batch: &Batch| -> Vec<usize> {
        let ids: Vec<usize> = batch.clips.iter().map(|it| it.field("id").unwrap().as_i64().unwrap() as usize).collect();
        for (row, &id) in ids.iter().enumerate() {
            let clips = batch.views().map(|(_, view)| &view.videos[row]).filter(|clip| clip.numel() > 0);
            let expected = ROWS[id].iter().map(|&width| vec![3, width as i64 / 14, 28, width as i64]);
            assert_eq!(clips.map(Tensor::size).collect::<Vec<_>>(), expected.collect::<Vec<_>>(), "row {id}");
            assert!(batch.clips[row].field("conversations").unwrap().to_string().contains("Why?"));
        }
        let tokens: usize = ids.iter().flat_map(|&id| ROWS[id]).map(|width| (width / 28).pow(2)).sum();
        assert!(tokens <= BUDGET, "{ids:?}");
        ids
    };
    batches.iter().map(ids).collect()
}

#[test]
fn rows_of_text_and_rows_of_several_videos_share_batches() {
    let folder = tempfile::tempdir().unwrap();
    let catalog = write_conversations(folder.path());
    assert!(catalog.iter().map(|entry| entry.has_video()).eq(ROWS.map(|widths| !widths.is_empty())));
    assert_eq!((catalog.video_names(), catalog.missing()), (vec!["video[1]", "video[2]"], vec![]));
    let builder = within_budget(catalog.clone());
    let expected = checked_ids(&load(&builder));
    let mut seen = expected.concat();
    seen.sort_unstable();
    assert!(seen.into_iter().eq(0..ROWS.len()) && expected.len() == 2, "{expected:?}");

    let dataset = builder.clone().build().unwrap();
    let mut epoch = dataset.epoch(0);
    epoch.next();
    assert_eq!(checked_ids(&all(dataset.resume(&epoch.state()).unwrap())), expected[1..]);
    let [first, second] = [0, 1].map(|rank| checked_ids(&load(&builder.clone().rank(Rank::new(rank, 2).unwrap()))));
    assert!(
        first.len() == second.len() && (0..6).all(|id| first.concat().contains(&id) || second.concat().contains(&id))
    );
    let cached = builder.clone().clip_cache(ClipCache::new(folder.path().join("cache"), 1 << 30));
    assert!(checked_ids(&load(&cached)) == expected && checked_ids(&load(&cached)) == expected);

    let out = folder.path().join("out");
    assert!(Preparation::new().run(&catalog, &out).unwrap().failures.is_empty());
    assert_eq!(checked_ids(&load(&within_budget(Catalog::open(&out).unwrap()))), expected);
}

#[test]
fn patches_come_in_the_order_of_a_conversations_placeholders() {
    let folder = tempfile::tempdir().unwrap();
    let builder = within_budget(write_conversations(folder.path())).mode(Mode::Evaluation).patches(14, 2, 2);
    for batch in load(&builder.clone().token_budget(1000)).into_iter().chain(load(&builder.batch_size(1))) {
        let widths = batch.clips.iter().flat_map(|clip| ROWS[clip.video_id]).map(|&width| width as f64);
        let grids: Vec<[f64; 3]> = widths.map(|width| [width / 28.0, 2.0, width / 14.0]).collect();
        assert_eq!(values(batch.grid_thw.as_ref().unwrap()), grids.concat());
        let patches: f64 = grids.iter().map(|grid| grid.iter().product::<f64>()).sum();
        assert_eq!(batch.video.size(), [patches as i64, 3 * 2 * 14 * 14]);
    }
}

#[test]
fn a_preview_of_patches_is_that_of_the_listed_clips() {
    let folder = tempfile::tempdir().unwrap();
    let listed = within_budget(write_conversations(folder.path())).mode(Mode::Evaluation).token_budget(1000);
    let [from_patches, from_list] = [listed.clone().patches(14, 2, 2), listed].map(|builder| {
        let mut preview = tch_video::Preview::new().height(16);
        preview.add(&load(&builder)[0]).unwrap();
        preview.to_png().unwrap()
    });
    assert!(from_patches == from_list);
}

#[test]
fn a_conversation_whose_video_is_not_found_is_no_row_of_text() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("chats.json");
    let says = |text: &str| json!([{"from": "human", "value": text}]);
    let with_video = json!({"video": "a.mp4", "conversations": says("<video>\nWhy?")});
    for (records, cause) in [
        (json!([with_video, {"clip_file": "b.mp4", "conversations": says("<video>\nWhy?")}]), "shows <video>"),
        (json!([{"conversations": says("Why?")}]), "no conversation has a `video`"),
    ] {
        fs::write(&file, records.to_string()).unwrap();
        let error = Catalog::open(&file).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}
