use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::*;
use crate::checkpoint::EpochResult;

fn in_tests(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(path)
}

/// Two classes in `videos`: 8 for training and 2 held out. Beside them is a tiny TorchScript model.
fn workplace() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (class, video) in [("a", "h264_baseline.mp4"), ("b", "bt601.mp4")] {
        let class = folder.path().join("videos").join(class);
        fs::create_dir_all(&class).unwrap();
        for number in 0..5 {
            fs::copy(in_tests("corpus/files").join(video), class.join(format!("{number}.mp4"))).unwrap();
        }
    }
    fs::copy(in_tests("stored/finetune_reference/model.pt"), folder.path().join("model.pt")).unwrap();
    folder
}

/// A word that starts with `@` is a path in the folder.
fn finetune(folder: &TempDir, words: &str) -> Result<()> {
    let words = format!("finetune @videos --size 16 --frames 2 --batch-size 2 {words}");
    let argument = |word: &str| word.strip_prefix('@').map_or(word.into(), |name| folder.path().join(name).into());
    run(&words.split(' ').map(argument).collect::<Vec<_>>())
}

fn read(folder: &TempDir, name: &str) -> Checkpoint {
    Checkpoint::read(&folder.path().join(name)).unwrap()
}

fn largest_difference(a: &Tensor, b: &Tensor) -> f64 {
    assert_eq!(a.size(), b.size());
    (a - b).abs().max().double_value(&[])
}

#[test]
fn a_resumed_run_ends_as_an_unbroken_one() {
    let folder = workplace();
    for cache in ["", " --clip-cache @cache"] {
        let options = format!("--model @model.pt --epochs 3 --save-every 3{cache} --checkpoint");
        finetune(&folder, &format!("{options} @runs/unbroken")).unwrap();

        // A folder in the chart's place ends the run after the first epoch, whose last batch is then lost.
        finetune(&folder, &format!("{options} @runs/broken --epochs 0")).unwrap();
        let head_alone = read(&folder, "runs/broken");
        let obstacle = folder.path().join("runs/broken.svg.partial");
        fs::create_dir(&obstacle).unwrap();
        finetune(&folder, &format!("{options} @runs/broken")).unwrap_err();
        assert_eq!(read(&folder, "runs/broken").progress.place.batches_done(), 3);
        fs::remove_dir(&obstacle).unwrap();
        finetune(&folder, &format!("{options} @runs/broken")).unwrap();

        let [unbroken, resumed] = ["runs/unbroken", "runs/broken"].map(|name| read(&folder, name));
        assert_eq!(unbroken.progress, resumed.progress);
        assert_eq!(unbroken.tensors, resumed.tensors);
        assert_ne!(resumed.tensors["script.1_conv1_0_weight"], head_alone.tensors["script.1_conv1_0_weight"]);
        assert_eq!(resumed.tensors["script.0_weight"], head_alone.tensors["script.0_weight"], "it is frozen");

        let history = &resumed.progress.history;
        assert_eq!(history.iter().map(|result| result.epochs).collect::<Vec<_>>(), [0, 1, 2, 3]);
        let first_best = history.iter().find(|it| history.iter().all(|other| other.accuracy <= it.accuracy));
        assert_eq!(read(&folder, "runs/broken.best").progress.history.last(), first_best);
        fs::remove_dir_all(folder.path().join("runs")).unwrap();
    }
    assert!(fs::read_dir(folder.path().join("cache/tch-video-clips")).unwrap().count() > 0);
}

#[test]
fn a_checkpoint_of_version_1_gives_its_logits_and_goes_on() {
    let folder = workplace();
    let file = folder.path().join("old");
    let packed = fs::read(in_tests("stored/finetune_checkpoint_1.zlib")).unwrap();
    fs::write(&file, miniz_oxide::inflate::decompress_to_vec_zlib(&packed).unwrap()).unwrap();
    let old: HashMap<_, _> = Tensor::read_safetensors(&file).unwrap().into_iter().collect();

    let variables = nn::VarStore::new(Device::Cpu);
    let model = new_model(&variables, 2, &Options::parse_from(["finetune", "--size", "16"])).unwrap();
    read(&folder, "old").restore(&variables, &AdamW::new(variables.variables())).unwrap();
    assert_eq!(variables.variables()["layer4.1.bn2.running_var"], old["layer4.1.bn2.running_var"]);
    let clips = Tensor::arange(3 * 2 * 16 * 16, tch::kind::FLOAT_CPU).sin().view([1, 3, 2, 16, 16]);
    let appearance = model.backbone.features(&clips).unwrap().narrow(1, 0, 512);
    let expected = appearance.linear(&old["head.weight"], Some(&old["head.bias"]));
    assert!(largest_difference(&model.logits(&clips).unwrap(), &expected) < 1e-5);

    // It was saved after the first epoch, and three was the default.
    finetune(&folder, "--checkpoint @old --freeze 5").unwrap();
    let history = read(&folder, "old").progress.history;
    assert_eq!(history.iter().map(|result| result.epochs).collect::<Vec<_>>(), [2, 3]);
}

#[test]
fn a_checkpoint_of_version_2_goes_on_and_a_later_one_is_refused() {
    let folder = workplace();
    let file = folder.path().join("run");
    fs::copy(in_tests("stored/finetune_checkpoint_2"), &file).unwrap();
    finetune(&folder, "--model @model.pt --checkpoint @run --epochs 2").unwrap();
    let mut saved = read(&folder, "run");
    assert_eq!(saved.progress.history.len(), 3);
    assert_eq!(saved.progress.classes.unwrap(), ["a", "b"]);
    assert_eq!(saved.tensors["adam.steps.head.weight"].int64_value(&[]), 8);

    saved.tensors.insert("version".to_owned(), Tensor::from(4_i64));
    Tensor::write_safetensors(&saved.tensors.into_iter().collect::<Vec<_>>(), &file).unwrap();
    let error = finetune(&folder, "--model @model.pt --checkpoint @run").unwrap_err();
    assert!(format!("{error:#}").contains("run: it has version 4"), "{error:#}");
}

#[test]
fn no_checkpoint_is_used_with_other_class_ids() {
    for (version, advice) in [(2, "pass --same-classes"), (3, r#"trained with the classes ["a", "b"]"#)] {
        let folder = workplace();
        fs::copy(in_tests(&format!("stored/finetune_checkpoint_{version}")), folder.path().join("run")).unwrap();
        let options = "--model @model.pt --checkpoint @run --epochs";
        finetune(&folder, &format!("{options} 0")).unwrap();

        // Now `b` has the id 0.
        fs::rename(folder.path().join("videos/a"), folder.path().join("videos/c")).unwrap();
        for epochs in [0, 2] {
            let error = finetune(&folder, &format!("{options} {epochs}")).unwrap_err();
            assert!(format!("{error:#}").contains(advice), "{error:#}");
        }
        assert_eq!(finetune(&folder, &format!("{options} 0 --same-classes")).is_ok(), version == 2);
    }
}

/// `scripts/pytorch_reference.py` writes the reference.
#[test]
fn logits_and_training_steps_are_those_of_pytorch() {
    let folder = std::env::var_os("TCH_VIDEO_TEST_REFERENCE").map_or(in_tests("stored/finetune_reference"), Into::into);
    let reference: HashMap<_, _> = Tensor::read_npz(folder.join("steps.npz")).unwrap().into_iter().collect();
    let variables = nn::VarStore::new(Device::Cpu);
    let backbone = Backbone::script(&folder.join("model.pt"), &variables.root()).unwrap();
    let (classes, features) = reference["head.weight"].size2().unwrap();
    let model = Classifier { backbone, head: Head::new(&variables.root(), features, classes) };
    let mut head = variables.variables();
    head.retain(|name, _| reference.contains_key(name));
    weights::assign(head, &reference).unwrap();

    let mut optimizer = AdamW::new(variables.variables());
    for step in 0..3 {
        let logits = model.logits(&reference["clips"]).unwrap();
        let difference = largest_difference(&logits, &reference[&format!("logits.{step}")]);
        println!("after {step} steps, the logits differ by at most {difference:.1e}");
        assert!(difference < 1e-4);
        let loss = logits.cross_entropy_for_logits(&reference["labels"]);
        optimizer.backward_step(&loss, |name| if name.starts_with("head") { 1e-2 } else { 1e-4 });
    }
    // A mean, since Adam turns the rounding of a gradient near zero into a whole step.
    let trained = variables.variables();
    let mut worst = 0.0_f64;
    for (name, expected) in &reference {
        if let Some(name) = name.strip_prefix("trained.") {
            worst = worst.max((&trained[name] - expected).abs().mean(Kind::Float).double_value(&[]));
        }
    }
    println!("a tensor's weights differ by at most {worst:.1e} on average");
    assert!(worst < 1e-6);
}

#[test]
fn a_file_that_is_no_model_is_named() {
    let error = finetune(&workplace(), "--model @videos/a/0.mp4").unwrap_err();
    assert!(error.to_string().ends_with("0.mp4 as TorchScript"), "{error}");
}

#[test]
fn the_chart_keeps_class_names_as_text() {
    let mut svg = String::new();
    let history = [EpochResult { epochs: 0, loss: 0.5, accuracy: 0.75 }];
    chart::draw(&mut svg, &history, &[vec![3, 1], vec![0, 0]], &["<b>&\u{1b}".to_owned(), "猫".to_owned()]).unwrap();
    for text in [">&lt;b&gt;&amp; </text>", ">猫</text>", ">3</text>", r#"cy="60.0""#, r#"fill-opacity="0.25""#] {
        assert!(svg.contains(text), "{text} is not in {svg}");
    }
}
