//! However a list is saved, it means the same.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Tree, rows};
use tch_video::Catalog;

fn pick<T: Copy>(random: &mut ChaCha8Rng, choices: &[T]) -> T {
    choices[random.random_range(0..choices.len())]
}

/// A file in a random style, and the rows that it stands for.
fn styled_file(random: &mut ChaCha8Rng) -> (Vec<u8>, Vec<String>) {
    let separator = pick(random, &[",", ";", "\t", " "]);
    let (has_header, has_scores) = (random.random_bool(0.6), random.random_bool(0.5));
    let quote = pick(random, &["", "\""]);
    let gap = if separator != " " && quote.is_empty() { pick(random, &["", " "]) } else { "" };
    let join = |path: &str, label: &str| format!("{quote}{path}{quote}{separator}{gap}{quote}{label}{quote}");

    let mut lines = pick(random, &[&[][..], &["Clips of May", ""], &["# exported"]])
        .iter()
        .map(|&line| line.to_owned())
        .collect::<Vec<_>>();
    if has_header {
        lines.push(join(pick(random, &["path", "PATH", "File_Name"]), pick(random, &["label", "Label"])));
    }
    let mut expected = Vec::new();
    for index in 0..random.random_range(1..6) {
        let folder = pick(random, &["", "a/", "two words/", "日本/é/"]);
        let path = format!("{folder}clip {index}.{}", pick(random, &["mp4", "MP4", "webm"]));
        let number = random.random_range(0..50);
        let label = if has_scores { format!("{number}.25") } else { number.to_string() };
        expected.push(if has_scores { format!("{path} {label}") } else { format!("{path} {label}={label}") });
        let label = label.replace('.', if separator == ";" { "," } else { "." });
        lines.push(join(&path.replace('/', pick(random, &["/", "\\"])), &label));
        match random.random_range(0..8) {
            0 => lines.push(pick(random, &["", "  ", separator]).to_owned()),
            1 => lines.push(join("a/._clip.mp4", "0")),
            _ => {}
        }
    }
    let text = pick(random, &["", "\u{feff}"]).to_owned() + &lines.join(pick(random, &["\n", "\r\n", "\r"]));
    let marked = || "\u{feff}".encode_utf16().chain(text.trim_start_matches('\u{feff}').encode_utf16());
    let bytes = match random.random_range(0..4) {
        0 => marked().flat_map(u16::to_le_bytes).collect(),
        1 => marked().flat_map(u16::to_be_bytes).collect(),
        _ => text.into_bytes(),
    };
    (bytes, expected)
}

#[test]
fn every_style_gives_the_same_entries() {
    let (tree, mut random) = (Tree::with(&[]), ChaCha8Rng::seed_from_u64(1));
    for _ in 0..500 {
        let (bytes, expected) = styled_file(&mut random);
        let found = Catalog::open(tree.write("list.csv", &bytes)).map(|catalog| rows(&catalog));
        assert_eq!(found.map_err(|error| error.to_string()), Ok(expected), "{}", bytes.escape_ascii());
    }
}

#[test]
fn a_damaged_file_gives_safe_paths_or_an_error_that_names_it() {
    let (tree, mut random) = (Tree::with(&[]), ChaCha8Rng::seed_from_u64(2));
    let slips =
        ["\"", "'", "[", "]", "{", "../", "/", ",", ";", " ", "\n", "é", "“", "#", ":", "-", "s3://", "http://"];
    for _ in 0..2000 {
        let mut bytes = styled_file(&mut random).0;
        for _ in 0..random.random_range(1..5) {
            let at = random.random_range(0..=bytes.len());
            bytes.splice(at..bytes.len().min(at + random.random_range(0..3)), pick(&mut random, &slips).bytes());
        }
        match Catalog::open(tree.write("list.csv", &bytes)) {
            Ok(catalog) => assert!(catalog.iter().all(|entry| {
                entry.relative_path().components().all(|part| matches!(part, std::path::Component::Normal(_)))
            })),
            Err(error) => assert!(error.file().is_some_and(|file| file.ends_with("list.csv")), "{error}"),
        }
    }
}
