//! When a run's checkpoints are written, what they are called, and which one it resumes from.

use crate::command::claim::save_as_new;
use crate::command::console::{Console, tell};
use crate::command::outputs::{folder_of, resolved};
use crate::command::signals;
use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use tangentprop::{EncoderTraining, Error, Selection, Training};

#[derive(Args)]
#[command(next_help_heading = "Long runs")]
pub struct Saving {
    /// Where to keep the run's state until it ends [default: the output's name, with .checkpoint added]
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// How often to save it. Ctrl-C saves it too
    #[arg(long, value_name = "SECONDS", default_value_t = 60.0)]
    checkpoint_every: f64,
    /// Go on from the checkpoint. Give the same data and settings as before
    #[arg(long, value_name = "FILE", num_args = 0..=1)]
    resume: Option<Option<PathBuf>>,
}

impl Saving {
    /// The checkpoint that goes with a model's path.
    pub fn path_for(&self, model: &Path) -> PathBuf {
        let is_device = model.metadata().is_ok_and(|found| !found.is_file());
        let beside = || suffixed(if is_device { Path::new("model") } else { model }, ".checkpoint");
        self.resume.clone().flatten().or_else(|| self.checkpoint.clone()).unwrap_or_else(beside)
    }

    /// Names in this folder that no model has, nor any unfinished run but one that is to be resumed.
    pub fn new_model_names(&self) -> impl Iterator<Item = PathBuf> {
        let name = |number: u64| {
            PathBuf::from(if number == 1 { "model.safetensors".into() } else { format!("model-{number}.safetensors") })
        };
        let unused = (1..).map(name).filter(|name| name.symlink_metadata().is_err());
        let is_unfinished = |name: &PathBuf| suffixed(name, ".checkpoint").exists();
        let resumed = unused.clone().take_while(is_unfinished).last().filter(|_| self.resume.is_some());
        resumed.into_iter().chain(unused.filter(move |name| !is_unfinished(name)))
    }
}

/// A run that can write a checkpoint.
pub trait Savable {
    fn save_to(&mut self, path: &Path) -> tangentprop::Result<()>;
}

impl Savable for Training {
    fn save_to(&mut self, path: &Path) -> tangentprop::Result<()> {
        self.save_checkpoint(path)
    }
}

impl Savable for Selection {
    fn save_to(&mut self, path: &Path) -> tangentprop::Result<()> {
        self.save_checkpoint(path)
    }
}

impl Savable for EncoderTraining {
    fn save_to(&mut self, path: &Path) -> tangentprop::Result<()> {
        self.save_checkpoint(path)
    }
}

fn suffixed(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Whether a checkpoint was refused before any of it was used.
fn changed_nothing(error: &Error) -> bool {
    match error {
        Error::Io { cause, .. } => matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied),
        other => matches!(other, Error::File { .. }),
    }
}

/// Another run's checkpoint is never overwritten: each takes the first free one of FILE, FILE-2, FILE-3 and so on.
pub struct Checkpoints {
    base: PathBuf,
    model: PathBuf,
    interval: Duration,
    resumes: bool,
    /// The file of the run in progress, once it has one.
    current: Option<PathBuf>,
    finished: Vec<PathBuf>,
    last_saved: Instant,
    /// Whether the last attempt to save failed, so that the warning is not repeated.
    failing: bool,
}

impl Checkpoints {
    pub fn new(saving: &Saving, model: &Path) -> Result<Self> {
        let interval = Duration::try_from_secs_f64(saving.checkpoint_every).ok();
        let interval = interval.context("--checkpoint-every must be a number of seconds, 0 or more")?;
        let (base, resumes) = (saving.path_for(model), saving.resume.is_some());
        ensure!(
            saving.checkpoint.is_none() || !matches!(saving.resume, Some(Some(_))),
            "a resumed run keeps its state in the file that --resume names; leave out --checkpoint"
        );
        let is_device = base.metadata().is_ok_and(|found| !found.is_file());
        ensure!(!is_device, "{} cannot hold a checkpoint; name a plain file", base.display());
        let checkpoints = Self {
            base: if base.is_symlink() { resolved(&base) } else { base },
            model: resolved(model),
            interval,
            resumes,
            current: None,
            finished: Vec::new(),
            last_saved: Instant::now(),
            failing: false,
        };
        if resumes && checkpoints.existing().is_empty() {
            bail!("there is no checkpoint {} to resume from", checkpoints.base.display());
        }
        Ok(checkpoints)
    }

    /// Newest first.
    fn existing(&self) -> Vec<PathBuf> {
        let base = self.base.file_name().unwrap_or_default().to_string_lossy();
        let is_ours = |name: &str| match name.strip_prefix(&*base) {
            Some(rest) => rest.is_empty() || rest.strip_prefix('-').is_some_and(|number| number.parse::<u32>().is_ok()),
            None => false,
        };
        let entries = folder_of(&self.base).read_dir().into_iter().flatten().flatten();
        let mut found: Vec<_> = entries.filter(|entry| is_ours(&entry.file_name().to_string_lossy())).collect();
        found.sort_by_key(|entry| std::cmp::Reverse(entry.metadata().and_then(|found| found.modified()).ok()));
        found.into_iter().map(|entry| self.base.with_file_name(entry.file_name())).collect()
    }

    /// Takes charge of a run, and with `--resume` offers it each checkpoint until `resume` accepts one. Of several runs
    /// in turn, only the first must have a checkpoint to resume from.
    pub fn begin(&mut self, mut resume: impl FnMut(&Path) -> tangentprop::Result<()>) -> Result<()> {
        signals::catch();
        self.last_saved = Instant::now();
        if !self.resumes {
            return Ok(());
        }
        let mut refusal = None;
        for path in self.existing() {
            match resume(&path) {
                Ok(()) => {
                    self.current = Some(path);
                    return Ok(());
                }
                Err(error) if changed_nothing(&error) => _ = refusal.get_or_insert(error),
                // The run may now hold a part of that checkpoint.
                Err(error) => return Err(error).context("cannot resume"),
            }
        }
        refusal.filter(|_| self.finished.is_empty()).map_or(Ok(()), |error| Err(error).context("cannot resume"))
    }

    /// Says where a run that was resumed goes on from.
    pub fn announce(&self, (done, total): (usize, usize), console: &Console) {
        if let Some(path) = self.current.as_ref().filter(|_| self.resumes && done > 0) {
            console.note(format!("resuming from {} at step {done} of {total}", path.display()));
        }
    }

    /// Saves the run if that is due, and ends it if it has been interrupted.
    pub fn save_if_due(&mut self, run: &mut impl Savable) -> Result<()> {
        if signals::asked_to_stop() {
            self.failing = false;
            self.save(run)?;
            if let Some(path) = self.current.as_deref().map(Path::display) {
                let state = if self.failing { "an earlier state is in" } else { "saved" };
                tell(format!("{state} {path}; to go on, run the same command with --resume {path}"));
            }
            return Err(Error::Interrupted.into());
        }
        if self.last_saved.elapsed() >= self.interval {
            self.save(run)?;
        }
        Ok(())
    }

    /// A checkpoint only guards the run, so one that cannot be written is no reason to end it.
    fn save(&mut self, run: &mut impl Savable) -> Result<()> {
        let name = |number| suffixed(&self.base, &if number == 1 { String::new() } else { format!("-{number}") });
        let names = (1..).map(name).filter(|name| resolved(name) != self.model);
        let saved = match &self.current {
            Some(path) => run.save_to(path),
            None => save_as_new(names, |path| run.save_to(path)).map(|path| self.current = Some(path)),
        };
        self.last_saved = Instant::now();
        let was_failing = std::mem::replace(&mut self.failing, saved.is_err());
        match saved {
            Err(Error::Io { .. }) if was_failing => {}
            Err(error @ Error::Io { .. }) => tell(format!("warning: the checkpoint could not be saved: {error}")),
            other => other?,
        }
        Ok(())
    }

    /// Saves a run that others follow before its first step, so that they can be resumed even if it fails.
    pub fn reserve(&mut self, run: &mut impl Savable) -> Result<()> {
        self.save(run)
    }

    /// Ends a run. Where others follow, its result is kept in case they are interrupted.
    pub fn end(&mut self, run: &mut impl Savable, others_follow: bool) -> Result<()> {
        if others_follow {
            self.save(run)?;
        }
        self.finished.extend(self.current.take());
        Ok(())
    }

    /// Forgets the run in progress, which cannot go on.
    pub fn abandon(&mut self) {
        self.finished.extend(self.current.take());
    }

    /// Call this once the model is safe.
    pub fn remove(self) {
        // One that stays behind does no harm.
        self.finished.iter().for_each(|path| _ = std::fs::remove_file(path));
    }
}
