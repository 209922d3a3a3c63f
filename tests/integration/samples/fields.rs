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
    assert!(batch.tensor("caption").unwrap_err().to_string().contains("votes"));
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
