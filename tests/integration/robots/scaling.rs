//! Normalised fields, against the formulas of lerobot's `NormalizerProcessorStep` on the numbers in `stats.json`.

use serde_json::Value;
use tch_video::LeRobotOptions;

use super::*;

const SCALINGS: [(Scaling, &str, [&str; 2]); 4] = [
    (Scaling::MeanStd, "mean_std", ["mean", "std"]),
    (Scaling::MinMax, "min_max", ["min", "max"]),
    (Scaling::Quantiles, "quantiles", ["q01", "q99"]),
    (Scaling::Quantile10, "quantile10", ["q10", "q90"]),
];

fn statistics(root: &Path) -> Value {
    serde_json::from_slice(&fs::read(root.join("meta/stats.json")).unwrap()).unwrap()
}

pub fn as_lerobot(root: &Path, field: &str, scaling: Scaling, raw: &Tensor) -> Tensor {
    let (.., names) = SCALINGS.into_iter().find(|it| it.0 == scaling).unwrap();
    let stated = |name| serde_json::from_value::<Vec<f32>>(statistics(root)[field][name].take()).unwrap();
    let [first, second] = names.map(|name| Tensor::from_slice(&stated(name)));
    if scaling == Scaling::MeanStd {
        return (raw - first) / (second + 1e-8);
    }
    let range = second - &first;
    (raw - first) * 2.0 / range.masked_fill(&range.eq(0.0), 1e-8) - 1.0
}

fn with_actions(root: &Path) -> ClipDatasetBuilder {
    let options = LeRobotOptions::new().delta_timestamps("action", [0.0, 0.1, 0.2]);
    loading(Catalog::from_lerobot(root, &options).unwrap())
        .views([View::new(TOP)])
        .transform(Transform::new().resize(8))
}

#[test]
fn each_scaling_is_lerobots_and_can_be_undone() {
    let root = stored("v3.0");
    let raw = whole_batch(&with_actions(&root));
    for (scaling, spelling, _) in SCALINGS {
        let builder = with_actions(&root).normalize_fields([("action", scaling), (STATE, scaling)]);
        let batch = whole_batch(&builder);
        for field in ["action", STATE] {
            let (raw, normalised) = (raw.tensor(field).unwrap(), batch.tensor(field).unwrap());
            assert!(normalised.equal(&as_lerobot(&root, field, scaling, raw)), "{field} by {spelling}");
            assert!(difference(&batch.unnormalize(field, normalised).unwrap(), raw).1 < 1e-5);
            let (scale, offset) = builder.clone().build().unwrap().scale_and_offset(field, 5).unwrap();
            assert!(difference(&(normalised * &scale + &offset), raw).1 < 1e-5);
            assert!(batch.tensor(&format!("{field}_scale")).unwrap().get(5).equal(&scale));
            assert!(batch.tensor(&format!("{field}_offset")).unwrap().get(5).equal(&offset));
        }
        assert!(batch.tensor("next.reward").unwrap().equal(raw.tensor("next.reward").unwrap()));

        let table = format!(
            "[datasets.it]\npath = ARM\ndelta_timestamps.action = [0.0, 0.1, 0.2]\n[datasets.it.loader]\n\
             views = [{{ name = '{TOP}' }}]\ntransform = [{{ resize = 8 }}]\n\
             normalize_fields = {{ action = '{spelling}', '{STATE}' = '{spelling}' }}"
        );
        assert_rows_among(&[whole_batch(&loading(of_toml(&table, "")))], &[batch], 0.0);
    }
    assert_reproducible(&with_actions(&root).normalize_fields([("action", Scaling::Quantiles)]));
}

#[test]
fn the_statistics_of_episodes_add_up_to_those_of_all_rows() {
    let raw = whole_batch(&with_actions(&stored("v2.1"))).tensor(STATE).unwrap().shallow_clone();
    let by = |scaling| whole_batch(&with_actions(&stored("v2.1")).normalize_fields([(STATE, scaling)]));
    let standard = (&raw - raw.mean_dim(0, false, None)) / raw.std_dim(0, false, false);
    assert!(difference(by(Scaling::MeanStd).tensor(STATE).unwrap(), &standard).1 < 1e-5);
    let ranged = (&raw - raw.amin(0, false)) / (raw.amax(0, false) - raw.amin(0, false)) * 2.0 - 1.0;
    assert!(difference(by(Scaling::MinMax).tensor(STATE).unwrap(), &ranged).1 < 1e-5);
}

#[test]
fn a_joint_that_never_moves_and_a_field_of_one_number_are_scaled_as_lerobot_does() {
    let copy = copy_of("v3.0");
    let mut stated = statistics(copy.path());
    stated[STATE]["max"][1] = stated[STATE]["min"][1].clone();
    stated[STATE]["std"][1] = 0.into();
    fs::write(copy.path().join("meta/stats.json"), stated.to_string()).unwrap();
    let raw = whole_batch(&with_actions(copy.path()));
    for scaling in [Scaling::MeanStd, Scaling::MinMax] {
        let fields = [STATE, "next.reward", "frame_index"];
        let batch = whole_batch(&with_actions(copy.path()).normalize_fields(fields.map(|field| (field, scaling))));
        for field in fields {
            let expected = as_lerobot(copy.path(), field, scaling, &raw.tensor(field).unwrap().to_kind(Kind::Float));
            assert!(batch.tensor(field).unwrap().equal(&expected), "{field} by {scaling:?}");
        }
        let rewards = batch.unnormalize("next.reward", batch.tensor("next.reward").unwrap()).unwrap();
        assert!(difference(&rewards, raw.tensor("next.reward").unwrap()).1 < 1e-5);
    }
}

#[test]
fn what_cannot_be_scaled_is_named() {
    let refusal = |root: &Path, field: &str, scaling| {
        with_actions(root).normalize_fields([(field, scaling)]).build().unwrap_err().to_string()
    };
    let harmed = copy_of("v3.0");
    fs::write(harmed.path().join("meta/stats.json"), "{\"action\": ").unwrap();
    let batch = whole_batch(&with_actions(&stored("v3.0")).normalize_fields([("action", Scaling::MinMax)]));
    let undoing = |field, shape: &[i64]| {
        batch.unnormalize(field, &Tensor::zeros(shape, tch_video::tch::kind::FLOAT_CPU)).unwrap_err().to_string()
    };
    for (message, cause) in [
        (refusal(&stored("v2.1"), "action", Scaling::Quantiles), "q01 and q99 of `action`"),
        (refusal(&stored("v3.0"), "actions", Scaling::MinMax), "there is no field `actions`"),
        (refusal(&stored("v3.0"), "task", Scaling::MinMax), "`task` is not a number"),
        (refusal(harmed.path(), "action", Scaling::MinMax), "meta/stats.json"),
        (undoing(STATE, &[32, 3]), "normalize_fields has no `observation.state`"),
        (undoing("action", &[32, 2, 3]), "must end in the shape [2]"),
        (undoing("action", &[]), "need 32 rows"),
    ] {
        assert!(message.contains(cause), "{message}");
    }
}
