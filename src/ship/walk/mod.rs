//! Which files ship: from the entries along their dependencies, in an order that no race decides.

mod folders;

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Engine, PackOptions, PackProgress, PackReport, Processor,
    nested::nested_by_rules,
    patch::{Coverage, roles_in},
    process::{Plan, Processed, Work, is_other_kind},
};
use crate::base::{
    error::{Error, ErrorKind, Result},
    path::AssetPath,
    settings::Settings,
    stable_id::StableId,
};
use crate::formats::{
    pack::Pack,
    stored::texture::{ROLE_SUFFIXES, name_in_role},
};
use crate::load::pipeline::Pipeline;
use crate::platform::threads::{block_on, core_count};
use crate::scene::{TextureRole, TextureSettings};
use crate::source::{Sidecar, ids::shared_id, retry::retrying_blocking};
use crate::store::Handle;

/// Keeps what many files share, such as a texture or a project's index, from loading again for each.
const SHARED_BYTES: usize = 256 << 20;

type Sink<'a> = &'a mut dyn FnMut(&str, &Processed, &Sidecar) -> Result<()>;

/// Sidecars and packs, and what version control and editors leave about.
pub(super) fn is_ours_or_hidden(file: &str) -> bool {
    file.split('/').any(|name| name.starts_with('.'))
        || [Sidecar::SUFFIX, ".pack"].iter().any(|suffix| file.ends_with(suffix))
}

/// Images wait until all their roles are known, and plain files until it is known who reads them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Imports,
    Images,
    Copies,
}

#[derive(Default)]
struct Wanted {
    /// The first file that needs it, or `None` if it is only there.
    by: Option<String>,
    /// Whether it was named or is needed.
    asked_for: bool,
    roles: Vec<TextureRole>,
}

impl Wanted {
    fn add_role(&mut self, role: TextureRole) {
        if !self.roles.contains(&role) {
            self.roles.push(role);
        }
    }
}

/// The texture role that `sidecar` spells out, even if it is the default one.
fn role_named_by(sidecar: &Sidecar) -> Option<TextureRole> {
    serde_json::from_value(sidecar.settings.field(TextureSettings::KEY, "role")?).ok()
}

struct Started {
    file: String,
    /// The name that it gets.
    name: String,
    sidecar: Sidecar,
    handle: Handle<Processed>,
}

pub(super) struct Walked {
    pub report: PackReport,
    pub coverage: Coverage,
    /// The settings of folders, for loading them as a `Folder`, by the names of their sidecars.
    pub folder_sidecars: Vec<(String, Sidecar)>,
}

pub(super) struct Walk<'a> {
    processor: &'a mut Processor,
    pipeline: Arc<Pipeline>,
    keep_going: bool,
    /// The pack that a patch of some entries is made for.
    partly_patched: Option<Pack>,
    coverage: Coverage,
    wanted: FxHashMap<String, Wanted>,
    waiting: BTreeSet<(Stage, String)>,
    running: VecDeque<Started>,
    /// The files that went into others.
    inputs: FxHashSet<AssetPath>,
    /// The files that models use as images.
    images: FxHashSet<AssetPath>,
    ids: BTreeMap<StableId, String>,
    done: usize,
    report: PackReport,
}

impl<'a> Walk<'a> {
    pub fn run(
        processor: &'a mut Processor,
        options: &PackOptions,
        progress: &mut dyn FnMut(PackProgress),
        sink: Sink,
    ) -> Result<Walked> {
        let (pipeline, cache) = (processor.assets.0.clone(), processor.recipe.read().cache.clone());
        pipeline.mounts.refresh();
        cache.remember_fingerprints(true);
        processor.assets.set_cache_budget(Some(SHARED_BYTES));
        let (coverage, wanted, waiting, running, inputs, ids, done, report) = Default::default();
        let keep_going = options.keep_going;
        let walk = Walk {
            processor: &mut *processor,
            pipeline,
            keep_going,
            partly_patched: options.patch_of.clone().filter(|_| !options.entries.is_empty()),
            coverage,
            wanted,
            waiting,
            running,
            inputs,
            images: FxHashSet::default(),
            ids,
            done,
            report,
        };
        let report = walk.finish(&options.entries, progress, sink);
        // The next run must see the files as they are then.
        cache.remember_fingerprints(false);
        processor.assets.set_cache_budget(None);
        processor.assets.update();
        report
    }

    fn finish(
        mut self,
        entries: &[AssetPath],
        progress: &mut dyn FnMut(PackProgress),
        sink: Sink,
    ) -> Result<Walked> {
        self.begin(entries)?;
        let window = 8 * core_count();
        for stage in [Stage::Imports, Stage::Images, Stage::Copies] {
            // In waves, so that the order does not depend on the size of the window.
            while self.waiting.first().is_some_and(|first| first.0 <= stage) {
                let wave = self.waiting.extract_if(.., |waiting| waiting.0 <= stage);
                let mut wave: VecDeque<_> = wave.map(|(_, file)| file).collect();
                let mut variants = Vec::new();
                while !(wave.is_empty() && self.running.is_empty()) {
                    while let Some(file) = wave.pop_front_if(|_| self.running.len() < window) {
                        self.start(file)?;
                    }
                    if let Some(started) = self.running.pop_front() {
                        variants.extend(self.take(&started, sink)?);
                        self.done += usize::from(started.name == started.file);
                        progress(PackProgress {
                            file: &started.file,
                            done: self.done,
                            total: self.wanted.len(),
                        });
                    }
                    if wave.is_empty() && self.running.is_empty() {
                        self.running.extend(variants.drain(..));
                    }
                }
            }
        }
        progress(PackProgress { file: "", done: self.done, total: self.wanted.len() });
        self.report.packed.sort_unstable();
        self.report_unfollowed_links()?;
        self.report.left_out.sort_unstable();
        let folder_sidecars = self.folder_sidecars()?;
        Ok(Walked { report: self.report, coverage: self.coverage, folder_sidecars })
    }

    fn begin(&mut self, entries: &[AssetPath]) -> Result<()> {
        let listing = block_on(self.pipeline.mounts.list(&AssetPath::new("")));
        let listing = match listing {
            Err(error) if entries.is_empty() => return Err(error),
            Err(error) if error.kind() == ErrorKind::TooLarge => return Err(error),
            listing => listing.ok(),
        };
        self.coverage.everything = entries.is_empty();
        let cache = self.processor.recipe.read().cache.clone();
        self.coverage.listing = listing.map(|files| {
            let files = files.iter().map(AssetPath::file);
            files.filter(|file| !cache.holds(file)).map(Into::into).collect()
        });
        let unpacking = self.processor.origin.warnings.iter();
        self.report.warnings.extend(unpacking.map(|text| ("the archive".to_owned(), text.clone())));
        if let Some(scene) = self.processor.origin.entry_scene.clone() {
            self.need(&AssetPath::from_parts(None, &scene, None), TextureRole::default(), None)?;
        }
        if !entries.is_empty() {
            return entries
                .iter()
                .try_for_each(|entry| self.need(entry, TextureRole::default(), None));
        }
        let files: Vec<_> = self
            .coverage
            .listing
            .iter()
            .flatten()
            .filter(|file| !is_ours_or_hidden(file))
            .cloned()
            .collect();
        let engine = Engine::recognize(files.iter().map(String::as_str));
        self.report.engine = engine;
        self.keep_going |= engine.is_some();
        for file in files.iter().filter(|file| !engine.is_some_and(|engine| engine.generates(file)))
        {
            self.want(file);
        }
        Ok(())
    }

    fn plan(&self, file: &str) -> Plan {
        let (recipe, path) =
            (self.processor.recipe.read(), AssetPath::from_parts(None, file, None));
        match self.images.contains(&path) {
            true => recipe.image_plan(&self.pipeline, &path),
            false => recipe.plan(&self.pipeline, &path),
        }
    }

    fn want(&mut self, file: &str) -> &mut Wanted {
        if !self.wanted.contains_key(file) {
            let stage = match self.plan(file) {
                Plan::Copy => Stage::Copies,
                plan if plan.is_image() => Stage::Images,
                _ => Stage::Imports,
            };
            self.waiting.insert((stage, file.to_owned()));
        }
        self.wanted.entry(file.to_owned()).or_default()
    }

    fn need(&mut self, path: &AssetPath, role: TextureRole, by: Option<&str>) -> Result<()> {
        let located = match StableId::in_path(path) {
            Some(id) => id.and_then(|id| block_on(self.pipeline.locate(id))),
            None => Ok(path.clone()),
        };
        let path = match located {
            Ok(path) => path,
            Err(error) => return self.fail(error.in_file(path), by),
        };
        if path.source().is_some() {
            let warning = format!("{path} is in another source, and is not packed");
            self.report.warnings.push((by.unwrap_or(path.as_str()).to_owned(), warning));
            return Ok(());
        }
        let folder =
            if path.file().is_empty() { String::new() } else { format!("{}/", path.file()) };
        let below = self.coverage.listing.iter().flat_map(|files| files.range(folder.clone()..));
        let below: Vec<_> = below.take_while(|file| file.starts_with(&folder)).cloned().collect();
        for file in below.iter().filter(|file| !is_ours_or_hidden(&file[folder.len()..])) {
            self.want(file);
        }
        if below.is_empty() {
            let wanted = self.want(path.file());
            wanted.asked_for = true;
            wanted.by = wanted.by.take().or(by.map(Into::into));
            wanted.add_role(role);
        } else if by.is_none() {
            self.coverage.folders.push(folder);
        }
        Ok(())
    }

    fn fail(&mut self, error: Error, needed_by: Option<&str>) -> Result<()> {
        let error = match needed_by.filter(|_| error.kind() == ErrorKind::NotFound) {
            Some(file) => error.in_file(&AssetPath::from_parts(None, file, None)),
            None => error,
        };
        self.report.failed.push(error.clone());
        if self.keep_going { Ok(()) } else { Err(error) }
    }

    fn start(&mut self, file: String) -> Result<()> {
        let path = AssetPath::from_parts(None, &file, None);
        if let Some(base) = self.partly_patched.as_ref().filter(|_| self.plan(&file).is_image()) {
            let mut roles = roles_in(base, &file, &self.pipeline.config.limits)?;
            let wanted = self.want(&file);
            wanted.roles.retain(|role| !roles.contains(role));
            roles.append(&mut wanted.roles);
            wanted.roles = roles;
        }
        let sidecar = retrying_blocking(|| self.pipeline.sidecar(&path));
        // A role that the sidecar names ships beside those that models need.
        if let Some(role) = sidecar.as_ref().ok().and_then(role_named_by) {
            self.want(&file).add_role(role);
        }
        let Wanted { by, asked_for, roles } = &self.wanted[&file];
        let optional_copy = !asked_for && matches!(self.plan(&file), Plan::Copy);
        let reason = match sidecar {
            Err(error) => Err(error),
            Ok(sidecar) if sidecar.editor_only => {
                let warning = || format!("it needs {file}, which is editor-only");
                self.report.warnings.extend(by.clone().map(|by| (by, warning())));
                self.coverage.editor_only.insert(file.clone());
                Ok("editor-only")
            }
            Ok(_) if optional_copy && self.inputs.contains(&path) => Ok("part of another file"),
            Ok(_)
                if optional_copy
                    && self.report.engine.is_some()
                    && self.pipeline.guess(&path).is_err() =>
            {
                Ok(Engine::reason_to_leave(&path))
            }
            Ok(sidecar) => {
                // The file's own name goes to its colours, unless nobody needs those.
                let role = roles.first().filter(|_| !roles.contains(&TextureRole::Color));
                // A job in a role is one for an image, whatever the file's name says.
                let role =
                    role.copied().or(self.images.contains(&path).then_some(TextureRole::Color));
                let role = role.filter(|_| self.plan(&file).is_image());
                let started = self.launch(&file, role, file.clone(), sidecar);
                self.running.push_back(started);
                return Ok(());
            }
        };
        self.done += 1;
        match reason {
            Ok(reason) => self.report.left_out.push((file, reason.to_owned())),
            Err(error) => self.fail(error, None)?,
        }
        Ok(())
    }

    fn launch(
        &self,
        file: &str,
        role: Option<TextureRole>,
        name: String,
        sidecar: Sidecar,
    ) -> Started {
        let job = role.map_or_else(|| file.to_owned(), |role| name_in_role(file, role));
        let handle = self.processor.assets.load(AssetPath::from_parts(None, &job, None));
        Started { file: file.to_owned(), name, sidecar, handle }
    }

    /// Waits for a file and passes it on. Returns the further forms that it must be made in.
    fn take(&mut self, started: &Started, sink: Sink) -> Result<Vec<Started>> {
        let Started { file, name, sidecar, handle } = started;
        let plan = self.plan(file);
        let assets = &mut self.processor.assets;
        assets.update();
        let processed = match assets.block_on(handle) {
            Ok(()) => &assets[handle],
            Err(error) if self.report.engine.is_some() && is_other_kind(&error) => {
                self.report.left_out.push((file.clone(), error.cause().to_owned()));
                return Ok(Vec::new());
            }
            Err(error) => {
                let by = self.wanted[file].by.clone();
                return self.fail(error, by.as_deref()).map(|()| Vec::new());
            }
        };
        if let Some(id) = sidecar.id
            && let Some(other) = self.ids.get(&id)
        {
            return self.fail(shared_id(id, other, file), None).map(|()| Vec::new());
        }
        self.ids.extend(sidecar.id.map(|id| (id, file.clone())));
        sink(name, processed, sidecar)?;
        self.report.imported += usize::from(processed.work == Work::Imported);
        self.report.reused += usize::from(processed.work == Work::Reused);
        if name != file {
            return Ok(Vec::new());
        }
        let (notes, content) = (processed.notes.clone(), processed.content.clone());
        let path = AssetPath::from_parts(None, file, None);
        let nested = nested_by_rules(assets, &path, &plan, &content);
        self.inputs.extend(assets.files_of(handle.into()));
        self.report.packed.push(file.clone());
        self.report.warnings.extend(notes.warnings.into_iter().map(|text| (file.clone(), text)));
        self.images.extend(notes.images);
        for (path, role) in &notes.needs {
            self.need(path, *role, Some(file))?;
        }
        match nested {
            Ok(nested) => {
                let known: FxHashSet<_> = notes.needs.iter().map(|(path, _)| path).collect();
                for path in nested.iter().filter(|path| !known.contains(path)) {
                    self.need(path, TextureRole::default(), Some(file))?;
                }
            }
            Err(error) => self.fail(error.in_file(&path), None)?,
        }
        let launch =
            |&role| self.launch(file, Some(role), name_in_role(file, role), Sidecar::default());
        // The game may ask for any role, and only the user's code could make it.
        if plan.is_image() && content.processing().is_some_and(|packed| packed.by_role) {
            return Ok(ROLE_SUFFIXES.iter().map(|(role, _)| role).map(launch).collect());
        }
        let roles = &self.wanted[file].roles;
        let role_bound = notes.role_bound && plan.is_image();
        let own = if roles.contains(&TextureRole::Color) {
            Some(&TextureRole::Color)
        } else {
            roles.first()
        };
        let others = roles.iter().filter(|&role| role_bound && Some(role) != own);
        Ok(others.map(launch).collect())
    }
}
