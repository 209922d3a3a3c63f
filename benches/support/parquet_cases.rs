//! A million rows in Parquet, compressed with Snappy as pyarrow does by default.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, DataType, DoubleType, FloatType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;

use super::{ROWS, caption, path};

type Group<'a> = SerializedRowGroupWriter<'a, File>;
/// A name, the keys in `datasets.toml`, the dataset's path, and what writes it.
type Case = (&'static str, &'static str, &'static str, fn(&Path) -> Result<()>);

pub const CASES: [Case; 3] = [
    ("parquet-captions", "", "rows.parquet", write_captions),
    ("parquet-embedded", "", "rows.parquet", write_embedded),
    ("lerobot", "format = 'lerobot'\ndelta_timestamps.action = [0.0, 0.1, 0.2]", "arm", |root| {
        write_lerobot(root, ROWS).map(drop)
    }),
];

fn write_file(path: &Path, columns: &str, write: impl FnOnce(&mut Group) -> Result<()>) -> Result<()> {
    let schema = Arc::new(parse_message_type(&format!("message rows {{ {columns} }}"))?);
    let properties = Arc::new(WriterProperties::builder().set_compression(Compression::SNAPPY).build());
    let mut writer = SerializedFileWriter::new(File::create(path)?, schema, properties)?;
    let mut group = writer.next_row_group()?;
    write(&mut group)?;
    group.close()?;
    writer.close()?;
    Ok(())
}

/// Each row has `width` values, which are a list if there are several.
fn write_column<T: DataType>(
    group: &mut Group,
    rows: usize,
    width: usize,
    value: impl Fn(usize) -> T::T,
) -> Result<()> {
    let values: Vec<T::T> = (0..rows * width).map(value).collect();
    let definitions = vec![1; values.len()];
    let repetitions: Vec<i16> = (0..values.len()).map(|at| i16::from(at % width > 0)).collect();
    let mut column = group.next_column()?.context("the schema has no more columns")?;
    column.typed::<T>().write_batch(&values, Some(&definitions), Some(&repetitions[..]).filter(|_| width > 1))?;
    Ok(column.close()?)
}

fn text(text: String) -> ByteArray {
    text.into_bytes().into()
}

fn write_captions(file: &Path) -> Result<()> {
    write_file(file, "optional binary path (UTF8); optional binary caption (UTF8); optional double fps;", |group| {
        write_column::<ByteArrayType>(group, ROWS, 1, |row| text(path(row)))?;
        write_column::<ByteArrayType>(group, ROWS, 1, |row| text(caption(row)))?;
        write_column::<DoubleType>(group, ROWS, 1, |_| 29.97)
    })
}

/// Opening reads no video, so any bytes will do.
fn write_embedded(file: &Path) -> Result<()> {
    write_file(file, "optional binary video; optional int64 label;", |group| {
        write_column::<ByteArrayType>(group, ROWS, 1, |row| text(path(row)))?;
        write_column::<Int64Type>(group, ROWS, 1, |row| row as i64 % 400)
    })
}

/// Version 2.1, with two cameras and 14 joints. Gives the places of its videos, which it does not write.
pub fn write_lerobot(root: &Path, rows: usize) -> Result<Vec<PathBuf>> {
    const LENGTH: usize = 500;
    const INFO: &str = r#"{"codebase_version": "v2.1", "fps": 30, "total_episodes": COUNT, "chunks_size": 1000,
        "data_path": "{episode_index:06d}.parquet", "video_path": "{video_key}/{episode_index:06d}.mp4",
        "features": {"top": {"dtype": "video"}, "wrist": {"dtype": "video"}, "state": {"dtype": "float32"},
        "action": {"dtype": "float32"}, "timestamp": {"dtype": "float32"}, "episode_index": {"dtype": "int64"}}}"#;
    const COLUMNS: &str = "repeated float state; repeated float action; optional float timestamp; \
                           optional int64 episode_index; optional int64 task_index;";
    fs::create_dir_all(root.join("meta"))?;
    fs::write(root.join("meta/info.json"), INFO.replace("COUNT", &(rows / LENGTH).to_string()))?;
    fs::write(root.join("meta/tasks.jsonl"), r#"{"task_index": 0, "task": "Fold the towel."}"#)?;
    let mut episodes = String::new();
    let mut videos = Vec::new();
    for episode in 0..rows / LENGTH {
        videos.extend(["top", "wrist"].map(|camera| root.join(format!("{camera}/{episode:06}.mp4"))));
        episodes += &format!("{{\"episode_index\": {episode}, \"length\": {LENGTH}}}\n");
        write_file(&root.join(format!("{episode:06}.parquet")), COLUMNS, |group| {
            write_column::<FloatType>(group, LENGTH, 14, |at| (at as f32).sin())?;
            write_column::<FloatType>(group, LENGTH, 14, |at| (at as f32).cos())?;
            write_column::<FloatType>(group, LENGTH, 1, |row| row as f32 / 30.0)?;
            write_column::<Int64Type>(group, LENGTH, 1, |_| episode as i64)?;
            write_column::<Int64Type>(group, LENGTH, 1, |_| 0)
        })?;
    }
    fs::write(root.join("meta/episodes.jsonl"), episodes)?;
    Ok(videos)
}
