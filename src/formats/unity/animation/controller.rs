//! An animator controller, as a graph and the clips that it plays.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    graph::{Graph, Layer, State},
    motion::Motion,
};
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::FastMap,
    path::AssetPath,
};
use crate::formats::unity::{importer::Importer, object::Reference, vertex_data::hex, yaml::Yaml};
use crate::scene::{AnimationGraph, OmissionKind};

pub(in super::super) const CONTROLLER: u32 = 91;
pub(in super::super) const OVERRIDE_CONTROLLER: u32 = 221;
/// An avatar mask, by its class of today and that of Unity 5.
const MASKS: [u32; 2] = [319, 1011];
const TRIGGER: &str = "9";

#[derive(Default)]
pub(in super::super) struct Controller {
    pub(super) name: String,
    /// `None` if it has no states.
    pub(super) graph: Option<Graph>,
    pub(super) clips: Vec<PlayedClip>,
    /// The index of the clip that plays at the start.
    pub(super) first: Option<usize>,
}

#[derive(Clone)]
pub(super) struct PlayedClip {
    /// No other clip of the controller has it.
    pub name: String,
    pub motion: Arc<Motion>,
    /// Not 0.
    pub speed: f32,
}

/// Names that are each given out once.
#[derive(Default)]
pub(super) struct UniqueNames(FastMap<String, usize>);

impl UniqueNames {
    /// `wanted`, or that with a number after it.
    pub fn take(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.0.contains_key(&name) {
            let uses = self.0.entry(wanted.to_owned()).and_modify(|it| *it += 1).or_insert(1);
            name = format!("{wanted} {uses}");
        }
        self.0.insert(name.clone(), 1);
        name
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }
}

/// A parameter's name without the signs that a condition is written with.
pub(super) fn parameter_name(name: &Yaml) -> String {
    name.text().trim().replace(['<', '>', '=', '!'], "_")
}

/// One controller on its way to a graph.
pub(super) struct ControllerReader<'a> {
    pub importer: &'a mut Importer,
    pub path: AssetPath,
    pub controller: Controller,
    /// With their defaults, and 0 for a trigger.
    pub parameters: FastMap<String, f32>,
    /// What override controllers play in place of a clip.
    replacements: FastMap<Reference, Reference>,
    /// The index of each clip, with the bits of its speed.
    known_clips: FastMap<(Reference, u32), usize>,
    clip_names: UniqueNames,
}

impl Importer {
    /// Reads a controller once. If it cannot be read, warns and returns `None`.
    pub(super) async fn controller(
        &mut self,
        reference: &Reference,
    ) -> Result<Option<Arc<Controller>>> {
        if !self.animation.controllers.contains_key(reference) {
            let read = self.read_controller(reference).await.map(Arc::new);
            let read = self.builder.warnings.tolerate("an animator controller", read)?;
            self.animation.controllers.insert(reference.clone(), read);
        }
        Ok(self.animation.controllers[reference].clone())
    }

    pub(super) async fn read_controller(&mut self, reference: &Reference) -> Result<Controller> {
        let (mut reference, mut name) = (reference.clone(), None);
        let mut replacements = FastMap::default();
        let mut depth = 0;
        let (path, fields) = loop {
            self.project.context.limits().check_nesting(depth)?;
            depth += 1;
            let (path, id) = self.locate(&reference).await?;
            let fields = self.fields_among(&path, id, &[CONTROLLER, OVERRIDE_CONTROLLER]).await;
            let (class, fields) = fields.map_err(|error| error.in_file(&path))?;
            name.get_or_insert_with(|| fields["m_Name"].text().to_owned());
            if class == CONTROLLER {
                break (path, fields);
            }
            for pair in fields["m_Clips"].items() {
                let [from, to] = ["m_OriginalClip", "m_OverrideClip"]
                    .map(|it| Reference::parse(&pair[it], &path));
                if let Some((from, to)) = from.zip(to) {
                    replacements.entry(from).or_insert(to);
                }
            }
            let none =
                || Error::new(ErrorKind::NotFound, "it overrides no controller").in_file(&path);
            reference = Reference::parse(&fields["m_Controller"], &path).ok_or_else(none)?;
        };
        let reader = ControllerReader {
            importer: self,
            path: path.clone(),
            controller: Controller { name: name.unwrap_or_default(), ..Controller::default() },
            parameters: FastMap::default(),
            replacements,
            known_clips: FastMap::default(),
            clip_names: UniqueNames::default(),
        };
        reader.read(&fields).await.map_err(|error| error.in_file(&path))
    }
}

impl ControllerReader<'_> {
    async fn read(mut self, fields: &Yaml) -> Result<Controller> {
        let mut graph = Graph::default();
        for parameter in fields["m_AnimatorParameters"].items() {
            let (name, kind) = (parameter_name(&parameter["m_Name"]), parameter["m_Type"].text());
            let default = match kind {
                "1" => parameter["m_DefaultFloat"].float(0.0),
                "3" => parameter["m_DefaultInt"].float(0.0),
                TRIGGER => 0.0,
                _ => parameter["m_DefaultBool"].float(0.0),
            };
            if name.is_empty() || self.parameters.insert(name.clone(), default).is_some() {
                continue;
            }
            if kind == TRIGGER {
                graph.triggers.push(name);
            } else {
                graph.parameters.insert(name, default);
            }
        }
        let mut names = UniqueNames::default();
        for (index, fields) in fields["m_AnimatorLayers"].items().iter().enumerate() {
            let name = names.take(fields["m_Name"].text());
            if fields["m_SyncedLayerIndex"].integer::<i32>() >= Some(0) {
                self.lose("synced layers are left out", &name);
                continue;
            }
            let machine = self.machine(fields["m_StateMachine"].id()).await?;
            if index == 0 {
                self.controller.first = machine.first_clip;
                graph.states = machine.states;
                graph.transitions = machine.transitions;
                continue;
            }
            graph.layers.push(Layer {
                mask_joints: self.mask(&fields["m_Mask"], &name).await?,
                weight: Some(fields["m_DefaultWeight"].float(0.0).clamp(0.0, 1.0)),
                additive: (fields["m_BlendingMode"].text() == "1").then_some("first_frame"),
                states: machine.states,
                transitions: machine.transitions,
                name,
            });
        }
        if graph.states.is_empty() && !graph.layers.is_empty() {
            graph.states.push(State { name: "Empty".into(), empty: true, ..Default::default() });
        }
        if !graph.states.is_empty() {
            AnimationGraph::from_ron(&graph.text("", None)?)?;
            self.controller.graph = Some(graph);
        }
        Ok(self.controller)
    }

    /// The weight of each joint that an avatar mask lists. Empty for no mask.
    async fn mask(&mut self, mask: &Yaml, layer: &str) -> Result<BTreeMap<String, f32>> {
        let Some(mask) = Reference::parse(mask, &self.path) else { return Ok(Default::default()) };
        let fields = async {
            let (path, id) = self.importer.locate(&mask).await?;
            self.importer.fields_among(&path, id, &MASKS).await.map_err(|it| it.in_file(&path))
        };
        let fields = fields.await;
        let Some((_, fields)) =
            self.importer.builder.warnings.tolerate("an avatar mask", fields)?
        else {
            return Ok(Default::default());
        };
        // The root, the body, the head, and the legs, arms and fingers; then the goals of IK.
        let body_parts = hex(&fields["m_Mask"]).unwrap_or_default();
        if body_parts.chunks(4).take(9).any(|part| part[0] == 0) {
            self.lose("masks of a humanoid's body parts are left out", layer);
        }
        let joints = fields["m_Elements"].items().iter().filter_map(|element| {
            let name = element["m_Path"].text().rsplit('/').next().filter(|it| !it.is_empty())?;
            Some((name.to_owned(), element["m_Weight"].float(0.0).clamp(0.0, 1.0)))
        });
        Ok(joints.collect())
    }

    /// The object `id` of the controller's file, if it has this class.
    pub async fn object(&mut self, id: i64, class: u32) -> Result<Option<Yaml>> {
        let file = self.importer.file(&self.path).await?;
        let entry = file.entry(id).filter(|entry| entry.class == class);
        entry.map(|entry| file.fields(entry, self.importer.budget())).transpose()
    }

    /// The index among the controller's clips of `clip`, played at this speed.
    pub async fn clip(&mut self, clip: Reference, speed: f32) -> Result<Option<usize>> {
        let speed = if (1e-3..1e3).contains(&speed.abs()) { speed } else { 1.0 };
        let key = (self.replacements.get(&clip).cloned().unwrap_or(clip), speed.to_bits());
        if !self.known_clips.contains_key(&key) {
            let Some(motion) = self.importer.motion(&key.0).await? else { return Ok(None) };
            let own = &motion.clip.name;
            let name = if speed == 1.0 { own.clone() } else { format!("{own} x{speed}") };
            let name = self.clip_names.take(if name.is_empty() { "Clip" } else { &name });
            self.known_clips.insert(key.clone(), self.controller.clips.len());
            self.controller.clips.push(PlayedClip { name, motion, speed });
        }
        Ok(Some(self.known_clips[&key]))
    }

    /// The parameter that `name` names, if the controller has it.
    pub fn parameter(&self, name: &Yaml) -> Option<String> {
        Some(parameter_name(name))
            .filter(|name| !name.is_empty() && self.parameters.contains_key(name))
    }

    /// Reports something that a player would see.
    pub fn lose(&mut self, cause: &str, part: &str) {
        let part = format_args!("{}: {part}", self.controller.name);
        self.importer.builder.warnings.seen(OmissionKind::Animation, cause, part);
    }
}
