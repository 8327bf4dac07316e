use crate::fixtures::*;
use ndarray::array;
use tangentprop::{ReadOptions, Task};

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
    let cases: [(&str, &[&str]); 18] = [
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
