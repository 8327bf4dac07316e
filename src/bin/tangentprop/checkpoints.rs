//! When a run's checkpoints are written, what they are called, and which one it resumes from.

use crate::console::{Console, tell};
use crate::outputs::{folder_of, resolved};
use anyhow::{Context, Result, bail};
use clap::Args;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use tangentprop::{Error, Training};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[derive(Args)]
#[command(next_help_heading = "Long runs")]
pub struct Saving {
    /// Where to keep the run's state until it ends [default: MODEL.checkpoint]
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

    /// A name in this folder that no model has, nor any unfinished run but one that is to be resumed.
    pub fn new_model_name(&self) -> PathBuf {
        let name = |number| {
            PathBuf::from(if number == 1 { "model.safetensors".into() } else { format!("model-{number}.safetensors") })
        };
        let unused = || (1..).map(name).filter(|name| !name.exists());
        let is_unfinished = |name: &PathBuf| suffixed(name, ".checkpoint").exists();
        let resumed = unused().take_while(is_unfinished).last().filter(|_| self.resume.is_some());
        resumed.or_else(|| unused().find(|name| !is_unfinished(name))).expect("endless")
    }
}

fn suffixed(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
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
}

impl Checkpoints {
    pub fn new(saving: &Saving, model: &Path) -> Result<Self> {
        let interval = Duration::try_from_secs_f64(saving.checkpoint_every).ok();
        let interval = interval.context("--checkpoint-every must be a number of seconds, 0 or more")?;
        let (base, resumes) = (saving.path_for(model), saving.resume.is_some());
        let checkpoints = Self {
            base,
            model: resolved(model),
            interval,
            resumes,
            current: None,
            finished: Vec::new(),
            last_saved: Instant::now(),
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

    /// Takes charge of a run. Of several runs in turn, only the first must have a checkpoint to resume from.
    pub fn begin(&mut self, training: &mut Training, console: &Console) -> Result<()> {
        // Only the first call can set the handler. A second Ctrl-C does not wait.
        _ = ctrlc::set_handler(|| {
            if INTERRUPTED.swap(true, Ordering::Relaxed) {
                std::process::exit(130);
            }
        });
        self.last_saved = Instant::now();
        if !self.resumes {
            return Ok(());
        }
        let mut refusal = None;
        for path in self.existing() {
            match training.resume(&path) {
                Ok(()) => {
                    let (done, total) = training.progress();
                    console.note(format!("resuming from {} at step {done} of {total}", path.display()));
                    self.current = Some(path);
                    return Ok(());
                }
                Err(error) => _ = refusal.get_or_insert(error),
            }
        }
        refusal.filter(|_| self.finished.is_empty()).map_or(Ok(()), |error| Err(error).context("cannot resume"))
    }

    /// Saves the run if that is due, and ends it if it has been interrupted.
    pub fn tend(&mut self, training: &mut Training) -> Result<()> {
        if INTERRUPTED.load(Ordering::Relaxed) {
            let path = self.save(training)?.display();
            tell(format!("saved {path}; to go on, run the same command with --resume {path}"));
            return Err(Error::Interrupted.into());
        }
        if self.last_saved.elapsed() >= self.interval {
            self.save(training)?;
        }
        Ok(())
    }

    fn save(&mut self, training: &mut Training) -> Result<&Path> {
        let mut names =
            (1..).map(|number| suffixed(&self.base, &if number == 1 { String::new() } else { format!("-{number}") }));
        let path = self
            .current
            .get_or_insert_with(|| names.find(|name| !name.exists() && resolved(name) != self.model).expect("endless"));
        training.save_checkpoint(&path)?;
        self.last_saved = Instant::now();
        Ok(path)
    }

    /// Saves a run that others follow before its first step, so that they can be resumed even if it fails.
    pub fn reserve(&mut self, training: &mut Training) -> Result<()> {
        self.save(training).map(drop)
    }

    /// Ends a run. Where others follow, its result is kept in case they are interrupted.
    pub fn end(&mut self, training: &mut Training, others_follow: bool) -> Result<()> {
        if others_follow {
            self.save(training)?;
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
