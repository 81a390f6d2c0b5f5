//! Clips and graphs: those of animators, of a model by itself, and of a clip's or a controller's file.

mod binding;
mod blend_tree;
mod clip_file;
mod controller;
mod curve;
mod graph;
mod machine;
mod motion;
mod takes;
mod values;

use std::sync::Arc;

use serde_json::json;

use self::{
    binding::{Children, Player},
    controller::{CONTROLLER, Controller, OVERRIDE_CONTROLLER, PlayedClip, UniqueNames},
    graph::RootMotion,
    motion::{CLIP, Motion, Targets},
    takes::Takes,
};
use super::{
    component::{ANIMATION, ANIMATOR, OtherComponent},
    extras::Members,
    importer::Importer,
    model::Rig,
    object::{Object, Reference},
};
use crate::base::{error::Result, hash::FastMap, path::AssetPath};
use crate::scene::{Clip, OmissionKind};

/// The parent and the name of each bone of a figure.
type Bones = Vec<(String, Option<usize>)>;

#[derive(Default)]
pub(super) struct AnimationState {
    takes: FastMap<AssetPath, Result<Arc<Takes>>>,
    motions: FastMap<Reference, Option<Arc<Motion>>>,
    controllers: FastMap<Reference, Option<Arc<Controller>>>,
    /// By the address of the original, which the maps above keep alive.
    retargeted: FastMap<(usize, Bones), Arc<Motion>>,
    clip_names: UniqueNames,
    graph_names: UniqueNames,
    suffixes: UniqueNames,
}

/// The nodes that clips are bound to.
pub(super) struct Stage<'a> {
    /// The object of each of the first nodes. Empty for a clip or a controller by itself.
    objects: &'a [&'a Object],
    /// The child that has a node's camera or light, where that is not the node itself.
    lenses: &'a FastMap<usize, usize>,
    children: Children,
}

impl Object {
    /// Whether it has a component that plays clips on it and on all below it.
    pub fn plays_clips(&self) -> bool {
        self.components().any(|component| match component.class {
            ANIMATOR => component.fields["m_Controller"].asset().is_some(),
            class => class == ANIMATION,
        })
    }
}

impl Importer {
    /// Adds the clips and graphs of `objects`, each of which is the node of its index. Returns what
    /// the extras of each player's node are to say of them.
    pub async fn add_animators(
        &mut self,
        objects: &[&Object],
        lenses: &FastMap<usize, usize>,
        is_active: impl Fn(usize) -> bool,
    ) -> Result<FastMap<usize, Members>> {
        let mut extras = FastMap::default();
        if !objects.iter().any(|object| object.plays_clips()) {
            return Ok(extras);
        }
        let children = binding::children(&self.builder.bundle.nodes[..objects.len()]);
        let stage = Stage { objects, lenses, children };
        for (node, object) in objects.iter().enumerate() {
            for component in object.components() {
                let fields = &component.fields;
                let controller = match (component.class, fields["m_Controller"].asset()) {
                    (ANIMATOR, Some(controller)) => {
                        self.builder.warnings.set_place(&object.file, &object.name);
                        self.controller(controller).await?
                    }
                    (ANIMATION, _) => {
                        self.builder.warnings.set_place(&object.file, &object.name);
                        Some(Arc::new(self.legacy_clips(component).await?))
                    }
                    _ => None,
                };
                let Some(controller) =
                    controller.filter(|it| it.graph.is_some() || !it.clips.is_empty())
                else {
                    continue;
                };
                self.project.context.check_cancelled()?;
                let player = Player {
                    stage: &stage,
                    node,
                    has_root_motion: fields["m_ApplyRootMotion"].text() == "1",
                };
                let starts = is_active(node)
                    && component.is_enabled()
                    && !fields["m_PlayAutomatically"].is_off();
                extras.insert(node, self.add_player(player, &controller, starts).await?);
            }
        }
        Ok(extras)
    }

    /// The clips of an `Animation` component, as a controller with no graph.
    async fn legacy_clips(&mut self, component: &OtherComponent) -> Result<Controller> {
        let fields = &component.fields;
        let mut motions = Vec::new();
        let default = fields["m_Animation"].asset();
        for clip in default
            .into_iter()
            .chain(fields["m_Animations"].items().iter().filter_map(|it| it.asset()))
        {
            match clip {
                // The editor gives a model's own component all the model's clips.
                Reference::InModel(path, _) => {
                    let takes = self.takes(path).await.map_err(|error| error.in_file(path));
                    let takes = self.builder.warnings.tolerate("a clip", takes)?;
                    motions.extend(takes.iter().flat_map(|takes| takes.motions.iter().cloned()));
                }
                _ => motions.extend(self.motion(clip).await?),
            }
        }
        let mut seen = crate::base::hash::FastSet::default();
        motions.retain(|motion| seen.insert(Arc::as_ptr(motion).addr()));
        let mut names = UniqueNames::default();
        let first = (default.is_some() && !motions.is_empty()).then_some(0);
        let clips = motions.into_iter().map(|motion| PlayedClip {
            name: names.take(&motion.clip.name),
            motion,
            speed: 1.0,
        });
        Ok(Controller { clips: clips.collect(), first, ..Controller::default() })
    }

    /// Adds the clips and the graph of `controller`. If another player has one of their names, they
    /// all get `@` and the name of this one's node.
    async fn add_player(
        &mut self,
        player: Player<'_>,
        controller: &Controller,
        starts: bool,
    ) -> Result<Members> {
        let state = &mut self.animation;
        let mut suffix = String::new();
        while controller
            .clips
            .iter()
            .any(|clip| state.clip_names.contains(&format!("{}{suffix}", clip.name)))
        {
            suffix = state
                .suffixes
                .take(&format!("@{:.256}", self.builder.bundle.nodes[player.node].name));
        }
        let (mut names, mut root_joint) = (Vec::new(), None);
        for (index, PlayedClip { name, motion, speed }) in controller.clips.iter().enumerate() {
            let mut clip = self.bind(player, motion).await?;
            if motion.has_root_motion {
                root_joint = root_joint
                    .into_iter()
                    .chain(binding::travelling_node(&clip, player.node))
                    .min();
            }
            if *speed < 0.0 {
                let length = clip.duration;
                clip = clip.forth_and_back(self.budget())?.cut(
                    "",
                    length,
                    2.0 * length,
                    self.budget(),
                )?;
            }
            if speed.abs() != 1.0 {
                let keys = clip.channels.iter().map(|channel| channel.times.len());
                self.budget().spend(keys.sum::<usize>(), 4)?;
                clip.speed_up(speed.abs());
            }
            clip.name = self.animation.clip_names.take(&format!("{name}{suffix}"));
            self.budget().spend(3, clip.name.len())?;
            clip.autoplay = starts && controller.first == Some(index);
            names.push(clip.name.clone());
            self.builder.add_clip(clip);
        }
        let mut members = Members::from_iter([("clips".into(), json!(names))]);
        if let Some(graph) = &controller.graph {
            let name = self.animation.graph_names.take(&format!("{}{suffix}", controller.name));
            let text = graph
                .text(&suffix, root_joint.and_then(|joint| self.root_motion(player, joint)))?;
            self.budget().spend(text.len(), 4)?;
            members.insert("graph".into(), format!("Graph/{name}").into());
            self.builder.bundle.graphs.push((name, text));
        }
        Ok(members)
    }

    /// Root motion moves a whole placement, so only a player on the model's one root can have it.
    fn root_motion(&mut self, player: Player, joint: usize) -> Option<RootMotion> {
        let nodes = &self.builder.bundle.nodes;
        if player.node != 0 || nodes[1..].iter().any(|node| node.parent.is_none()) {
            let cause = "root motion stays in the pose of a figure inside a scene";
            self.builder.warnings.seen(OmissionKind::Animation, cause, &nodes[player.node].name);
            return None;
        }
        Some(RootMotion {
            joint: nodes[joint].name.clone(),
            turn: Some(""),
            applied: Some(player.has_root_motion),
        })
    }

    /// The clips of the model at `path`, whose channels drive its objects.
    pub async fn clips_of_model(&mut self, path: &AssetPath) -> Result<Vec<Clip>> {
        let is_legacy = self.model(path).await?.rig == Rig::Legacy;
        let takes = self.takes(path).await?;
        let clips = takes.motions.iter().enumerate().map(|(index, motion)| {
            let clip = Clip { autoplay: is_legacy && index == 0, ..motion.clip.clone() };
            if motion.returns { clip.forth_and_back(self.budget()) } else { Ok(clip) }
        });
        clips.collect()
    }

    /// Imports the controller or the clip at `path` by itself, with a node for each object that its
    /// curves name, so that its clips bind to other models by those names. Returns whether the file
    /// holds either.
    pub async fn add_animation_file(&mut self, path: &AssetPath) -> Result<bool> {
        let file = self.file(path).await?;
        let entry = [CONTROLLER, OVERRIDE_CONTROLLER, CLIP]
            .into_iter()
            .find_map(|class| file.first_of(class));
        let Some(entry) = entry else { return Ok(false) };
        let reference = Reference::InFile(path.clone(), entry.id);
        let controller = if entry.class == CLIP {
            let motion = self.read_motion(&reference).await?;
            let clips = vec![PlayedClip { name: motion.clip.name.clone(), motion, speed: 1.0 }];
            Controller { clips, ..Controller::default() }
        } else {
            self.read_controller(&reference).await?
        };
        let mut all = Targets::new(path.stem());
        for PlayedClip { motion, .. } in &controller.clips {
            self.budget().spend(motion.targets.len(), 64)?;
            let mut places = Vec::new();
            for target in &*motion.targets {
                let parent = target.parent.and_then(|parent| places.get(parent).copied());
                let is_own_root = parent.is_none() && target.name.is_empty();
                places.push(if is_own_root {
                    0
                } else {
                    all.child(parent.unwrap_or(0), &target.name)
                });
            }
        }
        let stage = Stage {
            objects: &[],
            lenses: &FastMap::default(),
            children: binding::children(&all.nodes),
        };
        self.builder.add_nodes(all.nodes)?;
        self.add_player(
            Player { stage: &stage, node: 0, has_root_motion: false },
            &controller,
            true,
        )
        .await?;
        Ok(true)
    }
}
