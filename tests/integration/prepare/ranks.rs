//! Several processes that fill one folder.

use std::path::Path;
use std::sync::Mutex;

use tch_video::{Catalog, Preparation, Rank};

use super::{assert_unfinished, cut_short, files_in, made, prepare, rows_in, rows_of, table};

/// The last video cannot be read.
fn dataset(folder: &Path) -> Catalog {
    std::fs::write(folder.join("broken.y4m"), "no video").unwrap();
    let text = "path,label,split\na.y4m,cat,train\nb.y4m,dog,val\nx/c.y4m,cat,train\na.y4m,dog,val\nd.y4m,cat,val\n";
    table(folder, "list.csv", &format!("{text}broken.y4m,cat,train\n"))
}

fn as_rank(index: usize, world_size: usize) -> Preparation {
    Preparation::new().workers(1).rank(Rank::new(index, world_size).unwrap())
}

#[test]
fn ranks_in_any_order_leave_what_one_process_does() {
    let folder = tempfile::tempdir().unwrap();
    let catalog = dataset(folder.path());
    let alone = folder.path().join("alone");
    as_rank(0, 1).run(&catalog, &alone).unwrap();
    for order in [&[0, 1][..], &[2, 0, 1], &[6, 5, 4, 3, 2, 1, 0]] {
        let out = folder.path().join(format!("out-{}", order.len()));
        let mut outcomes = (0, 0);
        for (turn, &index) in order.iter().enumerate() {
            if turn > 0 {
                assert_unfinished(&out);
            }
            let report = as_rank(index, order.len()).run(&catalog, &out).unwrap();
            outcomes = (outcomes.0 + report.videos.len(), outcomes.1 + report.failures.len());
        }
        assert!(outcomes == (4, 1) && files_in(&out) == files_in(&alone), "{order:?}");
    }
}

#[test]
fn a_job_that_lost_a_rank_can_be_run_again_in_any_order_and_size() {
    let folder = tempfile::tempdir().unwrap();
    let catalog = dataset(folder.path()).filter(|entry| !entry.source().name().contains("broken"));
    for (number, rerun) in [&[(2, 3)][..], &[(2, 3), (0, 3), (1, 3)], &[(1, 2), (0, 2)], &[(0, 1)]].iter().enumerate() {
        let out = folder.path().join(format!("out-{number}"));
        made(as_rank(0, 3), &catalog, &out);
        cut_short(as_rank(2, 3), &catalog, &out);
        made(as_rank(1, 3), &catalog, &out);
        assert_unfinished(&out);
        for &(index, world_size) in *rerun {
            assert!(!made(as_rank(index, world_size), &catalog, &out).contains(&true));
        }
        assert_eq!(rows_in(&out), rows_of(&catalog), "{rerun:?}");
    }
}

#[test]
fn another_job_or_the_same_rank_is_refused_while_one_is_at_work() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    let catalog = dataset(folder.path()).split("val").unwrap();
    let intruders = Mutex::new(vec![as_rank(0, 1), as_rank(0, 2), as_rank(1, 3), as_rank(1, 2).short_side(8)]);
    let meddling = as_rank(0, 2).on_progress({
        let (catalog, out) = (catalog.clone(), out.clone());
        move |_, _| {
            for intruder in intruders.lock().unwrap().drain(..) {
                assert!(intruder.run(&catalog, &out).unwrap_err().message().contains("another run is writing"));
            }
        }
    });
    made(meddling, &catalog, &out);
    made(as_rank(1, 2), &catalog, &out);
    assert_eq!(rows_in(&out), rows_of(&catalog));
    assert!(!prepare(&catalog, &out).contains(&true));
}

#[test]
#[cfg(feature = "cli")]
fn the_command_takes_its_share_from_the_launcher() {
    use std::process::{Command, Stdio};

    let folder = tempfile::tempdir().unwrap();
    dataset(folder.path());
    let start = |words: &str, rank: usize| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tch-video"));
        command.current_dir(folder.path()).args(words.split(' ')).stdout(Stdio::null()).stderr(Stdio::null());
        command.env("RANK", rank.to_string()).env("WORLD_SIZE", "3").spawn().unwrap()
    };
    assert_eq!(start("prepare list.csv alone --workers 1", 1).wait().unwrap().code(), Some(1));
    for _ in 0..2 {
        let job = [0, 1, 2].map(|rank| start("prepare list.csv out --workers 1 --by-rank", rank));
        assert_eq!(job.map(|mut process| process.wait().unwrap().code()), [Some(0), Some(1), Some(0)]);
        assert!(files_in(&folder.path().join("out")) == files_in(&folder.path().join("alone")));
    }
}
