use tch_video::{Catalog, Result};

use super::{Tree, assert_refused, assert_rows};

fn load(tree: &Tree, text: &str, split: &str) -> Result<Catalog> {
    Catalog::from_toml(tree.write("datasets.toml", text), "d", split)
}

#[test]
fn a_version_1_file_is_still_read() {
    let tree = Tree::with(&["data/clips/a.mp4", "data/clips/held out/b.mp4"]);
    let file = tree.write("datasets.toml", include_str!("version_1.toml"));
    tree.write("data/train.csv", "name,grade,from,to\na.mp4,4,1,2\n");
    tree.write("data/test.csv", "name\nb.mp4\n");
    tree.write("data/pets.txt", "c.mp4 1\n");
    let catalog = Catalog::from_toml(&file, "quality", "").unwrap();
    assert!(catalog.missing().is_empty());
    assert_rows(Ok(catalog), &["held out/b.mp4 @test", "a.mp4 4.0 1.0..2.0 @train"]);
    assert_rows(Catalog::from_toml(&file, "pets", ""), &["c.mp4 1=dog"]);
    assert_refused(Catalog::from_toml(&file, "elsewhere", ""), &["`elsewhere`", "TCH_VIDEO_TEST_UNSET is not set"]);
    assert_refused(Catalog::from_toml(&file, "pest", ""), &["`pest`", "`pets`"]);
    assert_refused(Catalog::from_toml(&file, "quality", "val"), &["`val`", "`test`, `train`"]);
}

#[test]
fn mistakes_are_named() {
    let tree = Tree::with(&[]);
    tree.write("all.csv", "path,split\na.mp4,train\nb.mp4,val\n");
    for (text, fragments) in [
        ("[datasets.d]\npath = 'x'\n\nclases = []", ["datasets.toml: line 4", "`clases`"]),
        ("[datasets.d]\n[datasets.d.splits.train]\npaht = 'x'", ["line 3", "`paht`"]),
        ("[datasets.d]\nformat = 'kinetic'", ["line 2", "`kinetics`"]),
        ("[datasets.d]\npath =\u{a0}'x'", ["line 2", "no-break space"]),
        ("version = 2\nnovelty = true", ["version 2", "upgrade"]),
        ("[datasets.d]", ["dataset `d`", "`path`"]),
        ("[datasets.d]\npath = 'all.csv'\nsplits.a.path = 'x'", ["dataset `d`", "only have a `loader`"]),
        ("[datasets.d]\nsplits.train.path = 'all.csv'", ["all.csv: line 3", "the dataset's `path`"]),
    ] {
        assert_refused(load(&tree, text, ""), &fragments);
    }
}

#[test]
fn class_ids_agree_across_the_files_of_splits() {
    let tree = Tree::with(&[]);
    tree.write("train.txt", "a.mp4 cat\nb.mp4 dog\n");
    tree.write("val.txt", "c.mp4 dog\n");
    let text = "[datasets.d.splits]\ntrain.path = 'train.txt'\nval.path = 'val.txt'\ntest.path = 'absent.txt'";
    assert_rows(load(&tree, text, "val"), &["c.mp4 1=dog @val"]);
    assert_refused(load(&tree, text, "test"), &["absent.txt"]);
}

#[test]
fn a_tilde_is_the_home_folder() {
    let tree = Tree::with(&[]);
    tree.write("l.txt", "a.mp4\n");
    let catalog = load(&tree, "[datasets.d]\npath = 'l.txt'\nvideos = '~/clips'", "").unwrap();
    assert_eq!(catalog.get(0).unwrap().source().path(), Some(&*std::env::home_dir().unwrap().join("clips/a.mp4")));
}
