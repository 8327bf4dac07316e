//! The demos, and the pictures that the command draws.
#![cfg(feature = "cli")]

use image::RgbImage;
use serde_json::Value;
use std::fs;
use std::process::{Command, Output};
use tempfile::TempDir;

const BLUE: [u8; 3] = [0, 114, 178];
const RED: [u8; 3] = [213, 94, 0];
const GREEN: [u8; 3] = [0, 158, 115];

/// An empty folder to run the command in.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn run(&self, arguments: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tangentprop"));
        command.current_dir(&self.0).args(arguments.split(' ')).args(["--device", "cpu"]).output().unwrap()
    }

    fn json(&self, arguments: &str) -> Value {
        let output = self.run(&format!("{arguments} --json --quiet"));
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// The message of a run that must fail before it trains.
    fn refusal(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(1) && !message.contains("epoch"), "{message}");
        message
    }

    fn picture(&self, name: &str) -> RgbImage {
        image::open(self.0.path().join(name)).unwrap().into_rgb8()
    }

    fn write_table(&self, name: &str, [rows, columns]: [usize; 2], cell: impl Fn(usize, usize) -> f64) {
        let line = |row| (0..columns).map(|column| cell(row, column).to_string()).collect::<Vec<_>>().join(",") + "\n";
        fs::write(self.0.path().join(name), (0..rows).map(line).collect::<String>()).unwrap();
    }
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn count(picture: &RgbImage, color: [u8; 3]) -> usize {
    picture.pixels().filter(|pixel| pixel.0 == color).count()
}

#[test]
fn slopes_make_a_surrogate_far_more_accurate() {
    let folder = Folder::new();
    let report = folder.json("demo surrogate");
    assert!(5.0 * number(&report["slopes"]["rmse"]) < number(&report["values"]["rmse"]), "{report}");
    assert!(number(&report["slopes"]["coverage"]) > 0.9, "{report}");
    let picture = folder.picture("tangentprop-demo/surrogate.png");
    assert!(count(&picture, BLUE) > 1000 && count(&picture, RED) > 500);
}

#[test]
fn the_penalty_halves_the_error_on_digits() {
    let found = Folder::new().json("demo");
    let [plain, penalty] = ["plain_error", "penalty_error"].map(|name| number(&found[name]));
    assert!(penalty <= 0.055 && 2.0 * penalty < plain && plain < 0.14, "{found}");
}

#[test]
fn the_two_runs_on_digits_differ_only_in_lambda() {
    let folder = Folder::new();
    let mut found = folder.json("demo --quick");
    assert_eq!(found["plain_settings"]["lambda"].take(), 0.0);
    assert!(number(&found["penalty_settings"]["lambda"].take()) > 0.0);
    assert_eq!(found["plain_settings"], found["penalty_settings"]);
    assert!(count(&folder.picture(found["picture"].as_str().unwrap()), RED) > 0);
}

#[test]
fn tangents_turn_the_boundary_along_the_spirals() {
    let folder = Folder::new();
    let pictures = [0, 1, 0].map(|seed| {
        let found = folder.json(&format!("demo manifolds --seed {seed} -o new/folder"));
        assert!(number(&found["plain_error"]) > 0.2 && number(&found["penalty_error"]) < 0.05, "{found}");
        folder.picture("new/folder/manifolds.png")
    });
    assert!(pictures[0] == pictures[2] && pictures[0] != pictures[1], "the picture must follow the seed");
}

#[test]
fn the_circles_distances_have_their_closed_forms() {
    let found = Folder::new().json("demo circle");
    let cosine = 25f64.to_radians().cos();
    for (name, wanted) in [
        ("exact", 0.5),
        ("sampled", 0.5),
        ("to_nearest_tangent", 0.5),
        ("to_other_point", (3.25 - 3.0 * cosine).sqrt()),
        ("to_other_tangent", 1.5 * cosine - 1.0),
    ] {
        assert!((number(&found[name]) - wanted).abs() < 1e-5, "{name} in {found}");
    }
}

#[test]
fn a_sigmoid_saturates_and_a_relu_does_not() {
    let found = Folder::new().json("demo saturation --quick");
    assert_eq!(found["relu_slopes"], found["weights"]);
    assert!(number(&found["sigmoid_slopes"][2]) < 0.01 * number(&found["sigmoid_slopes"][0]));
    let rows = found["activations"].as_array().unwrap();
    assert_eq!(rows.len(), 4);
    for method in ["plain_error", "penalty_error", "augmentation_error"] {
        assert!(rows.iter().all(|row| number(&row[method]) < 0.85), "{found}");
    }
}

#[test]
fn compare_scores_every_method() {
    let folder = Folder::new();
    let found = folder.json("demo compare --quick -o .");
    let rows = found["methods"].as_array().unwrap();
    assert_eq!(rows.len(), 16);
    for row in rows {
        let is_search = row["method"].as_str().unwrap().starts_with("neighbour");
        assert!(if is_search { row["attack_error"].is_null() } else { number(&row["attack_error"]) > 0.5 }, "{row}");
    }
    let plain = ["clean_error", "small_error", "large_error"].map(|name| number(&rows[0][name]));
    assert!(plain[0] < plain[1] && plain[1] < plain[2], "{plain:?}");
    assert!(number(&rows[15]["clean_error"]) < number(&rows[13]["clean_error"]), "tangents must help the search");
    assert!(count(&folder.picture("compare.png"), GREEN) > 1000);
}

#[test]
fn a_demo_refuses_a_bad_folder_before_it_trains() {
    let folder = Folder::new();
    folder.write_table("file", [1, 1], |_, _| 0.0);
    assert!(folder.refusal("demo -o file/pictures").contains("cannot be made"));
    fs::create_dir(folder.0.path().join("digits.png")).unwrap();
    assert!(folder.refusal("demo -o .").contains("it is a folder"));
}

#[test]
fn a_picture_of_tangents_shows_their_sign_and_only_the_first_examples() {
    let folder = Folder::new();
    let draw = |slope: f64, later_scale: f64| {
        let scale = |row| if row < 6 { slope } else { later_scale };
        folder.write_table("ramps.csv", [9, 256], |row, pixel| scale(row) * (pixel % 16) as f64);
        let found =
            folder.json("tangents ramps.csv --target-column none --shape 16x16 --invariant scale=1,gain -o t.png");
        assert_eq!(found["shape"], serde_json::json!([6, 2, 256]));
        folder.picture("t.png")
    };
    let (rising, falling) = (draw(1.0, 1.0), draw(-1.0, 1.0));
    assert!(count(&rising, RED) > count(&rising, BLUE) && count(&falling, BLUE) > count(&falling, RED));
    let others = draw(1.0, 64.0);
    assert!(rising.iter().zip(others.iter()).all(|(one, other)| one.abs_diff(*other) <= 1));
}

#[test]
fn tangents_are_drawn_for_any_shape_and_refused_without_one() {
    let folder = Folder::new();
    folder.write_table("x.csv", [2, 240], |row, column| ((row + column) as f64).sin());
    let command = "tangents x.csv --target-column none --invariant gain,offset -o t.png";
    assert!(folder.refusal(command).contains("--shape"));
    for (shape, examples) in [("8x10x3", 2), ("2x120", 2), ("240x1", 2), ("4x3x20", 1), ("240", 2), ("1x60x4", 1)] {
        assert_eq!(folder.json(&format!("{command} --shape {shape}"))["shape"][0], examples, "{shape}");
        assert!(folder.picture("t.png").pixels().any(|pixel| pixel[2] > pixel[0].saturating_add(50)), "{shape}");
    }
}

#[test]
fn train_plots_a_curve_for_each_lambda() {
    let folder = Folder::new();
    folder.write_table("x.csv", [40, 3], |row, column| ((row * (column + 1)) as f64).sin());
    let train = "train x.csv --hidden 8 --epochs 20 --invariant noise";
    let curves = |options: &str| {
        folder.json(&format!("{train} {options} -o m --plot p.png"));
        [BLUE, RED, GREEN].map(|color| count(&folder.picture("p.png"), color) > 200)
    };
    assert_eq!(curves("--lambda 0,100 --lr 0.05"), [true, true, false]);
    assert_eq!(curves("--lambda 0.1"), [true, false, false]);

    assert!(folder.refusal(&format!("{train} --plot p.svg")).contains("must end in .png"));
    assert!(folder.refusal(&format!("{train} --plot none/p.png")).contains("no folder"));
    assert!(folder.refusal(&format!("{train} --plot q.png -o q.png")).contains("two outputs"));
}
