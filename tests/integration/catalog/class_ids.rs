//! A class has one id wherever its entries go, or opening fails.

use tch_video::{Catalog, Label, TableOptions};

use super::shards::tar;
use super::{Tree, assert_refused, assert_rows};

#[test]
fn a_held_out_split_on_its_own_has_the_ids_of_the_training_split_beside_it() {
    let tree = Tree::with(&[]);
    for (split, classes) in [("train", &["ant", "bee", "cat"][..]), ("val", &["Cat"])] {
        let lines: String = classes.iter().map(|class| format!("{class}.mp4,{class}\n")).collect();
        tree.write(format!("lists/k_{split}.csv"), &lines);
        tree.write(format!("described/{split}/metadata.csv"), format!("file_name,label\n{lines}"));
        for class in classes {
            tree.write(format!("folders/{split}/{class}/a.mp4"), "");
            tree.write(format!("wrapped/{split}/videos/{class}/a.mp4"), "");
            tree.write(format!("more/{split}{}/{class}/a.mp4", if split == "val" { "_hard" } else { "" }), "");
            let number = classes.iter().position(|it| it == class).unwrap();
            tree.write(format!("packed/{split}-00{number}.tar"), tar(&[("a.cls", class), ("a.mp4", "")]));
            tree.write(format!("shards/{split}/{class}.tar"), tar(&[("a.cls", class), ("a.mp4", "")]));
        }
    }
    let recipes = tree.write("d.toml", "[datasets.d]\npath = 'folders/val'");
    let paths = [
        "lists/k_val.csv",
        "described/val",
        "described/val/metadata.csv",
        "folders/val/",
        "wrapped/val/videos",
        "shards/val",
        "shards/val/*.tar",
        "more/val_hard",
        "packed/val-{000..000}.tar",
        "packed/val-000.tar",
    ];
    for val in
        paths.map(|path| Catalog::open(tree.path(path))).into_iter().chain([Catalog::from_toml(recipes, "d", "")])
    {
        let val = val.unwrap();
        assert_eq!(val.classes(), ["ant", "bee", "cat"]);
        assert_eq!((val.get(0).unwrap().label(), val.splits()), (&Label::Class(2), vec!["val"]));
    }
}

#[test]
fn a_class_that_only_the_held_out_split_has_moves_no_id() {
    let tree = Tree::with(&["train/bee/1.mp4", "train/cat/2.mp4", "val/cat/3.mp4", "val/dog/4.mp4", "test/eel/5.mp4"]);
    assert_rows(Catalog::open(tree.path("val")), &["cat/3.mp4 1=cat @val", "dog/4.mp4 2=dog @val"]);
    assert_rows(Catalog::open(tree.path("test")), &["eel/5.mp4 0=eel @test"]);
    tree.write("val/ant/6.mp4", "");
    assert_refused(Catalog::open(tree.path("val")), &["lacks `ant`, `dog`", "`split`"]);
    assert_rows(Catalog::open(tree.path("train")), &["bee/1.mp4 0=bee", "cat/2.mp4 1=cat"]);
}

#[test]
fn numbered_folders_whose_ids_are_in_doubt_need_the_users_order() {
    let open = |numbers: &[u32], options: &TableOptions| {
        let tree = Tree::with(&[]);
        numbers.iter().for_each(|number| drop(tree.write(format!("{number}/a.mp4"), "")));
        Catalog::open_with(tree.path(""), options)
    };
    let unsaid = TableOptions::new();
    assert_rows(open(&[0, 1], &unsaid), &["0/a.mp4 0=0", "1/a.mp4 1=1"]);
    assert_rows(open(&[1, 2], &unsaid), &["1/a.mp4 0=1", "2/a.mp4 1=2"]);
    for numbers in [&[0, 1, 2, 10][..], &[1, 2, 10], &[0, 2]] {
        assert_refused(open(numbers, &unsaid), &["numbered", "`classes`"]);
    }
    let by_number = TableOptions::new().classes((0..=10).map(|id| id.to_string()));
    assert_rows(open(&[2, 10], &by_number), &["10/a.mp4 10=10", "2/a.mp4 2=2"]);
    assert_rows(open(&[2, 10], &TableOptions::new().classes(["10", "2"])), &["10/a.mp4 0=10", "2/a.mp4 1=2"]);
}

#[test]
fn entries_of_catalogs_with_other_classes_do_not_mix() {
    let tree = Tree::with(&["pets/cat/1.mp4", "pets/dog/2.mp4", "sport/jump/3.mp4", "plain/4.mp4"]);
    let [pets, sport, plain] = ["pets", "sport", "plain"].map(|name| Catalog::open(tree.path(name)).unwrap());
    assert_refused(Catalog::from_entries(pets.iter().chain(sport.iter())), &["3.mp4", "concat"]);
    let relabelled = sport.iter().map(|entry| entry.with_label(Label::Class(2)));
    let again = Catalog::open(tree.path("pets")).unwrap();
    let all = Catalog::from_entries(pets.iter().chain(again.iter()).chain(plain.iter()).chain(relabelled)).unwrap();
    assert_eq!(Vec::from_iter(all.iter().flat_map(|entry| entry.label().classes().to_vec())), [0, 1, 0, 1, 2]);
}
