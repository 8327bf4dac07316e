//! What `predict` writes for the tables that it reads.

use crate::fixtures::Folder;

fn run(folder: &Folder, arguments: &str) -> String {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_tangentprop"));
    let output = command.args(arguments.split(' ')).arg("--device=cpu").current_dir(&folder.0).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn predictions_keep_their_classes_names_and_their_rows() {
    let folder = Folder::new();
    folder.write("known.csv", "sign,a,b\n-,-1,5\n-,-2,6\n+,1,5\n+,2,6\n");
    run(&folder, "train known.csv --target-column sign --hidden none --epochs 100 --lr 0.1 -o model");
    for (text, options, expected) in [
        ("b,a\n5,2\n6,-2\n", "", "sign\n+\n-\n"),
        ("-2,5", "", "sign\n-\n"),
        ("a,b\n2,5\nNA,5\n-2,6\n", " --drop-incomplete", "row,sign\n1,+\n3,-\n"),
    ] {
        folder.write("new.csv", text);
        assert_eq!(run(&folder, &format!("predict model new.csv{options}")), expected);
    }
}
