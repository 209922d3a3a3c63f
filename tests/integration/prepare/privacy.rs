//! A prepared folder gives away nothing that its originals keep.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tch_video::{Catalog, Entry, Preparation};

use super::{files_in, made, prepare, table, write_tiny};

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

#[test]
fn a_copy_has_no_more_readers_than_its_original() {
    for (of_folder, of_video, expected) in [
        (0o755, 0o644, None),
        (0o755, 0o600, Some(0o600)),
        (0o700, 0o644, Some(0o600)),
        (0o750, 0o644, Some(0o640)),
        (0o750, 0o400, Some(0o600)),
    ] {
        let folder = tempfile::tempdir().unwrap();
        // This guards the copies too.
        set_mode(folder.path(), 0o700);
        let [originals, out] = ["originals", "out"].map(|name| folder.path().join(name));
        let catalog = table(&originals, "list.csv", "path,label\na.y4m,cat\n");
        set_mode(&originals, of_folder);
        set_mode(&originals.join("a.y4m"), of_video);
        prepare(&catalog, &out);
        let expected = expected.unwrap_or(mode(&originals.join("list.csv")));
        assert_eq!(["a.mp4", "metadata.jsonl", "classes.json"].map(|name| mode(&out.join(name))), [expected; 3]);
    }
}

#[test]
fn files_that_are_written_again_keep_their_mode() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    let catalog = table(folder.path(), "list.csv", "path,label\na.y4m,cat\n");
    prepare(&catalog, &out);
    let files = ["a.mp4", "metadata.jsonl", "classes.json"].map(|name| out.join(name));
    files.iter().for_each(|file| set_mode(file, 0o600));
    assert_eq!(made(Preparation::new().short_side(8), &catalog, &out), [true]);
    assert_eq!(files.map(|file| mode(&file)), [0o600; 3]);
}

#[test]
fn the_secrets_of_a_url_in_a_field_are_not_stored_and_earlier_ones_are_removed() {
    const URL: &str = "https://me:HUSH@host.invalid/a.mp4?X-Amz-Signature=HUSH";
    let folder = tempfile::tempdir().unwrap();
    let [first, second, out] = ["a.y4m", "b.y4m", "out"].map(|name| folder.path().join(name));
    write_tiny(&first, 0);
    write_tiny(&second, 1);
    let assert_clean = || {
        assert!(files_in(&out).iter().all(|(_, bytes)| !String::from_utf8_lossy(bytes).contains("HUSH")));
        let entry = Catalog::open(&out).unwrap().get(0).unwrap();
        assert!(entry.field("source").unwrap().to_string().contains("host.invalid/a.mp4"));
        assert_eq!(entry.field("page"), Some(&"https://host.invalid/watch?v=1".into()));
    };
    let entry = Entry::new(first).with_field("source", URL).with_field("mirrors", [URL]);
    prepare(&Catalog::from_entries([entry.with_field("page", "https://host.invalid/watch?v=1")]).unwrap(), &out);
    assert_clean();

    let fields = serde_json::json!({ "source": URL, "page": "https://host.invalid/watch?v=1" });
    let row = serde_json::json!({ "file_name": "a.mp4", "sample": { "fields": fields } });
    fs::write(out.join("metadata.jsonl"), row.to_string()).unwrap();
    prepare(&Catalog::from_entries([Entry::new(second)]).unwrap(), &out);
    assert_clean();
}
