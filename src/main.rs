//! The `tangentprop` command.

fn main() -> std::process::ExitCode {
    tangentprop::command::run(std::env::args_os()).into()
}
