//! A model's clips: its takes, or the parts of them that its `.meta` file cuts.

use std::sync::Arc;

use super::motion::{self, CLIP, Motion};
use crate::base::{
    budget::Budget,
    error::Result,
    hash::{FastMap, FastSet},
    path::AssetPath,
};
use crate::formats::unity::{
    SPACE,
    importer::Importer,
    model::{Model, Rig},
    model_ids::{asset_ids, hashed_id, id_table},
    yaml::Yaml,
};
use crate::import::Warnings;
use crate::scene::{Clip, Node, OmissionKind, Property};

/// Values of a legacy clip's `wrapMode`.
pub(super) const LOOP: i32 = 2;
pub(super) const PING_PONG: i32 = 4;

#[derive(Default)]
pub(in super::super) struct Takes {
    /// Their targets are the model's objects.
    pub motions: Vec<Arc<Motion>>,
    ids: FastMap<i64, usize>,
}

impl Takes {
    pub fn find(&self, id: i64) -> Option<Arc<Motion>> {
        // A clip keeps its id when it is renamed, so an only clip is the one that is meant.
        let only = (self.motions.len() == 1).then_some(0);
        self.motions.get(self.ids.get(&id).copied().or(only)?).cloned()
    }
}

impl Importer {
    pub async fn takes(&mut self, path: &AssetPath) -> Result<Arc<Takes>> {
        if !self.animation.takes.contains_key(path) {
            let model = self.model(path).await?;
            let takes = self.read_takes(&model, path).map(Arc::new);
            self.animation.takes.insert(path.clone(), takes);
        }
        self.animation.takes[path].clone()
    }

    fn read_takes(&mut self, model: &Model, path: &AssetPath) -> Result<Takes> {
        let settings = &model.settings;
        if settings["importAnimation"].flag() == Some(false) {
            return Ok(Takes::default());
        }
        let (context, warnings) = (&self.project.context, &mut self.builder.warnings);
        let budget = context.budget();
        let mut takes = model.document.clips(model.metres, context, warnings)?;
        for channel in takes.iter_mut().flat_map(|take| &mut take.channels) {
            if let Some(axes) = &model.baked_axes {
                axes.apply_to(channel);
            }
            channel.node += model.first_node;
        }
        let targets = targets(model);
        let cuts = settings["animations"]["clipAnimations"].items();
        let default_wrap = settings["animations"]["animationWrapMode"].integer().unwrap_or(0);
        // Each with its own settings, if it has any.
        let mut clips = Vec::new();
        if cuts.is_empty() {
            // The one take of `Knight@Walk.fbx` is called `Walk`.
            if let ([take], Some((_, name))) = (&mut takes[..], path.stem().split_once('@')) {
                take.name = name.to_owned();
            }
            clips.extend(takes.into_iter().map(|take| (take, &settings[""])));
        } else {
            let cutter = Cutter::new(model, &takes, &targets, budget);
            for cut in cuts {
                clips.extend(cutter.cut(cut, warnings)?.map(|clip| (clip, cut)));
            }
        }

        let names = clips.iter().map(|(clip, _)| &*clip.name);
        let mut ids = asset_ids("AnimationClip", CLIP, names, &id_table(settings));
        let (mut motions, mut repeats) = (Vec::new(), FastMap::default());
        for (index, (mut clip, cut)) in clips.into_iter().enumerate() {
            let take = cut["takeName"].text();
            let repeat = *repeats.entry(take).and_modify(|it| *it += 1).or_insert(0);
            ids.entry(hashed_id("AnimationClip", take, repeat)).or_insert(index);
            ids.extend(cut["internalID"].integer().filter(|&id: &i64| id != 0).zip(Some(index)));
            let wrap = cut["wrapMode"].integer().filter(|&wrap| wrap != 0).unwrap_or(default_wrap);
            clip.looping = match model.rig {
                Rig::Legacy => matches!(wrap, LOOP | PING_PONG),
                _ => cut["loopTime"].flag() == Some(true),
            };
            let returns = model.rig == Rig::Legacy && wrap == PING_PONG;
            let is_humanoid = model.rig == Rig::Humanoid;
            let has_root =
                is_humanoid || !settings["humanDescription"]["rootMotionBoneName"].is_absent();
            let has_root_motion = has_root && cut["loopBlendPositionXZ"].flag() != Some(true);
            let targets = targets.clone();
            motions.push(Arc::new(Motion {
                clip,
                tracks: Vec::new(),
                targets,
                is_humanoid,
                has_root_motion,
                returns,
            }));
        }
        Ok(Takes { motions, ids })
    }
}

/// The model's objects. A root that is the file's own topmost node has that node's name.
fn targets(model: &Model) -> Arc<[Node]> {
    let nodes = model.template.objects.iter().enumerate().map(|(index, object)| {
        let name = if index == 0 { &model.top_name } else { &object.name };
        Node::new(name, object.parent, SPACE.pose(object.local))
    });
    nodes.collect()
}

struct Cutter<'a> {
    /// Each with the second of the file's timeline at which it starts.
    takes: FastMap<&'a str, (&'a Clip, f64)>,
    frames_per_second: f64,
    /// Each target by its parent and its name.
    children: FastMap<(usize, &'a str), usize>,
    budget: &'a Budget,
}

impl<'a> Cutter<'a> {
    fn new(model: &Model, takes: &'a [Clip], targets: &'a [Node], budget: &'a Budget) -> Self {
        let scene = &model.document.scene;
        let stacks = scene.anim_stacks.iter();
        let starts: FastMap<_, _> = stacks.map(|it| (&*it.element.name, it.time_begin)).collect();
        let start = |take: &Clip| starts.get(&*take.name).copied().unwrap_or(0.0);
        let children = targets.iter().enumerate();
        Self {
            takes: takes.iter().rev().map(|take| (&*take.name, (take, start(take)))).collect(),
            frames_per_second: Some(scene.settings.frames_per_second)
                .filter(|&rate| rate >= 1e-3)
                .unwrap_or(30.0),
            children: children.filter_map(|(at, it)| Some(((it.parent?, &*it.name), at))).collect(),
            budget,
        }
    }

    /// `None`, after a warning, if its take is not there.
    fn cut(&self, cut: &Yaml, warnings: &mut Warnings) -> Result<Option<Clip>> {
        let name = cut["name"].text();
        let only = self.takes.values().next().filter(|_| self.takes.len() == 1);
        let Some(&(take, start)) = self.takes.get(cut["takeName"].text()).or(only) else {
            warnings.seen(
                OmissionKind::Animation,
                "clips whose takes are not found are left out",
                name,
            );
            return Ok(None);
        };
        let time = |key: &str, default| {
            let seconds = cut[key].number().map(|frame| frame / self.frames_per_second - start);
            seconds.map_or(default, |seconds| seconds.clamp(-1e9, 1e9) as f32)
        };
        let mut clip =
            take.cut(name, time("firstFrame", 0.0), time("lastFrame", take.duration), self.budget)?;
        clip.add_events_of_file(motion::events(&cut["events"], clip.duration), warnings);

        // A mask of the kind 3 is switched off.
        let masked = cut["transformMask"].items().iter().filter(|_| cut["maskType"].text() != "3");
        let masked = masked.filter(|row| row["weight"].number() == Some(0.0));
        let masked: FastSet<_> = masked.filter_map(|row| self.target(row["path"].text())).collect();
        clip.channels.retain(|it| it.property == Property::Weights || !masked.contains(&it.node));
        if cut["mirror"].flag() == Some(true) {
            warnings.seen(OmissionKind::Animation, "clips are not mirrored", name);
        }
        if !cut["curves"].items().is_empty() {
            warnings.unseen(
                OmissionKind::Animation,
                "curves that drive parameters are left out",
                name,
            );
        }
        Ok(Some(clip))
    }

    fn target(&self, path: &str) -> Option<usize> {
        let mut steps = path.split('/').filter(|step| !step.is_empty());
        steps.try_fold(0, |at, step| self.children.get(&(at, step)).copied())
    }
}
