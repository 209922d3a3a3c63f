//! Long joined MP4s, whose keyframes are not searched while they are opened.

use super::site;
use crate::formats::editing::{BareStream, X264, X265, edit, mp4_box};
use crate::support::{is_part_of, open, read_all};

#[test]
fn parameter_sets_in_groups_that_are_never_decoded_are_found_when_needed() {
    let (folder, server) = site();
    for (codec, other) in [(X264, ":chroma-qp-offset=10"), (X265, ":cbqpoffs=8")] {
        let mut stream = BareStream::encode(folder.path(), "joined", codec).without_repeated_sets();
        let first = stream.units.clone();
        let second = BareStream::encode(folder.path(), "second", &format!("{codec}{other}")).without_repeated_sets();
        stream.units = [&first[..], &second.units, &first, &second.units].concat();
        let path = stream.muxed("mp4");
        edit(&path, |bytes| bytes.extend(mp4_box(b"free", &vec![0; 1 << 18])));
        let whole = read_all(&mut open(&path, 1));
        let mut video = open(server.url("joined.mp4"), 1);
        for index in [55, 115, 85, 5, 45] {
            assert!(is_part_of(&video.get_frames(&[index]).unwrap(), &whole), "{codec}, frame {index}");
        }
    }
}
