//! Finding the files that ship, from the entries along their dependencies, and processing them. The
//! order is the same in every run, whatever the threads do.

mod discover;
mod folders;
mod jobs;
mod listing;

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use self::{jobs::RunningJob, listing::PendingJobs};
use super::{
    PackOptions, PackProgress, PackReport, Processor, patch::Coverage, plan::Plan,
    process::Processed, textures::TextureUse,
};
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::{FastMap, FastSet},
    path::AssetPath,
    stable_id::StableId,
};
use crate::formats::pack::Pack;
use crate::load::pipeline::Pipeline;
use crate::platform::threads::core_count;
use crate::scene::TextureRole;
use crate::source::Sidecar;

/// The cache budget during a walk. It keeps what many files share, such as a texture or a project's
/// index, from loading again for each.
pub(super) const SHARED_BYTES: usize = 256 << 20;
const JOBS_PER_CORE: usize = 8;
/// While the assets take more, among them the results that wait for their turn, each core gets only
/// one job.
const WAITING_BYTES: usize = 2 * SHARED_BYTES;

/// Takes each processed file: its name in the pack, its content and its sidecar.
pub(super) type Sink<'a> = &'a mut dyn FnMut(&str, &Processed, &Sidecar) -> Result<()>;

/// Whether `file` is a sidecar, a pack or hidden, and so ships only if it is named or needed.
pub(super) fn is_skipped_by_default(file: &str) -> bool {
    file.split('/').any(|name| name.starts_with('.'))
        || [Sidecar::SUFFIX, ".pack"].iter().any(|suffix| file.ends_with(suffix))
}

/// The order in which files are processed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Imports,
    /// After the models, which tell the roles that each image is needed in.
    Images,
    /// Last, when it is known which plain files only went into another file.
    Copies,
}

/// A file that the walk has come across.
#[derive(Default)]
struct Candidate {
    /// The first file that needs it, if any does.
    needed_by: Option<String>,
    /// Whether it is an entry or is needed, and does not merely lie in a folder that is packed.
    is_required: bool,
    roles: Vec<TextureRole>,
    usage: TextureUse,
    /// Whether it has turned out to be an image only once it was imported, and waits with the others.
    is_postponed: bool,
}

impl Candidate {
    fn add_role(&mut self, role: TextureRole) {
        if !self.roles.contains(&role) {
            self.roles.push(role);
        }
    }

    /// What is needed of an image. Its channels matter only where it holds data.
    fn usage(&self) -> TextureUse {
        let is_narrow = self.usage.channels < 2 && self.roles.contains(&TextureRole::Data);
        TextureUse { channels: if is_narrow { 1 } else { 4 }, ..self.usage }
    }

    /// The role that an image has under its own name: colour, unless only other roles are needed.
    fn main_role(&self) -> TextureRole {
        match self.roles.first() {
            Some(&first) if !self.roles.contains(&TextureRole::Color) => first,
            _ => TextureRole::Color,
        }
    }

    fn other_roles(&self) -> Vec<TextureRole> {
        self.roles.iter().copied().filter(|&role| role != self.main_role()).collect()
    }
}

pub(super) struct WalkResult {
    pub report: PackReport,
    pub coverage: Coverage,
    /// The settings of folders, for loading them as a `Folder`, by the names of their sidecars.
    pub folder_sidecars: Vec<(String, Sidecar)>,
}

/// One run of a processor over its source.
pub(super) struct Walk<'a> {
    processor: &'a mut Processor,
    pipeline: Arc<Pipeline>,
    keep_going: bool,
    /// The base pack, if this run makes a patch of only some entries.
    partial_patch_base: Option<Pack>,
    coverage: Coverage,
    candidates: FastMap<String, Candidate>,
    waiting: BTreeSet<(Stage, String)>,
    running: VecDeque<RunningJob>,
    /// The files that went into others.
    inputs: FastSet<AssetPath>,
    /// The files that models use as images.
    images: FastSet<AssetPath>,
    /// The file of each id that is packed.
    ids: BTreeMap<StableId, String>,
    /// How many candidates have been dealt with.
    done: usize,
    report: PackReport,
    /// Set if this run only lists jobs.
    pending: Option<PendingJobs>,
}

impl<'a> Walk<'a> {
    pub fn run(
        processor: &'a mut Processor,
        options: &PackOptions,
        progress: &mut dyn FnMut(PackProgress),
        sink: Sink,
    ) -> Result<WalkResult> {
        Self::new(processor, options).process_all(&options.entries, progress, sink)
    }

    fn new(processor: &'a mut Processor, options: &PackOptions) -> Self {
        Self {
            pipeline: processor.assets.0.clone(),
            processor,
            keep_going: options.keep_going,
            partial_patch_base: options.patch_of.clone().filter(|_| !options.entries.is_empty()),
            coverage: Coverage::default(),
            candidates: FastMap::default(),
            waiting: BTreeSet::new(),
            running: VecDeque::new(),
            inputs: FastSet::default(),
            images: FastSet::default(),
            ids: BTreeMap::new(),
            done: 0,
            report: PackReport::default(),
            pending: None,
        }
    }

    fn process_all(
        mut self,
        entries: &[AssetPath],
        progress: &mut dyn FnMut(PackProgress),
        sink: Sink,
    ) -> Result<WalkResult> {
        self.add_entries(entries)?;
        for stage in [Stage::Imports, Stage::Images, Stage::Copies] {
            self.process_stage(stage, progress, sink)?;
        }
        progress(PackProgress { file: "", done: self.done, total: self.candidates.len() });
        self.report.packed.sort_unstable();
        self.report_unfollowed_links()?;
        self.report.left_out.sort_unstable();
        let folder_sidecars = self.folder_sidecars()?;
        Ok(WalkResult { report: self.report, coverage: self.coverage, folder_sidecars })
    }

    fn process_stage(
        &mut self,
        stage: Stage,
        progress: &mut dyn FnMut(PackProgress),
        sink: Sink,
    ) -> Result<()> {
        // Files that a batch discovers wait for the next batch, so that the order does not depend
        // on how many jobs run at once.
        while self.waiting.first().is_some_and(|first| first.0 <= stage) {
            let batch = self.waiting.extract_if(.., |waiting| waiting.0 <= stage);
            let batch = batch.map(|(_, file)| file).collect();
            self.process_batch(batch, progress, sink)?;
        }
        Ok(())
    }

    /// Passes on `files` in their order, and then the further roles of the images among them.
    fn process_batch(
        &mut self,
        mut files: VecDeque<String>,
        progress: &mut dyn FnMut(PackProgress),
        sink: Sink,
    ) -> Result<()> {
        let (cores, mut further_roles) = (core_count(), VecDeque::new());
        loop {
            while self.has_room_for_a_job(cores) {
                if let Some(file) = files.pop_front() {
                    self.start_or_leave_out(file)?;
                } else if let Some((file, role)) = further_roles.pop_front() {
                    self.start_further_role(file, role);
                } else {
                    break;
                }
            }
            let Some(job) = self.running.pop_front() else { return Ok(()) };
            let roles = self.finish_job(&job, sink)?;
            further_roles.extend(roles.into_iter().map(|role| (job.file.clone(), role)));
            let is_postponed = self.waiting.contains(&(Stage::Images, job.file.clone()));
            self.done += usize::from(!job.is_further_role() && !is_postponed);
            let total = self.candidates.len();
            progress(PackProgress { file: &job.file, done: self.done, total });
        }
    }

    fn has_room_for_a_job(&self, cores: usize) -> bool {
        let is_full = self.processor.assets.total_bytes() > WAITING_BYTES;
        self.running.len() < if is_full { cores } else { JOBS_PER_CORE * cores }
    }

    fn plan(&self, file: &str) -> Plan {
        let setup = self.processor.setup.read();
        let path = AssetPath::from_parts(None, file, None);
        if self.images.contains(&path) {
            setup.image_plan(&self.pipeline, &path)
        } else {
            setup.plan(&self.pipeline, &path)
        }
    }

    /// Adds `error` to the report, and returns it unless the walk is to keep going.
    fn fail(&mut self, error: Error, needed_by: Option<&str>) -> Result<()> {
        let error = match needed_by.filter(|_| error.kind() == ErrorKind::NotFound) {
            Some(file) => error.in_file(&AssetPath::from_parts(None, file, None)),
            None => error,
        };
        self.report.failed.push(error.clone());
        if self.keep_going { Ok(()) } else { Err(error) }
    }
}
