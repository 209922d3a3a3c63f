//! Joining catalogs.

use rand::RngExt;
use rand::seq::SliceRandom;
use tch_video::{Catalog, Entry, Label, LabeledBox, LabeledSegment};

use super::annotations::annotations;
use super::shards::tar;
use super::{Tree, assert_refused, assert_rows, open_text};
use crate::support::random;

fn list(text: &str) -> Catalog {
    open_text("l.txt", text).unwrap()
}

fn origins(catalog: &Catalog) -> Vec<usize> {
    catalog.iter().map(|entry| entry.origin()).collect()
}

/// All that an entry says, with class names for ids.
fn meanings(catalog: &Catalog) -> Vec<String> {
    let meaning = |(entry, annotations): (Entry, String)| {
        let class = entry.label().classes().first().map(|&id| &catalog.classes()[id]);
        format!("{} {class:?} {:?} {:?} {annotations}", entry.source(), entry.split(), entry.fields())
    };
    catalog.iter().zip(annotations(catalog)).map(meaning).collect()
}

fn random_catalog(random: &mut impl RngExt) -> Catalog {
    let mut names = ["fight", "jump", "run", "sit", "wave"];
    names.shuffle(random);
    let entry = |_| {
        Entry::new(format!("/data/{}.mp4", random.random::<u16>()))
            .with_label(Label::Class(random.random_range(0..3)))
            .with_split(["train", "val"][random.random_range(0..2)])
            .with_field("n", random.random::<u32>())
            .with_boxes([LabeledBox::new([0.0, 0.0, 1.0, 1.0], Label::Class(random.random_range(0..3)))])
            .with_labeled_segments([LabeledSegment::new(0.0, 1.0, random.random_range(0..3))])
    };
    let catalog = Catalog::from_entries((0..4).map(entry)).unwrap().with_classes(names[..3].to_vec()).unwrap();
    catalog.filter(|_| random.random_bool(0.6))
}

#[test]
fn every_entry_means_what_it_meant_and_knows_its_origin() {
    for seed in 0..50 {
        let mut random = random(seed);
        let inner = Catalog::concat([random_catalog(&mut random), random_catalog(&mut random)]).unwrap();
        let members =
            [random_catalog(&mut random), inner.filter(|_| random.random_bool(0.7)), random_catalog(&mut random)];
        let joined = Catalog::concat(&members).unwrap();
        assert_eq!(meanings(&joined), members.iter().flat_map(meanings).collect::<Vec<_>>());
        assert!(joined.classes().starts_with(members[0].classes()));

        let Ok(val) = joined.split("val") else { continue };
        let in_val = |origin: usize| members[origin].iter().filter(|it| it.split() == Some("val")).map(move |_| origin);
        assert_eq!((origins(&val), val.origin_count()), ((0..3).flat_map(in_val).collect(), 3));
        assert_eq!(origins(&Catalog::from_entries(val.iter()).unwrap()), origins(&val));
        assert_eq!(meanings(&val.with_classes(["wave", "sit", "run", "jump", "fight"]).unwrap()), meanings(&val));
    }
}

#[test]
fn kinds_of_label_and_spellings_are_joined_or_refused() {
    let [names, numbers, scores] = ["a.mp4 push_up", "b.mp4 1", "c.mp4 0.5"].map(list);
    let lists = list("d.mp4 ['sit', 'Push-Up']");
    assert_rows(Catalog::concat([&names, &lists]), &["a.mp4 [0]", "d.mp4 [0, 1]"]);
    assert_refused(Catalog::concat([&numbers, &list("e.mp4 2")]), &["only numbers", "with_classes"]);
    assert_rows(Catalog::concat([&numbers, &numbers.filter(|_| true)]), &["b.mp4 1=1", "b.mp4 1=1"]);
    assert_rows(Catalog::concat([&list("e.mp4"), &scores]), &["e.mp4", "c.mp4 0.5"]);
    assert_refused(Catalog::concat([&names, &numbers]), &["catalog 1 has only numbers", "with_classes"]);
    assert_refused(Catalog::concat([&names, &scores]), &["catalog 1 has scores"]);
    assert_refused(Catalog::concat([names; 0]), &["no catalog"]);

    let both_spellings = numbers.with_classes(["Run", "run"]).unwrap();
    assert_eq!(Catalog::concat([list("a.mp4 run"), both_spellings]).unwrap().classes(), ["run", "Run"]);
    let shard = open_text("s.tar", tar(&[("a.cls", "sit"), ("a.mp4", "")])).unwrap();
    assert_rows(Catalog::concat([shard, list("b.mp4 run")]), &["s/a.mp4 0=sit", "b.mp4 1=run"]);
}

#[test]
fn a_dataset_can_be_the_concatenation_of_others() {
    let tree = Tree::with(&[]);
    tree.write("a.csv", "path,label,split\na.mp4,fight,train\nb.mp4,hug,val\n");
    tree.write("b.txt", "c.mp4 jump\n");
    let load = |more: &str, split: &str| {
        let text = format!("[datasets]\na.path = 'a.csv'\nb.splits.train.path = 'b.txt'\n{more}");
        Catalog::from_toml(tree.write("d.toml", text), "mix", split)
    };
    let both = "mix.concat = ['b', 'a']\nmix.splits.val.loader.batch_size = 2";
    assert_rows(load(both, "train"), &["c.mp4 0=jump @train", "a.mp4 1=fight @train"]);
    assert_rows(load(both, "val"), &["b.mp4 2=hug @val"]);
    assert_eq!(origins(&load(both, "").unwrap()), [0, 1, 1]);
    let unsplit = "c.path = 'b.txt'\nmix.concat = ['a', 'c']";
    assert_refused(load(unsplit, "train"), &["`c` has no split `train`"]);
    let named_otherwise = "c.splits.validation.path = 'b.txt'\nmix.concat = ['a', 'c']";
    assert_refused(load(named_otherwise, "val"), &["`c` has no split `val`"]);
    tree.write("n.csv", "path,label,split\na.mp4,0,train\nb.mp4,1,val\n");
    assert_rows(
        load("n.path = 'n.csv'\nmix.concat = ['n:val', 'n:train']", ""),
        &["b.mp4 1=1 @val", "a.mp4 0=0 @train"],
    );
    assert_rows(load("mix.concat = ['a:val', 'b']", ""), &["b.mp4 1=hug @val", "c.mp4 2=jump @train"]);

    for (more, cause) in [
        ("mix.concat = ['a', 'c']", "no dataset `c`"),
        ("mix.concat = ['a:test']", "no split `test`"),
        ("mix.concat = ['c']\nc.concat = ['mix']", "member of itself"),
        ("mix.concat = ['a']\nmix.path = 'b.txt'", "only have a `loader`"),
        ("mix.concat = []", "no catalog"),
    ] {
        assert_refused(load(more, ""), &["d.toml", cause]);
    }
}
