//! What a run leaves on disk, what it refuses, how it takes signals, and how much memory it needs.
#![cfg(feature = "cli")]

mod desk;

use desk::{Desk, SIMULATOR};
use std::fs;

const QUICK: &str = "train pets.csv --hidden 4 --epochs 1 --device cpu";

fn names(desk: &Desk) -> Vec<String> {
    let entries = desk.0.path().read_dir().unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| name != "pets.csv" && name != "runs.csv");
    names.sort();
    names
}

#[test]
fn an_output_replaces_only_its_own_kind() {
    let desk = Desk::new();
    let encode = "autoencode pets.csv --hidden 2 --epochs 1 --device cpu";
    let lines = [
        format!("{QUICK} -o m"),
        format!("{encode} -o e"),
        format!("{QUICK} -o m --plot p.png"),
        "predict m pets.csv --device cpu -o p.csv --jacobian j.npy".into(),
        "export m -o m.onnx".into(),
    ];
    lines.iter().chain(&lines).for_each(|line| _ = desk.succeeds(line));

    desk.fails(&format!("{QUICK} -o runs.csv"), "runs.csv cannot be written: it exists and is not a tangentprop model");
    desk.fails(&format!("{QUICK} -o e"), "not a tangentprop model");
    desk.fails(&format!("{encode} -o m"), "not a tangentprop encoder");
    for (line, name) in [
        (&*format!("{QUICK} --plot"), "x.png"),
        ("predict m pets.csv -o", "x.csv"),
        ("predict m pets.csv --jacobian", "x.npy"),
        ("tangents pets.csv --invariant gain -o", "x.npy"),
        ("neighbors pets.csv pets.csv -o", "x.npz"),
        ("export m -o", "x.onnx"),
    ] {
        fs::write(desk.0.path().join(name), desk.read("m")).unwrap();
        desk.fails(&format!("{line} {name}"), "it exists and is not");
        assert!(desk.read(name) == desk.read("m"));
    }
}

#[test]
fn runs_that_end_together_get_a_name_each() {
    let desk = Desk::new();
    let start = |seed| desk.command(&format!("{QUICK} --checkpoint-every 0 --quiet --seed {seed}")).spawn().unwrap();
    let children: Vec<_> = (0..8).map(start).collect();
    assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
    let models: std::collections::BTreeSet<_> = names(&desk).iter().map(|name| desk.read(name)).collect();
    assert_eq!((names(&desk).len(), models.len()), (8, 8), "{:?}", names(&desk));
}

#[test]
fn what_would_fail_late_is_refused_before_the_first_step() {
    let desk = Desk::new();
    // Had a step been taken, its checkpoint would still be there.
    let run = format!("{QUICK} --checkpoint-every 0");
    desk.fails(&format!("{run} --lambda 0,1"), "no tangents");
    desk.fails(&format!("{run} --invariant noise --lambda 0,-1"), "to 1e30, not -1.0 (--lambda)");
    desk.fails(&format!("{run} --plot nowhere/p.png"), "no folder");

    for (name, [height, width]) in [("wide", [6, 8]), ("tall", [8, 6])] {
        let idx = [0, 0, 8, 3, 0, 0, 0, 4, 0, 0, 0, height, 0, 0, 0, width].into_iter().chain(0..4 * 48);
        fs::write(desk.0.path().join(name), idx.collect::<Vec<u8>>()).unwrap();
    }
    desk.write("y", "class\na\nb\na\nb\n");
    desk.fails("train wide --targets y --test tall --test-targets y --device cpu --checkpoint-every 0", "8x6");
    assert_eq!(names(&desk), ["tall", "wide", "y"]);
}

#[test]
fn an_option_that_would_be_ignored_is_refused() {
    let desk = Desk::new();
    desk.succeeds(&format!("{QUICK} -o m"));
    desk.succeeds("autoencode pets.csv --hidden 2 --epochs 1 --device cpu -o e");
    let train = |options| format!("train pets.csv --epochs 1 {options}");
    for (line, cause) in [
        (train("--penalize probabilities"), "--penalize"),
        (train("--sample-tangents 2"), "--sample-tangents"),
        (train("--encoder e --encoder-tangents 1 --sample-tangents 2"), "always exact"),
        (format!("train {SIMULATOR} --sample-tangents 2"), "exactly"),
        (train("--tune"), "none is named (--invariant)"),
        (train("--folds 1"), "at least 2 folds"),
        (train("--hidden none --activation tanh"), "--activation"),
        (train("--adversarial fgsm --epsilon 0.1 --attack-steps 3"), "--attack-steps"),
        (train("--resume a --checkpoint b"), "--checkpoint"),
        ("eval m pets.csv --attack fgsm --epsilon 0.1 --attack-steps 3".into(), "--attack-steps"),
        ("autoencode pets.csv -o f --hidden 3 --contraction 1,2".into(), "--contraction"),
        ("tangents pets.csv -o t.npy --encoder e --smooth 1".into(), "--smooth"),
        ("tangents pets.csv -o t.npy --encoder e --normalize none".into(), "--normalize"),
    ] {
        desk.fails(&format!("{line} --device cpu"), cause);
    }
    assert_eq!(names(&desk), ["e", "m"]);
    let baseline = desk.json(&format!("{QUICK} --invariant noise --penalize probabilities --lambda 0"));
    assert_eq!(baseline["settings"]["lambda"], 0.0);
}

/// Saves a model `m` whose class for the one example in `one.csv` is the first of these two.
fn model_of(desk: &Desk, classes: [&str; 2]) {
    use tangentprop::{Dataset, Device, Trainer};
    let data = Dataset::classes(ndarray::array![[0.0], [1.0]].view(), ["a", "b"]).unwrap();
    let bytes = Trainer::new(&Device::cpu()).hidden([]).learning_rate(0.1).fit(data).unwrap().to_bytes();
    let mut entries = safetensors::SafeTensors::read_metadata(&bytes).unwrap().1.metadata().clone().unwrap();
    let mut about: serde_json::Value = serde_json::from_str(&entries["tangentprop"]).unwrap();
    about["schema"]["classes"] = classes.to_vec().into();
    entries.insert("tangentprop".into(), about.to_string());
    let arrays = safetensors::SafeTensors::deserialize(&bytes).unwrap().tensors();
    fs::write(desk.0.path().join("m"), safetensors::serialize(arrays, Some(entries)).unwrap()).unwrap();
    desk.write("one.csv", "0\n");
}

#[test]
fn classes_are_written_as_they_were_typed() {
    let desk = Desk::new();
    let text = |class: &str| ("U", class.chars().flat_map(|letter| u32::from(letter).to_ne_bytes()).collect());
    let as_text =
        ["001", "3.10", "2E3", "9300000000000000000", "NA", "INF", "inf", "#"].map(|class| (class, text(class)));
    let as_numbers = [
        ("1234567890123456789", ("i8", 1_234_567_890_123_456_789_i64.to_ne_bytes().to_vec())),
        ("-2.5", ("f8", (-2.5_f64).to_ne_bytes().to_vec())),
    ];
    for (class, (code, bytes)) in as_numbers.into_iter().chain(as_text) {
        model_of(&desk, [class, "7"]);
        assert_eq!(desk.succeeds("predict m one.csv --device cpu"), format!("class\n{class}\n"));
        desk.succeeds("predict m one.csv --device cpu -o c.npy");
        let array = desk.read("c.npy");
        assert!(array[22..].starts_with(code.as_bytes()) && array.ends_with(&bytes), "{class}");
    }
}

#[test]
fn predictions_for_pictures_name_their_files() {
    let desk = Desk::new();
    for (class, shade) in [("dark", 0), ("light", 200)] {
        let folder = desk.0.path().join("=shots").join(class);
        fs::create_dir_all(&folder).unwrap();
        image::GrayImage::from_pixel(4, 4, [shade].into()).save(folder.join("1.png")).unwrap();
    }
    desk.succeeds("train =shots --hidden 4 --device cpu -o m");
    let table = desk.succeeds("predict m =shots --device cpu").replace('\\', "/");
    assert_eq!(table, "file,class\n'=shots/dark/1.png,dark\n'=shots/light/1.png,light\n");
}

#[test]
fn the_printed_options_repeat_a_tuned_model() {
    let (desk, run) = (Desk::new(), "train pets.csv --invariant noise,gain --hidden 8 --epochs 60 --device cpu");
    let tuned = desk.json(&format!("{run} --tune -o tuned"));
    let repeated = desk.json(&format!("{run} {} -o repeated", tuned["repeat_with"].as_str().unwrap()));
    assert!(tuned["cv_error"].is_number() && tuned["candidates"].as_array().unwrap().len() == 5);
    assert!(repeated["cv_error"].is_null());
    let [first, second] = ["tuned", "repeated"].map(|model| desk.succeeds(&format!("predict {model} pets.csv --raw")));
    assert_eq!(first, second);
}

#[cfg(unix)]
mod unix {
    use super::*;
    use std::io::{BufRead, BufReader};
    use std::os::unix::{fs::symlink, process::CommandExt};
    use std::process::{Child, Stdio};

    const ENDLESS: &str = "train pets.csv --hidden 4 --epochs 100000000 --device cpu --threads 1";

    /// A run that is killed if its test fails.
    struct Running(Child, Box<dyn Iterator<Item = String>>);

    impl Running {
        fn new(desk: &Desk, options: &str, ignored: Option<i32>) -> Self {
            Self::command(desk, &format!("{ENDLESS} {options}"), ignored)
        }

        fn command(desk: &Desk, line: &str, ignored: Option<i32>) -> Self {
            let mut command = desk.command(line);
            let set_signals = move || {
                for signal in [libc::SIGHUP, libc::SIGINT] {
                    // SAFETY: `signal` may be called between fork and exec.
                    unsafe {
                        libc::signal(signal, if ignored == Some(signal) { libc::SIG_IGN } else { libc::SIG_DFL })
                    };
                }
                Ok(())
            };
            // SAFETY: as above.
            let mut child = unsafe { command.pre_exec(set_signals) }.stderr(Stdio::piped()).spawn().unwrap();
            let lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
            Self(child, Box::new(lines))
        }

        #[track_caller]
        fn says(&mut self, words: &str) {
            assert!(self.1.by_ref().take(20).any(|line| line.contains(words)), "it never said `{words}`");
        }

        fn send(&self, signal: i32) {
            // SAFETY: it takes no pointers, and the child has not been waited for.
            unsafe { libc::kill(self.0.id() as i32, signal) };
        }

        fn status(&mut self) -> Option<i32> {
            self.0.wait().unwrap().code()
        }
    }

    impl Drop for Running {
        fn drop(&mut self) {
            _ = self.0.kill();
            _ = self.0.wait();
        }
    }

    #[test]
    fn an_ignored_signal_stays_ignored() {
        let desk = Desk::new();
        let pairs = [(libc::SIGHUP, libc::SIGINT), (libc::SIGINT, libc::SIGHUP)];
        for (mut run, ignored, other) in pairs.map(|(one, other)| (Running::new(&desk, "", Some(one)), one, other)) {
            run.says(" left");
            run.send(ignored);
            // Had it been caught, this would count as a second request, and nothing would be saved.
            run.says(" left");
            run.send(other);
            run.says("saved");
            assert_eq!(run.status(), Some(130));
        }
    }

    #[test]
    fn a_search_and_an_autoencoder_are_saved_when_stopped_and_can_be_resumed() {
        let desk = Desk::new();
        let autoencode = "autoencode pets.csv --hidden 4 --epochs 100000000 --device cpu -o e";
        for (line, other) in [(format!("{ENDLESS} --folds 3 -o m"), "--seed 1"), (autoencode.into(), "--batch 9")] {
            for resume in ["", "--resume"] {
                let mut run = Running::command(&desk, &format!("{line} {resume}"), None);
                run.says(" left");
                run.send(libc::SIGINT);
                run.says("saved");
                assert_eq!(run.status(), Some(130));
            }
            desk.fails(&format!("{line} {other} --resume"), "cannot resume");
        }
        assert_eq!(names(&desk), ["e.checkpoint", "m.checkpoint"]);
    }

    #[test]
    fn runs_that_are_stopped_together_keep_a_checkpoint_each() {
        let desk = Desk::new();
        let mut runs = [1, 2, 3].map(|seed| Running::new(&desk, &format!("-o m --seed {seed}"), None));
        runs.iter_mut().for_each(|run| run.says(" left"));
        runs.iter().for_each(|run| run.send(libc::SIGTERM));
        assert!(runs.iter_mut().all(|run| run.status() == Some(130)));
        assert_eq!(names(&desk), ["m.checkpoint", "m.checkpoint-2", "m.checkpoint-3"]);
    }

    #[test]
    fn a_run_outlives_its_checkpoints_folder() {
        let desk = Desk::new();
        let [folder, away] = ["state", "away"].map(|name| desk.0.path().join(name));
        fs::create_dir(&folder).unwrap();
        let mut run = Running::new(&desk, "--checkpoint state/c --checkpoint-every 0.01", None);
        run.says("training on");
        fs::rename(&folder, away).unwrap();
        run.says("warning: the checkpoint could not be saved");
        fs::create_dir(&folder).unwrap();
        run.send(libc::SIGTERM);
        run.says("saved state/c;");
        assert!(run.status() == Some(130) && desk.has("state/c"));
    }

    #[test]
    fn dangling_links_are_followed() {
        let desk = Desk::new();
        fs::create_dir(desk.0.path().join("in")).unwrap();
        for (link, target) in
            [("m", "in/link"), ("in/link", "model"), ("c", "in/state"), ("lost", "nowhere/m"), ("loop", "loop")]
        {
            symlink(target, desk.0.path().join(link)).unwrap();
        }
        desk.succeeds(&format!("{QUICK} -o m"));
        assert!(desk.0.path().join("m").is_symlink() && desk.has("in/model"));
        desk.fails(&format!("{QUICK} -o lost"), "no folder");
        desk.fails(&format!("{QUICK} -o loop"), "cannot be written");
        let mut run = Running::new(&desk, "--checkpoint c", None);
        run.says(" left");
        run.send(libc::SIGTERM);
        assert!(run.status() == Some(130) && desk.has("in/state"));
    }

    /// The most memory that a command held, in the system's own unit.
    fn peak(desk: &Desk, line: &str) -> f64 {
        let mut command = desk.command(&format!("{line} --device cpu --threads 1 --quiet"));
        let id = command.stdout(Stdio::null()).spawn().unwrap().id() as i32;
        let mut status = -1;
        // SAFETY: zeros are a valid `rusage`, and both pointers are to live values.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            libc::wait4(id, &mut status, 0, &mut usage);
            usage
        };
        assert_eq!(status, 0, "{line}");
        usage.ru_maxrss as f64
    }

    #[test]
    fn checkpoints_and_the_best_epoch_take_little_memory() {
        let (desk, run) = (Desk::new(), "train pets.csv --hidden 1500,1500 --epochs 2 -o m");
        let (plain, saving) = (peak(&desk, run), peak(&desk, &format!("{run} --checkpoint-every 0 --validation 0.2")));
        assert!(saving < 1.3 * plain, "{saving} against {plain}");
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn running_out_of_memory_is_an_error_wherever_it_happens() {
        let desk = Desk::new();
        // The weights take 64 MB, so each limit fails at another of their copies.
        let statuses = [90, 150, 210, 270, 330, 4000].map(|megabytes| {
            let mut command =
                desk.command("train pets.csv --hidden 4000,4000 --epochs 1 --device cpu --threads 1 -o m");
            let limit = libc::rlimit { rlim_cur: megabytes << 20, rlim_max: megabytes << 20 };
            // SAFETY: `setrlimit` may be called between fork and exec.
            unsafe { command.pre_exec(move || Ok(_ = libc::setrlimit(libc::RLIMIT_AS, &limit))) };
            let output = command.output().unwrap();
            let message = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success() || message.contains("not enough memory"), "{megabytes} MB: {message}");
            output.status.code()
        });
        assert_eq!((statuses[0], statuses[5]), (Some(1), Some(0)));
    }

    #[test]
    fn predicting_and_scoring_hold_few_logits() {
        let desk = Desk::new();
        for (name, count) in [("few.csv", 10_000), ("many.csv", 50_000)] {
            let rows: String = (0..count).map(|row| format!("{},c{}\n", row % 7, row % 1000)).collect();
            desk.write(name, &format!("x,class\n{rows}"));
        }
        desk.succeeds("train few.csv --hidden 2 --epochs 1 --device cpu -o m");
        for command in ["predict m", "eval m"] {
            let [few, many] = ["few.csv", "many.csv"].map(|name| peak(&desk, &format!("{command} {name}")));
            assert!(many < 1.5 * few, "{command}: {many} against {few}");
        }
    }
}
