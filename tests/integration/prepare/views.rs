//! A copy has the views and the tensors of its original: a robot's, and those of a `loader` table.

use std::fs;

use tch_video::{Catalog, ClipDataset, Mode};

use super::{files_in, prepare, table};

/// All of each sample but its pixels and its files.
fn samples(catalog: &Catalog, fields: &[&str]) -> Vec<String> {
    let mut samples = Vec::new();
    for batch in ClipDataset::builder(catalog.clone()).mode(Mode::Evaluation).workers(1).build().unwrap().epoch(0) {
        let batch = batch.unwrap();
        for (name, view) in batch.views() {
            let clip = &view.clips[0];
            samples.push(format!(
                "{name} {:?} {:?} {:?} {:?}",
                view.video.size(),
                clip.indices,
                clip.padding,
                clip.fields
            ));
        }
        samples.extend(fields.iter().map(|name| format!("{:?}", batch.tensor(name).ok().map(ToString::to_string))));
    }
    samples
}

#[test]
fn each_split_keeps_the_views_and_fields_of_its_table_until_they_change() {
    let folder = tempfile::tempdir().unwrap();
    let [recipe, out] = ["datasets.toml", "out"].map(|name| folder.path().join(name));
    table(folder.path(), "t.csv", "file_name,wrist_file_name,grip,split\na.y4m,b.y4m,1,train\nb.y4m,a.y4m,2,val\n");
    let views = "loader.views = [{ name = 'top' }, { name = 'wrist', transform = [{ resize = 4 }] }]";
    for (tables, view_count) in
        [(format!("{views}\nsplits.val.loader.collate_fields = ['grip']"), 2), (String::new(), 0)]
    {
        let copies = "[datasets.copies]\npath = 'out'\nloader.seed = 1";
        fs::write(&recipe, format!("{copies}\n[datasets.robot]\npath = 't.csv'\n{tables}")).unwrap();
        let catalog = Catalog::from_toml(&recipe, "robot", "").unwrap();
        prepare(&catalog, &out);
        for split in ["train", "val"] {
            let wanted = samples(&catalog.split(split).unwrap(), &["grip"]);
            assert_eq!(wanted.len(), view_count + 1);
            assert_eq!(samples(&Catalog::open(&out).unwrap().split(split).unwrap(), &["grip"]), wanted);
            assert_eq!(samples(&Catalog::from_toml(&recipe, "copies", split).unwrap(), &["grip"]), wanted);
        }
        let before = files_in(&out);
        assert!(!prepare(&catalog, &out).contains(&true) && files_in(&out) == before);
        if view_count > 0 {
            let shared = out.join(".tch-video-shared.toml");
            let text = fs::read_to_string(&shared).unwrap();
            fs::write(&shared, text.replace("resize", "resise")).unwrap();
            let error = ClipDataset::builder(Catalog::open(&out).unwrap().split("val").unwrap()).build().unwrap_err();
            assert!(error.message().contains(".tch-video-shared.toml is damaged"), "{error}");
            fs::write(&shared, text).unwrap();
        }
    }
}

#[cfg(feature = "parquet")]
mod robots {
    use std::path::Path;

    use tch_video::LeRobotOptions;

    use super::super::stored::{copy_of, stored};
    use super::*;

    const FIELDS: [&str; 5] = ["action", "action_is_pad", "observation.state", "next.done", "index"];

    fn robot(version: &str, camera_steps: &[i32]) -> Catalog {
        let seconds = |steps: &[i32]| steps.iter().map(|&step| f64::from(step) / 30.0).collect::<Vec<_>>();
        let options = LeRobotOptions::new()
            .delta_timestamps("observation.images.top", seconds(camera_steps))
            .delta_timestamps("action", seconds(&[0, 1, 12]));
        Catalog::from_lerobot(Path::new("tests/lerobot").join(version), &options).unwrap()
    }

    /// What `tests/stored/prepared_3` was made from.
    fn few_rows() -> Catalog {
        robot("v3.0", &[-3, 0, 2]).filter(|entry| entry.field("index").unwrap().as_i64() < Some(2))
    }

    #[test]
    fn a_robots_copy_gives_the_samples_of_the_original() {
        let out = tempfile::tempdir().unwrap();
        let [first, second] = ["first", "second"].map(|name| out.path().join(name));
        let joined = Catalog::concat([robot("v3.0", &[-3, 0, 2]), robot("v2.1", &[-1, 0])]).unwrap();
        prepare(&joined, &first);
        prepare(&Catalog::open(&first).unwrap(), &second);
        for origin in 0..2 {
            // The windows reach into rows that are left out.
            let part = |all: &Catalog| {
                all.filter(|it| it.origin() == origin && it.field("index").unwrap().as_i64().unwrap() % 3 == 0)
            };
            let wanted = samples(&part(&joined), &FIELDS);
            assert!(wanted.iter().any(|sample| sample.contains("[true, false")));
            for folder in [&first, &second] {
                assert_eq!(samples(&part(&Catalog::open(folder).unwrap()), &FIELDS), wanted);
            }
        }
    }

    #[test]
    fn a_run_over_version_3_makes_only_its_lossless_copies_again() {
        let folder = copy_of("prepared_3");
        assert_eq!(prepare(&few_rows(), folder.path()), [false, false, true]);
        assert_eq!(samples(&Catalog::open(folder.path()).unwrap(), &FIELDS), samples(&few_rows(), &FIELDS));
        assert_eq!(fs::read_to_string(folder.path().join(".tch-video-prepared")).unwrap(), "4\n");
    }

    #[test]
    fn a_folder_of_version_3_opens_and_harm_to_what_it_shares_is_named() {
        assert_eq!(samples(&Catalog::open(stored("prepared_3")).unwrap(), &FIELDS), samples(&few_rows(), &FIELDS));
        let folder = copy_of("prepared_3");
        let lines = folder.path().join("metadata.jsonl");
        fs::write(&lines, fs::read_to_string(&lines).unwrap().replace("\"timestamp\":", "\"timestamp\":null,\"t\":"))
            .unwrap();
        let batch = ClipDataset::builder(Catalog::open(folder.path()).unwrap()).build().unwrap().epoch(0).next();
        assert!(batch.unwrap().unwrap().tensor("timestamp").unwrap().double_value(&[0]).is_nan());

        let file = folder.path().join(".tch-video-shared.toml");
        let text = fs::read_to_string(&file).unwrap();
        for harmed in [String::new(), text.replace("fps = 30", "fps = -30"), text.replace("row_times", "times")] {
            fs::write(&file, harmed).unwrap();
            let error = Catalog::open(folder.path()).unwrap_err();
            assert!(error.message().contains(".tch-video-shared.toml"), "{error}");
        }
    }
}
