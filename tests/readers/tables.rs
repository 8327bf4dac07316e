use crate::fixtures::*;
use ndarray::array;
use tangentprop::{Labels, ReadOptions, Task};

#[test]
fn tables_as_people_save_them_read_alike() {
    let clean = "a,b,kind\n1.5,-2,cat\n3,4.25,dog\n";
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let expected = data(clean, &plain());
    assert_eq!((expected.inputs(), classes(&expected)), (array![[1.5, -2.0], [3.0, 4.25]], vec!["cat", "dog"]));
    assert_same(&data(utf16, &plain()), &expected);
    for text in [
        "\u{feff}a,b,kind\r\n1.5,-2,cat\r\n\r\n3,4.25,dog",
        "a,b,kind\r1.5,-2,cat\r3,4.25,dog\r",
        "sep=;\na;b;kind\n1,5;-2;cat\n3;4,25;dog\n;;\n",
        "a,b,kind\n\"1,5\",−2,cat\n3,\"4,25\",dog\n",
        "a\tb\tkind\n1.5\t-2\tcat\n   \n3\t4.25\tdog\n",
        "  a    b kind\n1.5 \t -2  cat \n  3 4.25  dog\n",
        "a b kind\n0.15D+01 -2.0D+00 cat\n3 42.5D-01 dog\n",
        "a|b|kind\n1.5|-2|cat\n3|4.25|dog\n",
        "\"a\", \"b\", \"kind\"\n1.5, -2, \"cat\"\n3e0, +4.25, \"dog\"\n",
        "a,b,kind,\n1.5,-2,cat,\n3,4.25,dog,\n",
        "My pets, 2024\n\na,b,kind\n1.5,-2,cat\n3,4.25,dog\n",
        "My pets,,\nSizes,Sizes,\na,b,kind\n1.5,-2,cat\n3,4.25,dog\n",
        "# a b kind\n1.5 -2 cat\n# so far so good\n3 4.25 dog\n",
        "# a,b,kind\n1.5,-2,cat\n3,4.25,dog\n",
        ",a,b,kind\n0,1.5,-2,cat\n1,3,4.25,dog\n",
        "\"a\" \"b\" \"kind\"\n\"1\" 1.5 -2 \"cat\"\n\"2\" 3 4.25 \"dog\"\n",
    ] {
        println!("{text}");
        assert_same(&data(text, &plain()), &expected);
    }
}

#[test]
fn one_column_with_decimal_commas_is_not_two() {
    assert_eq!(data("y\n1,5\n2\n-0,25\n", &unlabelled()).inputs(), array![[1.5], [2.0], [-0.25]]);
    assert_eq!(data("1,5\n2,0625\n", &unlabelled()).inputs(), array![[1.5], [2.0625]]);
    assert_eq!(data("1,5\n2,0\n", &unlabelled()).inputs(), array![[1.0, 5.0], [2.0, 0.0]]);
}

#[test]
fn one_column_may_have_a_title_above_its_name() {
    assert_eq!(data("Prices\ny\n1.5\n2.5\n", &unlabelled()).input_names(), ["y"]);
    refused(load("y\nabout 1\n1.5\n2.5\n", &unlabelled()), &["lines 1 and 2"]);
}

#[test]
fn headers_of_numbers_are_told_from_data() {
    for (text, rows) in [
        ("0,1,2\n0.5,1.5,2.5\n", 1),
        ("Prices\nid,y\n1,0.5\n", 1),
        (",0,1\n0,5,6\n1,7,8\n", 2),
        ("0,1,y\n0.5,1.5,2.5\n", 1),
        ("y,400,410,420,430\n1,0.5,0.1,0.5,0.2\n", 1),
        ("0,1,2\n3,4,5\n", 2),
        ("0,1\n0.1,1.005\n", 2),
        ("5.1,3.5,1.4,0.2,setosa\n4.9,3,1.4,0.2,setosa\n", 2),
    ] {
        let last = ReadOptions { target_columns: words("last"), ..plain() };
        assert_eq!(data(text, &last).len(), rows, "{text}");
    }
}

#[test]
fn what_is_wrong_is_named_with_its_place_and_cure() {
    let total = format!("{}9,Total\n", "1,a\n".repeat(9));
    let cases: [(&str, &[&str]); 19] = [
        ("a;b;y\n46,8;4 279;cat\n41,2;3 100;dog\n", &["line 2, column b", "`4 279`"]),
        ("a,b,y\nm,s,kg\n1,2,0.5\n3,4,0.7\n", &["lines 1 and 2", "header"]),
        ("a,y\nn.a.,cat\n1,dog\n3,cat\n4,dog\n", &["lines 1 and 2", "header"]),
        ("a,b,y,z\n1,2,0.5\n3,4,0.7\n", &["line 1 has 4 names", "3 columns"]),
        ("a,b,y\r\n\r\n1,2,0\r\n1,x,1\r\n", &["line 4, column b", "`x`", "--ignore b"]),
        ("a b,c,y\n1,2,0\nNA,2,1\n", &["line 3", "--drop-incomplete", "--ignore 'a b'"]),
        ("oops,2,3\n1,2,4\n5,6,7\n", &["line 1, column 1", "`oops`"]),
        ("1,2\n1,2,3\n4,5,6\n", &["line 1 has 2 cells", "3 columns"]),
        ("1,2,3\n4,5,6\n7,8", &["line 3 has 2 cells"]),
        ("a,y\n1,\n2,3\n", &["line 2, column y is empty"]),
        ("a,y\n1,0.5\n2,n.a.\n3,0.7\n", &["line 3", "among fractions", "--task"]),
        ("a,y\n1e39,0\n", &["line 2, column a", "3.4e38"]),
        ("a\ty\n1,234\t0\n5\t1\n", &["`1,234`", "thousands"]),
        ("a;y\n1.234;0,5\n", &["`1.234`", "`0,5`"]),
        ("a,y\n1,\"cat\n2,dog\n", &["quote"]),
        ("digit,p,q\n1,5,0\n2,6,0\n", &["always 0", "--target-column"]),
        ("a,b\n", &["no rows"]),
        ("\x7fELF\0\0", &["not a .npz"]),
        (&total, &["line 10", "`Total`"]),
    ];
    for (text, parts) in cases {
        refused(load(text, &plain()), parts);
    }
    refused(
        load("id,a,y\nr1,1,2\nr2,2,3\nSum,3,5\n", &ReadOptions { ignore: words("id"), ..plain() }),
        &["line 4", "`Sum`"],
    );
    refused(load(b"a,y\n1,caf\xe9\n", &plain()), &["line 2", "UTF-8"]);
    refused(
        load("a,y\n1,cat\n", &ReadOptions { task: Some(Task::Regress), ..plain() }),
        &["line 2, column y", "numbers"],
    );
}

#[test]
fn class_names_have_one_spelling() {
    assert_eq!(classes(&data("1 6.0000\n2 6\n3 A\n", &plain())), ["6", "6", "A"]);
    assert_eq!(classes(&data("x,y\n1,caf\u{e9}\n2,cafe\u{301}\n3,None\n", &plain())), ["café", "café", "None"]);
    noted(&load(format!("{}2,Cat\n", "1,cat\n".repeat(9)), &plain()).unwrap(), "only one example: Cat");
}

#[test]
fn rows_that_are_left_out_leave_the_other_files_too() {
    let folder = Folder::new();
    let options = ReadOptions {
        targets: Some(folder.write("y", "kind\nb\na\nb\na\n")),
        tangents: Some(folder.write("t", npy_of("|u1", true, &[4, 2], &[1, 2, 3, 4, 5, 6, 7, 8]))),
        drop_incomplete: true,
        per_class: Some(1),
        ..plain()
    };
    let loaded = load("1,true\n?,1\n3,1\n4,FALSE\n", &options).unwrap();
    noted(&loaded, "1 row with missing cells, counting from 1: 2");
    assert_eq!(loaded.rows, Some(vec![0, 3]));
    let expected = tangentprop::Dataset::classes(array![[1, 1], [4, 0]].view(), ["b", "a"])
        .and_then(|data| data.with_names([""; 0], ["kind"])?.with_tangents(array![[1, 5], [4, 8]].view()));
    assert_same(&loaded.data, &expected.unwrap());
}

fn classify() -> ReadOptions {
    ReadOptions { task: Some(Task::Classify), ..plain() }
}

/// A table whose last column has these labels.
fn labelled(labels: impl IntoIterator<Item: std::fmt::Display>) -> String {
    labels.into_iter().fold("a,y\n".into(), |text, label| format!("{text}0.5,{label}\n"))
}

#[test]
fn class_names_come_back_as_they_were_typed() {
    let names = ["001", "1", "3.1", "3.10", "3.0", "2E3", "9007199254740993", "9007199254740992", "NA", "INF", "#"];
    let training = data(labelled(names), &classify());
    assert_eq!(classes(&training), names);
    let like = ReadOptions { like: Some(training.schema()), ..plain() };
    assert_eq!(classes(&data(labelled(["NA", "001"]), &like)), ["NA", "001"]);
    refused(load(labelled(["EU", "NA"]), &plain()), &["line 3", "--drop-incomplete", "--task classify"]);
    refused(load(labelled(["1", "NA", "2"]), &classify()), &["line 3", "--drop-incomplete"]);

    let first = ReadOptions { target_columns: words("first"), ..plain() };
    for text in ["#,1,2\n@,3,4\n#,5,6\n", "y a b\n# 1 2\n# 7 8 9\n@ 3 4\n# 5 6\n"] {
        assert_eq!(classes(&data(text, &first)), ["#", "@", "#"]);
    }
    let ids = npy_of("<i8", false, &[2], &[(1i64 << 60) + 1, 1 << 60].map(i64::to_le_bytes).concat());
    let archive = npz(&[("x", npy(&[2], &[0.0, 1.0])), ("y", ids)]);
    assert_eq!(classes(&data(archive, &plain())), ["1152921504606846977", "1152921504606846976"]);
}

#[test]
fn a_class_is_the_same_in_another_file_however_its_number_is_written() {
    let training = data("a,y\n0,6\n1,0.5\n2,3.1\n3,3.10\n", &classify());
    let trainer = tangentprop::Trainer::new(&tangentprop::Device::cpu()).hidden([4]).epochs(1);
    let test = data("a,y\n0,6.0000\n1,0.50\n2,3.10\n3,3.100\n3,3.1\n", &classify());
    assert_eq!(trainer.fit(training).unwrap().evaluate(&test).unwrap().unseen, [("3.100".into(), 1)]);
    assert_eq!(classes(&data(labelled(["6.0000", "7.0e+00"]), &plain())), ["6", "7"]);
}

#[test]
fn values_do_not_become_classes() {
    let with_dash =
        |count: usize| labelled((0..40).map(|at| if at == 7 { "-".into() } else { (at % count).to_string() }));
    refused(load(with_dash(40), &plain()), &["line 9", "`-`", "--task"]);
    refused(load(with_dash(4), &plain()), &["line 9", "`-`", "--task"]);
    refused(load(labelled(["0.5", "inf"]), &plain()), &["line 3", "`inf`"]);
    for quantities in [["12%", "7%"], ["$1200", "$90"], ["3.5 kg", "4 kg"]] {
        refused(load(labelled(quantities), &plain()), &["line 2", "plain number", "--task"]);
    }
    for rows in [8, 25] {
        refused(load(labelled(1..=rows), &plain()), &["--task", "--target-column"]);
    }
    assert_eq!(data(labelled((0..19).map(|at| at % 10)), &plain()).schema().classes.len(), 10);
    assert_eq!(classes(&data(labelled(["1", "2", "J", "Q"]), &plain())), ["1", "2", "J", "Q"]);
}

#[test]
fn formats_that_are_not_read_are_named_with_their_cure() {
    let cases: [(&[u8], [&str; 2]); 7] = [
        (b"PAR1\x15\x04\x15\n\0", ["Parquet", "read_parquet"]),
        (b"MATLAB 5.0 MAT-file, Platform: posix\0\x01IM", [".mat", "loadmat"]),
        (b"% iris\n@RELATION iris\n@DATA\n1,2,a\n3,4,b\n", ["ARFF", "loadarff"]),
        (b"#about\n@problemName x\n@data\n1,2,3:a\n", [".ts", "load_from_ts_file"]),
        (b"+1 1:0.5 3:2\n-1 2:1\n", ["libsvm", "load_svmlight_file"]),
        (b"[\n [1, 2, 3],\n [4, 5, 6]\n]\n", ["JSON", "read_json"]),
        (b"{\"a\": 1, \"y\": 2}\n", ["JSON", "lines=True"]),
    ];
    cases.iter().for_each(|(bytes, parts)| refused(load(bytes, &plain()), parts));
    assert_eq!(data("PAR1,[m]\n1,0.5\n", &plain()).input_names(), ["PAR1"]);
    assert_eq!(data("[m],[s]\n1,0.5\n", &plain()).input_names(), ["[m]"]);
}

#[test]
fn a_quote_swallows_no_rows() {
    assert_eq!(data("a y\n1 0.5\n# with the 2 \" valve\n2 0.5\n# and the 3 \" one\n3 0.7\n", &plain()).len(), 3);
    let options = ReadOptions { ignore: words("note"), ..plain() };
    for text in ["a,y,note\n1,0.5,\"again\n2,0.7,fine\n", "note,a,y\n\"again,1,0.5\n6\" pipe,2,0.7\nfine,3,0.1\n"] {
        refused(load(text, &options), &["line 2", "quote"]);
    }
    assert_eq!(data("a,y,note\n1,0.5,\"two, or\nthree lines\"\n2,0.7,fine\n", &options).len(), 2);
}

#[test]
fn rows_that_get_answers_keep_their_places() {
    let like = |text| ReadOptions { like: Some(data(text, &plain()).schema()), labels: Labels::Ignored, ..plain() };
    let bands = like("400,410,420,430,fat\n0.1,0.5,0.3,0.2,0.5\n");
    assert_eq!(data("400,410,420,430\n1,2,3,4\n", &bands).inputs(), array![[1.0, 2.0, 3.0, 4.0]]);
    for (text, options) in [("1,2,3,4\n,,,\n5,6,7,8\n,,,\n", bands), ("a\n1\n\n2\n\n", like("a,y\n1,0.5\n"))] {
        refused(load(text, &options), &["is empty", "--drop-incomplete"]);
        assert_eq!(load(text, &ReadOptions { drop_incomplete: true, ..options }).unwrap().rows, Some(vec![0, 2]));
    }
    assert_eq!(data("a,y\n1,0.5\n,\n2,0.7\n", &plain()).len(), 2);
}

#[test]
fn a_solvers_output_reads_as_the_clean_table() {
    let expected = data("alpha,CL,CD\n1,0.5,0.25\n2,0.75,0.5\n", &plain());
    for head in [
        " SOLVER 2.1\n\n Case: thin section\n 1 1 fixed speed\n Mach = 0.1\n Re = 2.0 e 6   N = 9\n alpha CL CD\n ----- ---- ----\n",
        "one two three\nalpha CL CD\n=============\n",
        "# alpha, CL, CD\n",
        "# made by hand\n# alpha,CL,CD\n# -----------\n",
        "% made by a script\n% alpha CL CD\n",
    ] {
        assert_same(&data(format!("{head} 1 0.5 0.25\n 2 0.75 0.5\n"), &plain()), &expected);
    }
}

#[test]
fn text_in_a_code_page_is_read_with_its_encoding_and_never_mangled() {
    let text = b"T (\xb0C),y\n1,caf\xe9\n2,tea\n";
    refused(load(text, &plain()), &["line 1", "T (\\xb0C)", "--encoding"]);
    let named = |name: &str| ReadOptions { encoding: Some(name.into()), ..plain() };
    assert_same(&data(text, &named("cp1252")), &data("T (°C),y\n1,café\n2,tea\n", &plain()));
    refused(load(text, &named("utf-8")), &["line 1", "--encoding"]);
    refused(load(text, &named("klingon")), &["`klingon`", "windows-1252"]);
}
