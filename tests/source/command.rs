//! `export` to source code.

use super::*;
use std::fs;

#[test]
fn the_command_names_the_function_after_the_file_and_replaces_only_what_it_wrote() {
    let (model, folder) = (committee::model(&TYPICAL, &values(2, 1)), tempfile::tempdir().unwrap());
    model.save(folder.path().join("model")).unwrap();
    let export = |arguments: &[&str]| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_tangentprop"));
        command.args(["export", "model", "-o"]).args(arguments).current_dir(&folder).output().unwrap()
    };
    for (name, source) in [("my-wing.h", model.to_c("my_wing")), ("my-wing.wgsl", model.to_wgsl("my_wing"))] {
        let (path, source) = (folder.path().join(name), source.unwrap());
        assert!(export(&[name]).status.success() && export(&[name, "--jacobian"]).status.success());
        assert_eq!(fs::read_to_string(&path).unwrap(), source);
        for own in ["// Mine\n".into(), format!("{source}// Mine\n"), format!("{source}// Mine\n{source}")] {
            fs::write(&path, &own).unwrap();
            assert!(String::from_utf8_lossy(&export(&[name]).stderr).contains("it exists and is not"));
            assert_eq!(fs::read_to_string(&path).unwrap(), own);
        }
    }
}
