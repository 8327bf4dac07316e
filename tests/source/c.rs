//! Headers, through the system's C and C++ compilers. `scripts/check_export.py` adds Fortran.
#![cfg(unix)]

use super::*;
use std::process::{Command, Output};
use tempfile::TempDir;

const STRICT: &str = "-O1 -pedantic -Wall -Wextra -Wshadow -Wconversion -Wdouble-promotion -Werror";

fn compile(folder: &TempDir, line: &str) -> Output {
    let (compiler, arguments) = line.split_once(' ').unwrap();
    let mut command = Command::new(compiler);
    command.args(STRICT.split(' ')).args(arguments.split(' ')).current_dir(folder);
    command.output().unwrap_or_else(|cause| panic!("these tests need `{compiler}`: {cause}"))
}

/// Builds a program, and returns the numbers on each line that it prints.
#[track_caller]
fn run(folder: &TempDir, line: &str) -> Vec<Vec<f64>> {
    let built = compile(folder, &format!("{line} -o program -lm"));
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let ran = Command::new(folder.path().join("program")).output().unwrap();
    assert!(ran.status.success());
    let numbers = |line: &str| line.split_whitespace().map(|word| word.parse().unwrap()).collect();
    String::from_utf8(ran.stdout).unwrap().lines().map(numbers).collect()
}

fn write(folder: &TempDir, name: &str, text: &str) {
    std::fs::write(folder.path().join(name), text).unwrap();
}

/// A block that prints a model's results on one line. The values come from a call without the Jacobian.
fn calls(name: &str, model: &Model, data: &Dataset) -> String {
    let (inputs, outputs) = (data.input_count(), model.schema().outputs);
    let x: String = data.inputs().iter().map(|value| format!("{value:?}, ")).collect();
    format!(
        r#"{{
            const double x[] = {{{x}}};
            double y[{outputs}], jacobian[{outputs} * {inputs}];
            for (int row = 0; row < {EXAMPLES}; row++) {{
                {name}_predict(x + row * {inputs}, y, jacobian);
                {name}_predict(x + row * {inputs}, y, NULL);
                for (int at = 0; at < {outputs}; at++) printf("%.17g ", y[at]);
                for (int at = 0; at < {outputs} * {inputs}; at++) printf("%.17g ", jacobian[at]);
            }}
            printf("\n");
        }}"#
    )
}

fn program(declarations: &str, calls: &str) -> String {
    format!("{declarations}\n#include <stdio.h>\nint main(void) {{\n{calls}\nreturn 0;\n}}\n")
}

#[test]
fn every_kind_of_model_runs_in_one_program_in_c_and_in_cpp() {
    let (folder, mut cases) = (tempfile::tempdir().unwrap(), cases());
    cases.push(far_from_zero());
    let (mut includes, mut blocks) = (String::new(), String::new());
    for (at, (model, data)) in cases.iter().enumerate() {
        write(&folder, &format!("{at}.h"), &model.to_c(&format!("{at}-D Wing")).unwrap());
        includes += &format!("#include \"{at}.h\"\n").repeat(2);
        blocks += &calls(&format!("model_{at}_d_wing"), model, data);
    }
    write(&folder, "main.c", &program(&includes, &blocks));
    for line in ["cc -std=c99 main.c", "c++ -std=c++11 -x c++ main.c"] {
        let lines = run(&folder, line);
        assert_eq!(lines.len(), cases.len());
        lines.iter().zip(&cases).for_each(|(found, (model, data))| assert_predicts(found, model, data));
    }
}

#[test]
fn the_implementation_exports_a_c_symbol_from_either_language() {
    let (folder, (model, data)) = (tempfile::tempdir().unwrap(), far_from_zero());
    write(&folder, "exp.h", &model.to_c("exp").unwrap());
    let declaration = "void exp_predict(const double *x, double *y, double *jacobian);";
    write(&folder, "main.c", &program(declaration, &calls("exp", &model, &data)));
    for compiler in ["cc -std=c99 -x c", "c++ -fno-exceptions -x c++"] {
        let built = compile(&folder, &format!("{compiler} -DEXP_IMPLEMENTATION -c exp.h -o exp.o"));
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        assert_predicts(&run(&folder, "cc -std=c99 main.c exp.o")[0], &model, &data);
    }
}

#[test]
fn two_models_of_one_name_do_not_pass_for_each_other() {
    let (folder, members) = (tempfile::tempdir().unwrap(), far_from_zero().0.members());
    write(&folder, "lift.h", &members[0].1.to_c("model").unwrap());
    write(&folder, "drag.h", &members[1].1.to_c("model").unwrap());
    write(&folder, "main.c", &program("#include \"lift.h\"\n#include \"drag.h\"", ""));
    assert!(String::from_utf8_lossy(&compile(&folder, "cc -c main.c").stderr).contains("redefinition"));
}

#[test]
fn a_model_that_would_overflow_a_stack_is_refused() {
    let model = committee::model(&[(1.0, &[11_000], Activation::Silu)], &values(1, 1));
    assert!(model.to_c("wide").unwrap_err().to_string().contains("258 KiB of stack"));
}
