//! `devices` lists the available devices, and `check` compares a device's kernels with an f64 reference.

use crate::command::bench::save_kernels;
use crate::command::console::{Console, Report};
use crate::command::options::Common;
use anyhow::Result;
use serde_json::json;
use std::collections::BTreeSet;
use std::path::Path;
use tangentprop::{Adapter, diagnostics};

pub fn devices(common: &Common) -> Result<Report> {
    let (mut report, adapters) = (Report::default(), Adapter::all());
    let names: Vec<String> =
        [common.device_named("cpu")?.to_string()].into_iter().chain(adapters.iter().map(Adapter::to_string)).collect();
    names.iter().for_each(|name| report.line(name));
    report.field("devices", names);
    if adapters.is_empty() {
        report.line("No Vulkan, Metal or DX12 driver was found. Everything runs on the CPU.");
    } else if adapters.iter().all(Adapter::is_software) {
        report.line("A software adapter runs the shaders, but slowly, so `auto` takes the CPU.");
    }
    Ok(report)
}

pub fn check(common: &Common, console: &Console, kernels_folder: Option<&Path>) -> Result<Report> {
    let device = common.device_named(if common.device == "auto" { "gpu" } else { &common.device })?;
    console.note(format!("checking {device}"));
    let mut report = Report::on(&device);
    let (version, system, processor) = (env!("CARGO_PKG_VERSION"), std::env::consts::OS, std::env::consts::ARCH);
    report.line(format!("tangentprop {version} on {system} {processor}\nchecked: {device}"));
    Adapter::all().iter().for_each(|adapter| report.line(format!("adapter: {adapter}")));
    report.line(format!("\n{:<18} {:<40} {:>8}", "kernel", "case", "gap"));

    let all = diagnostics::check(&device);
    let (mut progress, mut checks) = (console.progress((0, all.len())), Vec::new());
    for check in all {
        progress.show(checks.len() + 1, || format!("{}: {}", check.kernel, check.case));
        checks.push(check);
    }
    drop(progress);
    for check in &checks {
        let gap = check.gap.as_ref().map_or_else(ToString::to_string, |gap| format!("{gap:8.1e}"));
        report.line(format!(
            "{:<18} {:<40} {gap}  {}",
            check.kernel,
            check.case,
            if check.passed() { "ok" } else { "FAILED" }
        ));
    }
    let kernels: BTreeSet<_> = checks.iter().flat_map(diagnostics::Check::kernels).collect();
    if let Some(folder) = kernels_folder {
        save_kernels(folder, kernels.iter().copied())?;
    }
    let passed = checks.iter().filter(|check| check.passed()).count();
    report.line(format!("\n{passed} of {} agree with the f64 reference", checks.len()));
    if device.is_gpu() {
        report.line(format!("they ran {} different kernels", kernels.len()));
    }
    let row = |check: &diagnostics::Check| json!({"kernel": check.kernel, "case": check.case, "gap": check.gap.as_ref().ok(), "passed": check.passed()});
    report.field("checks", checks.iter().map(row).collect::<Vec<_>>());
    if passed < checks.len() {
        report.fail(format!("{device} gives wrong results; use --device cpu, and please report the table"));
    }
    Ok(report)
}
