//! A folder to run the command in.

use serde_json::Value;
use std::fs;
use std::process::{Command, Output};

/// A folder with a simulator's runs in `runs.csv`, and two classes in `pets.csv`.
pub struct Desk(pub tempfile::TempDir);

impl Desk {
    pub fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        let places = || (0..60).map(|run| (run, (0.618 * f64::from(run)).fract(), (0.414 * f64::from(run)).fract()));
        let runs = places().map(|(run, a, b)| format!("r{run},{a},{b},{},{},{}\n", a * b + 3.0 * a, b + 3.0, a));
        desk.write("runs.csv", &format!("run,a,b,lift,dlift_da,dlift_db\n{}", runs.collect::<String>()));
        let pets = places()
            .map(|(run, a, b)| format!("{},{b},{}\n", a + 2.0 * f64::from(run % 2), ["cat", "=dog"][run as usize % 2]));
        desk.write("pets.csv", &format!("size,age,pet\n{}", pets.collect::<String>()));
        desk
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.path().join(name).exists()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tangentprop"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command
    }

    #[track_caller]
    pub fn succeeds(&self, line: &str) -> String {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.succeeds(&format!("{line} --json"))).unwrap()
    }

    #[track_caller]
    pub fn fails(&self, line: &str, cause: &str) {
        let Output { status, stderr, .. } = self.command(line).output().unwrap();
        let message = String::from_utf8_lossy(&stderr);
        assert!(status.code() == Some(1) && message.contains(cause), "{status}: {message}");
    }
}

pub const SIMULATOR: &str = "runs.csv --target-column lift --dydx-columns d{y}_d{x} --ignore run";
