//! A split by episode.

use std::collections::BTreeSet;

use super::*;

fn numbers(catalog: &Catalog, field: &str) -> BTreeSet<i64> {
    catalog.iter().map(|entry| entry.field(field).unwrap().as_i64().unwrap()).collect()
}

#[test]
fn whole_episodes_are_held_out_alike_in_each_layout_and_in_a_copy() {
    let out = tempfile::tempdir().unwrap();
    let catalogs = [open("v3.0"), open("v2.1"), prepared(&open("v3.0"), out.path())];
    let mut choices = BTreeSet::new();
    for seed in 0..6 {
        let splits = catalogs.each_ref().map(|catalog| catalog.split_by_episode(0.4, seed).unwrap());
        let (train, val) = &splits[0];
        let [kept, held] = [train, val].map(|catalog| numbers(catalog, "episode_index"));
        assert!(kept.len() == 3 && held.len() == 2 && kept.is_disjoint(&held) && train.len() + val.len() == 32);
        assert_eq!((train.splits(), val.splits()), (vec!["train"], vec!["val"]));
        assert!(splits.iter().all(|(_, other)| numbers(other, "index") == numbers(val, "index")));
        let table = format!("[datasets.it]\npath = ARM\nsplit_by_episode = {{ val_share = 0.4, seed = {seed} }}");
        assert_eq!(numbers(&of_toml(&table, "val"), "index"), numbers(val, "index"));
        choices.insert(held);
    }
    assert!(choices.len() > 2);
}

#[test]
fn the_held_out_part_is_evaluated_with_the_robots_cameras_and_statistics() {
    let normalised =
        |catalog| loading(catalog).transform(Transform::new().resize(8)).normalize_fields([(STATE, Scaling::MinMax)]);
    let (_, val) = open("v3.0").split_by_episode(0.2, 0).unwrap();
    let batch = all(normalised(val.clone()).batch_size(32).build().unwrap().epoch(0)).remove(0);
    let rows: Vec<i64> = numbers(&val, "index").into_iter().collect();
    let whole = whole_batch(&normalised(open("v3.0")));
    let of_rows = |tensor: &Tensor| tensor.index_select(0, &Tensor::from_slice(&rows));
    assert!(batch.tensor(STATE).unwrap().equal(&of_rows(whole.tensor(STATE).unwrap())));
    assert!(batch.view(TOP).unwrap().video.equal(&of_rows(&whole.view(TOP).unwrap().video)));

    let one_episode = val.split_by_episode(0.5, 0).unwrap_err();
    assert!(one_episode.message().contains("needs two episodes"), "{one_episode}");
    assert!(open("v3.0").split_by_episode(10.0, 0).unwrap_err().message().contains("between 0 and 1"));
}
