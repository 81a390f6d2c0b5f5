//! Starting the processing of one file of a walk, and passing on its result.

use super::{Sink, Stage, Walk};
use crate::base::{
    error::Result,
    hash::{FastMap, FastSet},
    path::AssetPath,
    settings::Settings,
};
use crate::formats::stored::texture::{ROLE_SUFFIXES, name_in_role};
use crate::scene::{TextureRole, TextureSettings};
use crate::ship::{
    Engine,
    cache::ProcessingNotes,
    nested::nested_by_rules,
    patch::{roles_in, use_in},
    plan::Plan,
    process::{ContentOrigin, Processed, is_type_mismatch},
    textures::TextureUse,
};
use crate::source::{Sidecar, bytes::Bytes, ids::shared_id, retry::retrying_blocking};
use crate::store::Handle;

pub(super) struct RunningJob {
    pub file: String,
    /// Its name in the pack: `file`, or that with the suffix of a role.
    name: String,
    /// What is loaded for it, which may name a role where `name` does not.
    request: String,
    sidecar: Sidecar,
    handle: Handle<Processed>,
}

impl RunningJob {
    /// Whether it makes an image that is packed already in another role.
    pub fn is_further_role(&self) -> bool {
        self.name != self.file
    }
}

impl Walk<'_> {
    pub(super) fn start_or_leave_out(&mut self, file: String) -> Result<()> {
        let path = AssetPath::from_parts(None, &file, None);
        let plan = self.plan(&file);
        let is_postponed = self.candidates[&file].is_postponed;
        if plan.is_image() || is_postponed {
            self.add_roles_of_base(&file)?;
        }
        let sidecar = match retrying_blocking(|| self.pipeline.sidecar(&path)) {
            Ok(sidecar) => sidecar,
            Err(error) => {
                self.done += 1;
                return self.fail(error, None);
            }
        };
        if sidecar.editor_only {
            if let Some(needed_by) = self.candidates[&file].needed_by.clone() {
                let warning = format!("it needs {file}, which is editor-only");
                self.report.warnings.push((needed_by, warning));
            }
            self.coverage.editor_only.insert(file.clone());
        }
        if let Some(reason) = self.reason_to_leave_out(&file, &plan, &sidecar) {
            self.done += 1;
            self.report.left_out.push((file, reason.to_owned()));
            return Ok(());
        }
        // A role that the sidecar names ships beside those that models need.
        if let Some(role) = role_named_by(&sidecar) {
            self.candidate(&file).add_role(role);
        }
        // Colour is the default. It is named only for a model's image, whose extension may not say
        // that it is one: a job with a role is always for an image.
        let role = self.candidates[&file].main_role();
        let names_role = role != TextureRole::Color || self.images.contains(&path);
        let role = match self.candidates[&file].usage.alpha_tested {
            true if plan.is_image() || is_postponed => Some(TextureRole::Color),
            _ => (plan.is_image() && names_role).then_some(role),
        };
        let job = self.start_job(&file, role, file.clone(), sidecar);
        self.running.push_back(job);
        Ok(())
    }

    pub(super) fn start_further_role(&mut self, file: String, role: TextureRole) {
        let job = self.start_job(&file, Some(role), name_in_role(&file, role), Sidecar::default());
        self.running.push_back(job);
    }

    /// For a patch of some entries, puts first the roles that the base pack holds an image in.
    fn add_roles_of_base(&mut self, file: &str) -> Result<()> {
        let Some(base) = &self.partial_patch_base else { return Ok(()) };
        let in_base = roles_in(base, file, &self.pipeline.config.limits)?;
        let usage = use_in(base, file, &self.pipeline.config.limits)?;
        let candidate = self.candidate(file);
        candidate.usage = candidate.usage.and(usage);
        for role in std::mem::replace(&mut candidate.roles, in_base) {
            candidate.add_role(role);
        }
        Ok(())
    }

    fn reason_to_leave_out(
        &self,
        file: &str,
        plan: &Plan,
        sidecar: &Sidecar,
    ) -> Option<&'static str> {
        let path = &AssetPath::from_parts(None, file, None);
        let is_required = self.candidates[file].is_required;
        if sidecar.editor_only {
            Some("editor-only")
        } else if is_required || !matches!(plan, Plan::Copy) {
            None
        } else if self.inputs.contains(path) {
            Some("part of another file")
        } else if self.report.engine.is_some() && self.pipeline.guess(path).is_err() {
            Some(Engine::why_not_imported(path))
        } else {
            None
        }
    }

    fn start_job(
        &self,
        file: &str,
        role: Option<TextureRole>,
        name: String,
        sidecar: Sidecar,
    ) -> RunningJob {
        let as_used = self.candidates[file].usage().name_for(file);
        let request = role.map_or_else(|| file.to_owned(), |role| name_in_role(&as_used, role));
        let handle = self.processor.assets.load(AssetPath::from_parts(None, &request, None));
        RunningJob { file: file.to_owned(), name, request, sidecar, handle }
    }

    /// Waits for `job` and passes its result to `sink`. Returns the further roles of an image.
    pub(super) fn finish_job(&mut self, job: &RunningJob, sink: Sink) -> Result<Vec<TextureRole>> {
        let RunningJob { file, name, request, sidecar, handle } = job;
        let plan = self.plan(file);
        self.processor.assets.update();
        if let Err(error) = self.processor.assets.block_on(handle) {
            if self.report.engine.is_some() && is_type_mismatch(&error) {
                self.report.left_out.push((file.clone(), error.cause().to_owned()));
            } else {
                let needed_by = self.candidates[file].needed_by.clone();
                self.fail(error, needed_by.as_deref())?;
            }
            return Ok(Vec::new());
        }
        // A file such as an Unreal asset may be a model or a texture. Which materials cut it out is
        // known only after all models.
        if self.processor.assets[handle].notes.depends_on_alpha_test
            && !plan.is_image()
            && !std::mem::replace(&mut self.candidate(file).is_postponed, true)
        {
            self.waiting.insert((Stage::Images, file.clone()));
            return Ok(Vec::new());
        }
        if let Some(id) = sidecar.id {
            if let Some(other) = self.ids.get(&id) {
                self.fail(shared_id(id, other, file), None)?;
                return Ok(Vec::new());
            }
            self.ids.insert(id, file.clone());
        }
        let processed = &self.processor.assets[handle];
        if let (ContentOrigin::Pending, Some(pending)) = (processed.origin, &mut self.pending) {
            pending.add(request, plan.is_image());
            // Whether its other roles need entries is not known yet. They get jobs in case they do.
            let is_main_role = plan.is_image() && !job.is_further_role();
            return Ok(if is_main_role { self.candidates[file].other_roles() } else { Vec::new() });
        }
        sink(name, processed, sidecar)?;
        self.pipeline.table.lock().keep_out_of_cache(handle.into());
        self.report.imported += usize::from(processed.origin == ContentOrigin::Imported);
        self.report.reused += usize::from(processed.origin == ContentOrigin::Cached);
        if job.is_further_role() {
            return Ok(Vec::new());
        }
        let notes = processed.notes.clone();
        let content = processed.content.clone();
        self.report.packed.push(file.clone());
        for warning in &notes.warnings {
            self.report.warnings.push((file.clone(), warning.clone()));
        }
        self.report.models.extend(notes.omissions.clone().map(|all| (file.clone(), all)));
        self.require_dependencies(job, &plan, &notes, &content)?;
        Ok(if plan.is_image() { self.further_roles(file, &notes, &content) } else { Vec::new() })
    }

    /// Adds the files that a packed file refers to, and the models that node rules nest in it.
    fn require_dependencies(
        &mut self,
        job: &RunningJob,
        plan: &Plan,
        notes: &ProcessingNotes,
        content: &Bytes,
    ) -> Result<()> {
        let path = AssetPath::from_parts(None, &job.file, None);
        let nested = nested_by_rules(&mut self.processor.assets, &path, plan, content);
        self.inputs.extend(self.processor.assets.files_of((&job.handle).into()));
        self.images.extend(notes.images.iter().cloned());
        let mut uses = FastMap::<_, TextureUse>::default();
        for (image, usage) in &notes.uses {
            let known = uses.entry(image).or_default();
            *known = known.and(*usage);
        }
        for (needed, role) in &notes.needs {
            let usage = uses.get(needed).copied().unwrap_or(TextureUse::UNKNOWN);
            self.require(needed, *role, usage, Some(&job.file))?;
        }
        let nested = match nested {
            Ok(nested) => nested,
            Err(error) => return self.fail(error.in_file(&path), None),
        };
        let known: FastSet<_> = notes.needs.iter().map(|(path, _)| path).collect();
        for model in nested.iter().filter(|model| !known.contains(model)) {
            self.require(model, TextureRole::default(), TextureUse::UNKNOWN, Some(&job.file))?;
        }
        Ok(())
    }

    /// The roles in which an image needs an entry besides the one under its own name.
    fn further_roles(
        &self,
        file: &str,
        notes: &ProcessingNotes,
        content: &Bytes,
    ) -> Vec<TextureRole> {
        // The game may ask for any role, and only the user's code can make these pixels.
        if content.processing().is_some_and(|packed| packed.by_role) {
            return ROLE_SUFFIXES.iter().map(|&(role, _)| role).collect();
        }
        if !notes.role_bound {
            return Vec::new();
        }
        self.candidates[file].other_roles()
    }
}

/// The texture role that `sidecar` spells out, even if it is the default one.
fn role_named_by(sidecar: &Sidecar) -> Option<TextureRole> {
    serde_json::from_value(sidecar.settings.field(TextureSettings::KEY, "role")?).ok()
}
