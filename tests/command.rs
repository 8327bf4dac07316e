//! The command, as a user runs it.
#![cfg(feature = "cli")]

mod desk;

use desk::{Desk, SIMULATOR};
use std::process::Stdio;

#[test]
fn a_simulators_table_gives_a_model_with_its_slopes_on_both_back_ends() {
    let desk = Desk::new();
    desk.write("design.csv", "b,a\n0.25,0.5\n");
    for device in ["cpu", "gpu"] {
        let trained =
            desk.json(&format!("train {SIMULATOR} --test runs.csv --hidden 16 --epochs 1500 -o m --device {device}"));
        assert!(trained["test_rmse"].as_f64().unwrap() < 0.02, "{trained}");
        assert_eq!(trained["device"].as_str().unwrap().starts_with("cpu"), device == "cpu");
        let scores = desk.json(&format!("eval m {SIMULATOR} --device {device}"));
        assert!(scores["outputs"][0]["slope_rmse"].as_f64().unwrap() < 0.1, "{scores}");

        let table = desk.succeeds(&format!("predict m design.csv --dydx-columns d{{y}}_d{{x}} --device {device}"));
        let row = table.strip_prefix("lift,dlift_da,dlift_db\n").unwrap().trim().split(',');
        let misses: Vec<f64> =
            row.zip([1.625, 3.25, 0.5]).map(|(cell, wanted)| cell.parse::<f64>().unwrap() - wanted).collect();
        assert!(misses.len() == 3 && misses.iter().all(|miss| miss.abs() < 0.1), "{table}");
    }
}

#[test]
fn classes_come_back_under_their_names_and_stay_text() {
    let desk = Desk::new();
    desk.succeeds("train pets.csv --hidden 8 --epochs 300 --lr 0.01");
    assert!(desk.succeeds("predict model.safetensors pets.csv").starts_with("pet\ncat\n'=dog\ncat\n"));
    assert_eq!(desk.json("eval model.safetensors pets.csv")["error"], 0.0);
    let attacked = desk.json("eval model.safetensors pets.csv --attack pgd --epsilon 3");
    assert_eq!((&attacked["clean_error"], &attacked["error"]), (&0.0.into(), &1.0.into()));

    desk.succeeds("predict model.safetensors pets.csv --probabilities -o p.npy --jacobian j.npy");
    let shape = |name: &str| {
        let options = tangentprop::ReadOptions { labels: tangentprop::Labels::Ignored, ..Default::default() };
        tangentprop::read(desk.0.path().join(name), &options).unwrap().data.inputs().dim()
    };
    assert_eq!((shape("p.npy"), shape("j.npy")), ((60, 2), (60, 4)));
    assert_eq!(desk.json("train pets.csv --epochs 1")["model"], "model-2.safetensors");
}

#[test]
fn a_list_of_weights_is_chosen_from_by_validation() {
    let report =
        Desk::new().json(&format!("train {SIMULATOR} --hidden 8 --epochs 200 --lambda 1e6,0.5 --validation 0.3"));
    assert_eq!((report["lambdas"].as_array().unwrap().len(), &report["lambda"]), (2, &0.5.into()));
}

#[test]
fn an_encoder_serves_training_and_tangents() {
    let desk = Desk::new();
    desk.succeeds("autoencode pets.csv --hidden 6 --epochs 30 -o e");
    assert_eq!(
        desk.json("tangents pets.csv --encoder e --encoder-tangents 1 --invariant gain -o t.npy")["shape"][1],
        2
    );
    let report =
        desk.json("train pets.csv --per-class 3 --encoder e --unlabelled pets.csv --test pets.csv --lambda 0.1");
    assert_eq!((&report["test_error"], &report["settings"]["hidden"][0]), (&0.0.into(), &6.into()));
    desk.fails("predict e pets.csv", "`encoder`");
}

#[test]
fn a_bad_output_path_is_refused_and_a_failed_run_spares_the_old_model() {
    let desk = Desk::new();
    let before = desk.read("pets.csv");
    desk.fails("train pets.csv -o ./pets.csv", "not a tangentprop model");
    desk.fails("train pets.csv -o nowhere/m", "no folder");
    desk.fails("train pets.csv -o .", "is a folder");
    desk.succeeds("train pets.csv --epochs 1 --device cpu -o m");
    let model = desk.read("m");
    desk.fails("predict m pets.csv -o ./pets.csv", "is an input");
    desk.fails("train pets.csv --init m -o ./m", "is an input");
    desk.fails(&format!("train {SIMULATOR} --optimizer sgd --lr 1e6 -o m"), "lower the learning rate");
    assert_eq!((desk.read("pets.csv"), desk.read("m")), (before, model));
}

#[test]
fn a_killed_run_resumes_to_the_same_bits() {
    let desk = Desk::new();
    let run = "train pets.csv --hidden 8 --batch 7 --epochs 3000 --invariant noise --quiet";
    desk.fails(&format!("{run} -o m --resume"), "no checkpoint");
    let mut child = desk.command(&format!("{run} -o m --checkpoint-every 0")).stdout(Stdio::null()).spawn().unwrap();
    while !desk.has("m.checkpoint") {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::yield_now();
    }
    child.kill().unwrap();
    child.wait().unwrap();

    desk.fails(&format!("{run} -o m --resume --lr 0.5"), "`learning_rate`");
    desk.succeeds(&format!("{run} -o m --resume"));
    desk.succeeds(&format!("{run} -o unbroken"));
    assert!(desk.read("m") == desk.read("unbroken") && !desk.has("m.checkpoint"));
}

#[cfg(unix)]
#[test]
fn ctrl_c_saves_a_checkpoint_beside_an_earlier_one() {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::CommandExt;
    let desk = Desk::new();
    desk.write("m.checkpoint", "another run's");
    let mut command = desk.command("train pets.csv --epochs 10000000 -o m");
    // Tests that run in the background would hand down an ignored SIGINT.
    // SAFETY: `signal` may be called between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            Ok(())
        })
    };
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    lines.find(|line| line.starts_with("epoch")).unwrap();
    std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!(lines.filter(|line| line.contains("--resume m.checkpoint-2")).count(), 1);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(desk.has("m.checkpoint-2") && desk.read("m.checkpoint") == b"another run's" && !desk.has("m"));
}

#[test]
fn devices_are_listed_timed_and_named_in_refusals() {
    let desk = Desk::new();
    assert!(desk.json("devices")["devices"].as_array().unwrap().len() >= 2);
    desk.fails("train pets.csv --device abacus", "no device `abacus`");
    let timed = desk.json("bench --network 5-7-2 --batch 9 --tangents 2 --seconds 0 --device cpu");
    assert!(["forward", "tangent", "step"].iter().all(|pass| timed[pass]["flops"].as_f64().unwrap() > 0.0));
}

#[test]
fn every_command_has_an_example_in_its_help() {
    let desk = Desk::new();
    let help = desk.succeeds("--help");
    let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names: Vec<&str> = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(names.contains(&"train"));
    for name in names.into_iter().filter(|name| !["", "help"].contains(name)) {
        assert!(desk.succeeds(&format!("{name} --help")).contains("Example"), "{name}");
    }
}

#[test]
fn only_train_takes_weights_and_other_tables_may_have_their_column() {
    let desk = Desk::new();
    // Each x has the targets 0.5 and 4.5, whose weighted mean is 3.5.
    let rows = "1,1,0.5\n1,3,4.5\n2,1,0.5\n2,3,4.5\n";
    desk.write("named.csv", &format!("x,w,y\n{rows}"));
    desk.write("bare.csv", rows);
    desk.write("lacking.csv", "x,y\n1,0.5\n1,4.5\n2,0.5\n2,4.5\n");
    desk.write("w.txt", "1\n3\n1\n3\n");
    desk.write("mean.csv", "1,3.5\n2,3.5\n");
    let train = "train --device cpu --hidden none --epochs 300 --lr 0.05 -o model";
    for data in [
        "lacking.csv --weights w.txt",
        "named.csv --weight-column w --test lacking.csv",
        "bare.csv --weight-column 2 --test bare.csv",
    ] {
        desk.succeeds(&format!("{train} {data}"));
        assert!(desk.json("eval model mean.csv --device cpu")["rmse"].as_f64().unwrap() < 0.05, "{data}");
    }
    desk.fails("eval model bare.csv --device cpu", "--ignore");
    desk.succeeds("predict model bare.csv --ignore 2 --device cpu");
    desk.succeeds(&format!("{train} named.csv --weight-column w --validation named.csv --test named.csv"));
    desk.succeeds("predict model named.csv --device cpu");
    desk.succeeds("eval model named.csv --device cpu");
    desk.fails("train named.csv --init model --weight-column mass --device cpu", "no column `mass`");
    assert_eq!(desk.command("eval model named.csv --weights w.txt").output().unwrap().status.code(), Some(2));
}
