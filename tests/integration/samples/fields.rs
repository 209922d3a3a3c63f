use tch_video::Field;
use tch_video::tch::Device;

use super::*;

fn described(number: i64) -> Entry {
    let entry = Entry::new(corpus("single_frame.mp4")).with_split(if number % 2 == 0 { "train" } else { "other" });
    let entry = entry.with_field("caption", format!("00{number}\nNA")).with_field("id", (1 << 60) + number);
    let entry = entry.with_field("action", [[number as f64, 0.5], [1.0, 2.0]]);
    if number == 2 { entry } else { entry.with_field("votes", number) }
}

fn training_split() -> ClipDatasetBuilder {
    let catalog = Catalog::from_entries((0..6).map(described)).unwrap().split("train").unwrap();
    ClipDataset::builder(catalog).frames(Frames::strided(1, 1)).transform(Transform::new().resize(2)).batch_size(3)
}

#[test]
fn fields_arrive_with_their_clips_and_numbers_are_collated() {
    let batch =
        load(&training_split().collate_fields(["id", "action", "votes"])).remove(0).to_device(Device::Cpu).unwrap();
    let [id, action, votes] = ["id", "action", "votes"].map(|name| batch.tensor(name).unwrap());
    assert_eq!((id.kind(), action.kind(), action.size()), (Kind::Int64, Kind::Float, vec![3, 2, 2]));
    for (row, clip) in (0..).zip(&batch.clips) {
        let number = 2 * clip.video_id as i64;
        assert_eq!(clip.field("caption").unwrap().as_str(), Some(&*format!("00{number}\nNA")));
        assert_eq!(id.int64_value(&[row]), (1 << 60) + number);
        assert_eq!(values(&action.get(row)), [number as f64, 0.5, 1.0, 2.0]);
        assert!(votes.double_value(&[row]) == number as f64 || number == 2 && votes.double_value(&[row]).is_nan());
    }
    assert!(batch.tensor("caption").unwrap_err().to_string().contains("collate_fields"));
    assert!(batch.tensor("vote").unwrap_err().to_string().contains("votes"));
    assert_eq!(
        values(
            load(&of_toml("collate_fields = [\"weight\"]\nshuffle = false\ntransform = [{ resize = 2 }]"))[0]
                .tensor("weight")
                .unwrap()
        ),
        [1.5]
    );
}

#[test]
fn a_field_that_cannot_be_collated_is_refused() {
    assert_refused(training_split().collate_fields(["caption"]), "not a number");
    assert_refused(training_split().collate_fields(["acton"]), "action");
    let ragged = plain_entries(2).zip([vec![1.0], vec![1.0, 2.0]]).map(|(entry, pose)| entry.with_field("pose", pose));
    assert_refused(of_entries(ragged).collate_fields(["pose"]), "has the shape [2]");
}

/// The first batch's kind, and the numbers of all batches.
fn collated(column: impl IntoIterator<Item = Option<Field>>) -> tch_video::Result<(Kind, Vec<f64>)> {
    let entry = || Entry::new(corpus("single_frame.mp4"));
    let entries = column.into_iter().map(|field| field.map_or_else(entry, |field| entry().with_field("x", field)));
    let dataset = of_entries(entries).shuffle(false).collate_fields(["x"]).build()?;
    let batches = dataset.epoch(0).collect::<tch_video::Result<Vec<_>>>()?;
    let tensors: Vec<&Tensor> = batches.iter().map(|batch| batch.tensor("x").unwrap()).collect();
    assert!(tensors.iter().all(|tensor| tensor.kind() == tensors[0].kind()));
    Ok((tensors[0].kind(), tensors.into_iter().flat_map(values).collect()))
}

#[test]
fn a_field_is_collated_as_f64_in_every_batch_if_f32_would_lose_its_digits() {
    let ordinary =
        [0.1, 29.97, 123_456.7, 1.0 / 3.0, 0.1 + 0.2, 0.123_456_79, 1e-30, f64::from(1e20_f32), f64::INFINITY];
    let rounded = ordinary.map(|number| f64::from(number as f32)).to_vec();
    assert_eq!(collated(ordinary.map(|number| Some(number.into()))).unwrap(), (Kind::Float, rounded));
    for precise in [1_700_000_000.5, 1_700_000_100.0, 1_700_000_000.123_456_7, 48.858_370_1, 16_777_217.0, 1e40] {
        assert_eq!(collated([0.5, precise].map(|it| Some(it.into()))).unwrap(), (Kind::Double, vec![0.5, precise]));
        assert_eq!(collated([Some([0.5, precise].into())]).unwrap(), (Kind::Double, vec![0.5, precise]));
    }
}

#[test]
fn ids_with_gaps_are_exact_or_refused() {
    let (kind, numbers) = collated([Some(Field::Integer((1 << 24) + 1)), None]).unwrap();
    assert!(kind == Kind::Double && numbers[0] == 16_777_217.0 && numbers[1].is_nan());
    for id in [(1 << 53) + 1, (1 << 60) + 1, i64::MAX] {
        assert!(collated([Some(Field::Integer(id)), None]).unwrap_err().message().contains("would round"), "{id}");
    }
}
