//! Time and peak memory of opening a million rows, in each format that has rows. Linux only.
//!
//! Each format is written to a temporary folder, and opened by a process of its own. Arguments choose formats by name.
//! The name `lerobot-prepare` compares opening 300,000 rows of a robot with preparing them.

#[cfg(feature = "parquet")]
#[path = "support/parquet_cases.rs"]
mod parquet_cases;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use tch_video::{Catalog, Preparation};

const ROWS: usize = 1_000_000;
const CAPTION_BYTES: usize = 200;

struct Case {
    name: &'static str,
    /// The dataset's keys in `datasets.toml`, besides its path.
    keys: &'static str,
    head: &'static str,
    row: fn(usize) -> String,
    tail: &'static str,
}

const fn case(name: &'static str, keys: &'static str, head: &'static str, row: fn(usize) -> String) -> Case {
    Case { name, keys, head, row, tail: "" }
}

const CASES: &[Case] = &[
    case("list", "", "", |n| format!("{} {}\n", path(n), n % 400)),
    case("csv", "", "path,label,split\n", |n| format!("{},class {},train\n", path(n), n % 400)),
    case("csv-captions", "", "path,caption,fps\r\n", |n| format!("{},\"{}\",29.97\r\n", path(n), caption(n))),
    case("csv-captions-left-out", "columns.ignore = ['caption']", "path,caption\n", |n| {
        format!("{},\"{}\"\n", path(n), caption(n))
    }),
    case("tsv-captions", "", "path\tcaption\tfps\n", |n| format!("{}\t{}\t29.97\n", path(n), caption(n))),
    case("jsonl-captions", "", "", |n| object(n) + "\n"),
    case("jsonl-optional-keys", "", "", |n| {
        format!("{{\"path\": \"{}\"{}}}\n", path(n), ["", ", \"label\": 3", ", \"note\": \"blurred\""][n % 3])
    }),
    Case { tail: "]", ..case("json-captions", "", "[", |n| format!("{}{}", comma(n), object(n))) },
    case(
        "webvid",
        "format = 'webvid'\ncolumns.fields = ['name']",
        "videoid,contentUrl,duration,page_dir,name\n",
        |n| format!("{n},https://example.org/{n}.mp4,PT00H00M11S,{:06},\"{}\"\n", n / 1000, caption(n)),
    ),
    case("kinetics", "format = 'kinetics'", "label,youtube_id,time_start,time_end,split,is_cc\n", |n| {
        format!("class {},{n:011},17,27,train,0\n", n % 400)
    }),
    case("ucf101", "format = 'ucf101'", "", |n| format!("Class{0}/v_Class{0}_{n}.avi {0}\n", n % 101 + 1)),
    Case {
        tail: "]",
        ..case("ssv2", "format = 'ssv2'\nclasses = ['Lifting something']", "[", |n| {
            format!(
                r#"{}{{"id":"{n}","label":"lifting a cup","template":"Lifting [something]","placeholders":["a cup"]}}"#,
                comma(n)
            )
        })
    },
    case(
        "epic_kitchens",
        "format = 'epic_kitchens'",
        "participant_id,video_id,start_timestamp,stop_timestamp,narration,verb_class,noun_class\n",
        |n| format!("P01,P01_{},00:01:02.14,00:01:03.50,open the door,{},{}\n", n / 100, n % 97, n % 300),
    ),
    case("ava", "format = 'ava'", "", |n| {
        format!(
            "video{},{:04},0.{:03},0.200,0.950,0.900,{},{}\n",
            n / 3600,
            900 + n / 4 % 900,
            n / 2 % 2 * 400,
            n % 80 + 1,
            n / 2 % 2
        )
    }),
    Case {
        tail: "}}",
        ..case("activitynet", "format = 'activitynet'", r#"{"database":{"#, |n| {
            let annotations = format!(r#"[{{"segment":[3.5,20.1],"label":"class {}"}}]"#, n % 200);
            format!(r#"{}"{n:011}":{{"subset":"training","duration":61.2,"annotations":{annotations}}}"#, comma(n))
        })
    },
    case("charades", "format = 'charades'", "id,quality,script,actions,length\n", |n| {
        format!("A{n},6,Someone sits down.,c{:03} 2.10 8.00;c059 0.00 12.50,14.20\n", n % 157)
    }),
    case("rawframes", "format = 'rawframes_with_offset'", "", |n| {
        format!("films/{} {} 60 {}\n", n / 10, n % 10 * 60, n % 400)
    }),
    case("jester", "format = 'jester'\nclasses = ['Thumb Up']", "", |n| format!("{n};Thumb Up\n")),
];

fn path(number: usize) -> String {
    format!("part_{:04}/video_{number:07}.mp4", number / 1000)
}

/// No two are the same.
fn caption(number: usize) -> String {
    format!("{number:07} a dog runs, slowly, along the beach. ").repeat(5)[..CAPTION_BYTES].to_owned()
}

fn object(number: usize) -> String {
    format!(r#"{{"path": "{}", "caption": "{}", "fps": 29.97}}"#, path(number), caption(number))
}

fn comma(number: usize) -> &'static str {
    if number == 0 { "" } else { "," }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [flag, folder] = &arguments[..]
        && ["--open", "--prepare"].contains(&flag.as_str())
    {
        return open(Path::new(folder), flag == "--prepare");
    }
    let is_chosen = |name: &str| arguments.is_empty() || arguments.iter().any(|argument| argument == name);
    println!("format\tfile MB\tentries\tseconds\tpeak MB of the process\tof which the catalog's");
    for case in CASES.iter().filter(|case| is_chosen(case.name)) {
        measure(case.name, case.keys, "rows.txt", |file| write_text(case, file))?;
    }
    #[cfg(feature = "parquet")]
    for (name, keys, file_name, write) in parquet_cases::CASES.into_iter().filter(|(name, ..)| is_chosen(name)) {
        measure(name, keys, file_name, write)?;
    }
    #[cfg(feature = "parquet")]
    if is_chosen("lerobot-prepare") {
        measure_preparing()?;
    }
    Ok(())
}

fn write_text(case: &Case, file: &Path) -> Result<()> {
    let mut out = BufWriter::new(File::create(file)?);
    out.write_all(case.head.as_bytes())?;
    (0..ROWS).try_for_each(|number| out.write_all((case.row)(number).as_bytes()))?;
    out.write_all(case.tail.as_bytes())?;
    Ok(out.flush()?)
}

fn measure(name: &str, keys: &str, file_name: &str, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join(file_name);
    write(&file)?;
    fs::write(folder.path().join("datasets.toml"), format!("[datasets.rows]\npath = '{file_name}'\n{keys}"))?;
    print_row(name, "--open", folder.path(), &file)
}

/// Its videos have one small frame each, so that it is the rows that take the time and the memory.
#[cfg(feature = "parquet")]
fn measure_preparing() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let root = folder.path().join("arm");
    for video in parquet_cases::write_lerobot(&root, 300_000)? {
        fs::create_dir_all(video.parent().context("a video lies in a folder")?)?;
        fs::copy(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/corpus/files/single_frame.mp4"), video)?;
    }
    let recipe = "[datasets.rows]\npath = 'arm'\ndelta_timestamps.action = [0.0, 0.1, 0.2]";
    fs::write(folder.path().join("datasets.toml"), recipe)?;
    print_row("lerobot-opened", "--open", folder.path(), &root)?;
    print_row("lerobot-prepared", "--prepare", folder.path(), &folder.path().join("copies/metadata.jsonl"))
}

fn print_row(name: &str, flag: &str, folder: &Path, file: &Path) -> Result<()> {
    let output = Command::new(std::env::current_exe()?).arg(flag).arg(folder).output()?;
    ensure!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    print!("{name}\t{:.0}\t{}", file.metadata()?.len() as f64 / 1e6, String::from_utf8_lossy(&output.stdout));
    Ok(())
}

fn open(folder: &Path, prepares: bool) -> Result<()> {
    let before = peak_megabytes()?;
    let start = Instant::now();
    let catalog = Catalog::from_toml(folder.join("datasets.toml"), "rows", "")?;
    if prepares {
        let report = Preparation::new().workers(2).run(&catalog, folder.join("copies"))?;
        ensure!(report.failures.is_empty(), "{}", report.failures[0]);
    }
    let seconds = start.elapsed().as_secs_f64();
    let peak = peak_megabytes()?;
    println!("{}\t{seconds:.2}\t{peak:.0}\t{:.0}", catalog.len(), peak - before);
    Ok(())
}

fn peak_megabytes() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    Ok(line.trim().trim_end_matches(" kB").parse::<f64>()? * 1024.0 / 1e6)
}
