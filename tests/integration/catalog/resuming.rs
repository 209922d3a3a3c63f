//! States that version 0.1 stored for datasets which it read otherwise.

use tch_video::{Catalog, ClipDataset, Mode, Result, ResumeState};

use super::Tree;

const DATASETS: &str = "[datasets]
times.path = 'times.jsonl'
nested.path = 'nested'
rates = { format = 'epic_kitchens', path = 'epic.csv', images.fps = 60 }";

fn tree() -> Tree {
    let tree = Tree::with(&[
        "a.mp4",
        "nested/a.mp4",
        "nested/b.mp4",
        "nested/more/c.mp4",
        "nested/more/d.mp4",
        "P01_102/frame_1.jpg",
    ]);
    tree.write("datasets.toml", DATASETS);
    tree.write("times.jsonl", r#"{"path": "a.mp4", "start": 0.23333333333333334, "end": 1}"#);
    tree.write("nested/metadata.csv", "file_name,n\na.mp4,1\nb.mp4,2\n");
    tree.write("nested/more/metadata.csv", "file_name,n\nc.mp4,3\n");
    tree.write("epic.csv", "participant_id,video_id,start_timestamp,stop_timestamp\nP01,P01_102,0,1\n");
    tree
}

fn dataset(tree: &Tree, name: &str) -> ClipDataset {
    let catalog = Catalog::from_toml(tree.path("datasets.toml"), name, "").unwrap();
    ClipDataset::builder(catalog).mode(Mode::Training).workers(1).build().unwrap()
}

fn resume(tree: &Tree, name: &str, state: &ResumeState) -> Result<u64> {
    dataset(tree, name).resume(state).map(|epoch| epoch.number())
}

#[test]
fn a_released_state_resumes_where_a_correction_moves_the_fingerprint() {
    let stored: serde_json::Value =
        serde_json::from_str(include_str!("../../stored/resume_states_1_corrected.json")).unwrap();
    let state_of = |name: &str| serde_json::from_value::<ResumeState>(stored[name].clone()).unwrap();
    let tree = tree();
    for name in ["times", "rates", "nested"] {
        assert_ne!(json_of(&dataset(&tree, name).epoch(3).state())["plan"]["catalog"], stored[name]["plan"]["catalog"]);
        assert_eq!(resume(&tree, name, &state_of(name)).unwrap(), 3);
    }
    for (name, other) in [("times", "rates"), ("rates", "times")] {
        assert!(resume(&tree, name, &state_of(other)).unwrap_err().message().contains("fingerprint"));
    }
}

#[test]
fn a_new_state_of_a_corrected_dataset_notices_a_change() {
    let tree = tree();
    let state = dataset(&tree, "nested").epoch(0).state();
    tree.write("nested/more/metadata.csv", "file_name,n\nd.mp4,3\n");
    assert!(resume(&tree, "nested", &state).unwrap_err().message().contains("fingerprint"));
}

fn json_of(state: &ResumeState) -> serde_json::Value {
    serde_json::to_value(state).unwrap()
}
