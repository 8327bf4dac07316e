//! The `tangentprop` command. It is part of the library so that the Python package can carry it, and it uses only the
//! public API.

mod autoencode;
mod bench;
mod check;
mod checkpoints;
mod claim;
mod console;
mod demo;
mod eval;
mod export;
mod kind;
mod neighbors;
mod npy;
mod options;
mod outputs;
mod picture;
mod predict;
mod selection;
mod signals;
mod surrogate;
mod tangents;
mod train;
mod train_options;

pub use export::write as export;
pub use kind::Kind;
pub use outputs::Outputs;

use clap::{CommandFactory, Parser, Subcommand};
use console::{Console, Report};
use options::Common;
use std::ffi::OsString;

/// Train neural networks on their derivatives: tangent propagation and its family, on any GPU or the CPU
#[derive(Parser)]
#[command(version, max_term_width = 110, after_help = "Start with: tangentprop demo")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Demo),
    Train(Box<train_options::Train>),
    Predict(predict::Predict),
    Eval(eval::Eval),
    Neighbors(Box<neighbors::Neighbors>),
    Autoencode(autoencode::Autoencode),
    Tangents(tangents::Tangents),
    Export(export::Export),
    /// List the devices that --device can name
    #[command(after_help = "Example: tangentprop devices")]
    Devices,
    /// Compare every kernel on your GPU with the f64 reference
    #[command(after_help = "Example: tangentprop check --device vulkan")]
    Check {
        /// Write each kernel's WGSL, as the driver gets it, into this folder
        #[arg(long, value_name = "FOLDER")]
        save_kernels: Option<std::path::PathBuf>,
    },
    Bench(bench::Bench),
}

fn dispatch(Arguments { command, common }: Arguments) -> anyhow::Result<()> {
    let console = Console::new(common.json, common.quiet);
    let report: Report = match command {
        Command::Demo(options) => options.run(&common, &console),
        Command::Train(options) => train::run(&options, &common, &console),
        Command::Predict(options) => options.run(&common, &console),
        Command::Eval(options) => options.run(&common, &console),
        Command::Neighbors(options) => options.run(&common, &console),
        Command::Autoencode(options) => options.run(&common, &console),
        Command::Tangents(options) => options.run(&common, &console),
        Command::Export(options) => options.run(&console),
        Command::Devices => check::devices(&common),
        Command::Check { save_kernels } => check::check(&common, &console, save_kernels.as_deref()),
        Command::Bench(options) => options.run(&common, &console),
    }?;
    console.print(report)
}

/// An error's message, with any setting that it names spelled as an option.
fn in_options(error: &(dyn std::error::Error + 'static)) -> String {
    let Some(tangentprop::Error::Setting(setting)) = error.downcast_ref() else { return error.to_string() };
    let command = Arguments::command();
    let mut options = command.get_subcommands().flat_map(|command| command.get_arguments());
    match options.find(|option| Some(option.get_id().as_str()) == setting.name).and_then(|option| option.get_long()) {
        Some(long) => format!("{} (--{long})", setting.problem),
        None => setting.problem.clone(),
    }
}

/// Runs the command, and gives its exit status. It takes over the process's signals, and must come before any other
/// thread starts.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    // Mesa's layer for picking a GPU asks the desktop, and prints errors where there is none. We pick for ourselves.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    let Err(error) = dispatch(Arguments::parse_from(arguments)) else { return 0 };
    if console::is_closed_pipe(&error) {
        return 0;
    }
    let causes: Vec<String> = error.chain().map(in_options).collect();
    console::tell(format!("error: {}", causes.join(": ")));
    let interrupted = matches!(error.downcast_ref(), Some(tangentprop::Error::Interrupted));
    if interrupted { signals::STATUS } else { 1 }
}
