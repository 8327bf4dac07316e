//! `tangentprop neighbors`.

use serde_json::{Value, json};
use std::io::Read;
use std::path::Path;
use std::process::{Command, Output};

/// Runs in a folder that holds two examples with a sideways tangent each, and a query with and without its class.
fn run(folder: &Path, words: &str) -> Output {
    let files = [
        ("examples.csv", "x,y,class\n0,0,low\n9,3,high\n"),
        ("tangents.csv", "1,0\n1,0\n"),
        ("labelled.csv", "x,y,class\n9,1,low\n"),
        ("moved.csv", "9,2\n"),
        ("bare.csv", "x,y\n9,1\n"),
    ];
    files.iter().for_each(|(name, text)| std::fs::write(folder.join(name), text).unwrap());
    let words = format!("neighbors examples.csv {words} --normalize none --json");
    Command::new(env!("CARGO_BIN_EXE_tangentprop")).args(words.split(' ')).current_dir(folder).output().unwrap()
}

fn report(folder: &Path, words: &str) -> Value {
    let output = run(folder, words);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn labelled_queries_are_scored_and_others_listed() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(report(folder.path(), "labelled.csv --tangents tangents.csv")["error"], 0.0);
    assert_eq!(report(folder.path(), "labelled.csv --distance euclidean")["error"], 1.0);
    assert_eq!(report(folder.path(), "labelled.csv --distance one-sided --side query")["error"], 1.0);
    let moving = "bare.csv --distance one-sided --side query --query-transformed moved.csv --step 1";
    assert_eq!(report(folder.path(), moving)["distance"], json!([[0.0]]));
    let listed = report(folder.path(), "bare.csv -k 2 --tangents tangents.csv");
    assert_eq!((&listed["index"], &listed["distance"]), (&json!([[0, 1]]), &json!([[1.0, 2.0]])));
}

#[test]
fn the_archive_holds_both_arrays() {
    let folder = tempfile::tempdir().unwrap();
    report(folder.path(), "bare.csv -k 2 -o near.npz --tangents tangents.csv");
    let mut archive = zip::ZipArchive::new(std::fs::File::open(folder.path().join("near.npz")).unwrap()).unwrap();
    let wanted = [("index.npy", [0, 1].map(i64::to_ne_bytes)), ("distance.npy", [1.0, 2.0].map(f64::to_ne_bytes))];
    for (name, values) in wanted {
        let mut bytes = Vec::new();
        archive.by_name(name).unwrap().read_to_end(&mut bytes).unwrap();
        assert!(String::from_utf8_lossy(&bytes).contains("(1,2,)") && bytes.ends_with(&values.concat()), "{name}");
    }
}

#[test]
fn options_that_do_not_fit_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    for (words, cause) in [
        ("--side query", "one-sided"),
        ("-o near.csv", ".npz"),
        ("-k 3", "k must be"),
        ("--distance euclidean --invariant gain", "--invariant would have no effect"),
        ("--distance one-sided --side query --tangents tangents.csv", "--tangents would have no effect"),
        ("--distance one-sided --query-tangents tangents.csv", "--query-tangents would have no effect"),
        ("--dydx tangents.csv", "--dydx would have no effect"),
        ("--step 1", "--step would have no effect"),
        ("--target-column none --ignore class --task classify", "--task would have no effect"),
    ] {
        let output = run(folder.path(), &format!("bare.csv {words}"));
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(cause), "{words}");
    }
}

#[test]
fn the_printed_options_repeat_a_choice() {
    // The classes differ only in their offset.
    let row = |at: usize| {
        let [a, b, c] = [0.618, 0.414, 0.732].map(|step| (step * at as f64).fract() + 3.0 * (at % 2) as f64);
        format!("{a},{b},{c},{}\n", ["low", "high"][at % 2])
    };
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("levels.csv"), (0..60).map(row).collect::<String>()).unwrap();
    let run = |options: &str| {
        let words = format!("neighbors levels.csv levels.csv -k 3 -o near.npz --json {options}");
        let mut command = Command::new(env!("CARGO_BIN_EXE_tangentprop"));
        let output = command.args(words.split(' ')).current_dir(folder.path()).output().unwrap();
        let notes = String::from_utf8(output.stderr).unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).expect(&notes);
        (report, notes, std::fs::read(folder.path().join("near.npz")).unwrap())
    };
    let options = "--distance euclidean --smooth 0";
    let (chosen, notes, found) = run("--invariant offset");
    assert_eq!((&chosen["choice"]["options"], &chosen["balanced_error"]), (&json!(options), &json!(0.0)));
    assert!(notes.contains(&format!("give {options} and leave out --invariant")), "{notes}");
    let (repeated, _, found_again) = run(options);
    assert!(repeated["choice"].is_null() && found == found_again);
}
