//! Files of class names.

use tch_video::{Catalog, Result};

use super::localization::in_format;
use super::{Tree, assert_refused, assert_rows};

fn with_classes(list: &str, class_file: &str) -> Result<Catalog> {
    let tree = Tree::with(&[]);
    tree.write("l.txt", list);
    tree.write("classes", class_file);
    Catalog::from_toml(tree.write("d.toml", "[datasets.d]\npath = 'l.txt'\nclasses = 'classes'"), "d", "")
}

#[track_caller]
fn assert_classes(class_file: &str, expected: &[&str]) {
    assert_eq!(with_classes("a.mp4 1\n", class_file).expect(class_file).classes(), expected, "{class_file}");
}

#[test]
fn ids_may_stand_first_or_last_below_a_header_and_comments() {
    let lines =
        ["I N", "I: N", "I,N", "I\tN", "I;N;", "I. N", "I - N", "  I: 'N',", "I = \"N\"", "N I", "N,I", "N: I", "N\tI"];
    for line in lines {
        for above in
            ["", "# The classes\n\n", "names:\n", "id gesture\n", "#id name\n", "// made by hand\nclass number\n"]
        {
            let rows = [("1", "big dog"), ("0", "cat"), ("2", "3d model")]
                .map(|(id, name)| line.replace('I', id).replace('N', name));
            assert_classes(&format!("{above}{}", rows.join("\r\n")), &["cat", "big dog", "3d model"]);
        }
    }
    for form in [
        "cat\nbig dog\n",
        "# one a line\ncat\n# big ones\nbig dog\n",
        "class_name\ncat\nbig dog",
        "label_id,label_name,count\n0,cat,7\n1,big dog,9",
        "id,verb,count\n0,cat,7\n1,big dog,9",
        "Nummer;Tier\n0;cat\n1;big dog",
        r#"["cat", "big dog"]"#,
        r#"{"big dog": 1, "cat": "0"}"#,
        r#"{"0": "cat", "1": "big dog"}"#,
    ] {
        assert_classes(form, &["cat", "big dog"]);
    }
}

#[test]
fn a_number_or_a_hash_may_belong_to_a_name() {
    for names in [["level 1", "level 2"], ["#cats", "#dogs"], ["other", "1 person"], ["catch 22", "run"], ["7", "8"]] {
        assert_classes(&names.join("\n"), &names);
    }
}

#[test]
fn what_has_two_readings_is_refused() {
    for (class_file, cause) in [
        ("label\ncat\ndog", "line 1: `label` may be a header or a class"),
        ("cat\n#dog\neel", "line 2: `#dog` may be a comment or a class"),
        ("Boeing 747\nAirbus 320", "an id or a part of the name"),
        ("Person 1\nDog 2", "an id or a part of the name"),
        ("name,count\ncat,120\ndog,80", "an id or a part of the name"),
        ("{0: 'cat',\n 1: 'dog'}", "key must be a string"),
        ("0 cat\n0 dog", "line 2: the id 0 is given twice"),
    ] {
        assert_refused(with_classes("a.mp4 1\n", class_file), &["classes: ", cause]);
    }
}

#[test]
fn two_ids_may_have_one_name_unless_a_label_is_that_name() {
    let classes = "crane\ncat\ncrane\n";
    let catalog = with_classes("a.mp4 0\nb.mp4 2\n", classes).unwrap();
    assert_rows(Catalog::concat([&catalog, &catalog.filter(|_| false)]), &["a.mp4 0=crane", "b.mp4 2=crane"]);
    assert_refused(Catalog::concat([with_classes("c.mp4 0", "crane").unwrap(), catalog]), &["named `crane`"]);
    assert_rows(with_classes("a.mp4 cat\n", classes), &["a.mp4 1=cat"]);
    assert_refused(with_classes("a.mp4 cat\nb.mp4 crane\n", classes), &["line 2", "`crane` is given twice"]);
}

#[test]
fn an_ava_table_from_a_spreadsheet_has_the_same_boxes() {
    let plain = "a,902,0.125,0.25,0.5,1,12,0\nb,903\n";
    let boxes = |text: &str| {
        let catalog = in_format("ava", "", text).expect(text);
        catalog
            .iter()
            .map(|it| format!("{:?}", (it.relative_path(), it.moment(), it.boxes(), it.fields())))
            .collect::<Vec<_>>()
    };
    assert!(
        boxes(plain)[0].contains("Some(902.0)")
            && boxes(plain)[0].contains("[0.125, 0.25, 0.5, 1.0], label: Classes([11])")
    );
    for saved in [
        "sep=;\r\na;902;0,125;0,25;0,5;1;12;0\r\nb;903;;;;;;\r\n;;;;;;;\r\n",
        "Boxes of May,,\n\nvideo,time,left,top,right,bottom,action,person\na,0902,0.125,0.25,0.5,1.0,12.0,0\nb,903",
        "a\t902\t0,125\t0,25\t0,5\t1\t12\t0\nb\t903",
        "\"a\",\"902\",\"0,125\",\"0,25\",\"0,5\",1,12,0\nb,903",
    ] {
        assert_eq!(boxes(saved), boxes(plain), "{saved}");
    }
    assert_refused(in_format("ava", "", "a,15:02,0.1,0.2,0.5,1,12,0\nb,903\n"), &["line 1", "does not fit"]);
    assert_refused(in_format("ava", "", "a,902\n#NAME?,903\n"), &["line 2", "save that column as text"]);
}
