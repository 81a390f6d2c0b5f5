//! Maps and blueprints: actors, and their trees of components.

mod actor;
mod brushes;
mod class;
mod component;
mod defaults;
mod instances;
mod landscape;
mod lights;
mod purpose;
mod scripts;
mod spline;
mod tree;

use std::{collections::VecDeque, sync::Arc};

use self::{actor::drop_editors_actors, class::Class};
use super::{
    Importer,
    content::{Export, Reference, content_folder},
    extras::{Members, OtherFiles},
    pose::{self, SPACE},
    values::Fields,
};
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::FastMap,
    pose::LocalPose,
};
use crate::import::hierarchy::SceneStack;
use crate::scene::{Extras, Node, Texture};

#[derive(Default)]
pub(super) struct LevelState {
    /// By the keys of their references; `None` while one is being read.
    classes: FastMap<String, Option<Arc<Class>>>,
    /// How many classes are being read, each for the one before.
    class_depth: usize,
    /// The current map, after those that it lies in.
    maps: SceneStack,
    queue: VecDeque<QueuedMap>,
    /// The pose in the world of each node so far, by Unreal's rules.
    world_poses: Vec<LocalPose>,
    sky: lights::SkyParts,
    /// The height maps of landscapes, by the keys of their references.
    heights: FastMap<String, Arc<Texture>>,
}

/// A sub-level or a level instance that is not read yet.
struct QueuedMap {
    map: Reference,
    node: usize,
    /// Whether the map's pivot counts, as it does for an instance.
    has_pivot: bool,
    outer: SceneStack,
    /// The file and the node that ask for it.
    place: (String, String),
}

impl Importer<'_> {
    pub(super) async fn import_blueprint(&mut self, asset: &Export) -> Result<()> {
        let generated =
            asset.read()?.properties.get("GeneratedClass").and_then(|it| asset.reference(it));
        let class = generated
            .ok_or_else(|| Error::new(ErrorKind::WrongType, "this blueprint has no class"))?;
        self.builder.warnings.set_place("", &asset.name());
        let class = self.class(&class).await?;
        if class.template.components.is_empty() && class.is_known {
            let cause = format_args!("a blueprint of a {} is not an actor", class.native);
            return Err(Error::new(ErrorKind::WrongType, cause));
        }
        let actor = self.spawn(&asset.name(), class, None, asset.file()).await?;
        self.add_actors(vec![actor], None).await?;
        self.finish_levels().await
    }

    pub(super) async fn import_map(&mut self, world: &Export) -> Result<()> {
        self.add_level(world, None).await?;
        // The engine does not follow the sub-levels of a sub-level.
        for streamed in world.children().filter(|it| it.class().starts_with("LevelStreaming")) {
            self.builder.warnings.set_place("", &streamed.name());
            let added = self.add_sub_level(&streamed).await;
            self.builder.warnings.tolerate(format!("sub-level {:?}", streamed.name()), added)?;
        }
        self.finish_levels().await
    }

    async fn add_sub_level(&mut self, streamed: &Export) -> Result<()> {
        let fields = Fields::of(streamed, self.context.budget())?;
        let Some(map) = fields.reference("WorldAsset") else { return Ok(()) };
        let is_shown = streamed.class().ends_with("AlwaysLoaded")
            || fields.flag("bInitiallyVisible", false)
            || fields.flag("bShouldBeVisibleInEditor", true);
        let settings =
            self.members(&fields, |key, _| key.starts_with('b'), OtherFiles::Named).await?;
        let extras =
            Extras::from_members(Members::from_iter([(streamed.class().into(), settings.into())]));
        let node = Node::new(map.name(), None, pose::transform(fields.nested("LevelTransform")));
        let node = self.builder.add_node(Node { hidden: !is_shown, extras, ..node })?;
        self.queue_map(map, node, false);
        Ok(())
    }

    /// Has the actors of another map added below `node`, after those of the current map.
    fn queue_map(&mut self, map: &Reference, node: usize, has_pivot: bool) {
        let (outer, place) = (self.level.maps.clone(), self.builder.warnings.place());
        self.level.queue.push_back(QueuedMap { map: map.clone(), node, has_pivot, outer, place });
    }

    async fn add_queued_map(&mut self, queued: &QueuedMap) -> Result<()> {
        let world = self.files.open_as(&queued.map, "umap").await?;
        let mut parent = queued.node;
        let settings =
            level_of(&world)?.children().find(|it| it.class().ends_with("WorldSettings"));
        if let Some(settings) = settings.filter(|_| queued.has_pivot)
            && let Some(offset) =
                Fields::of(&settings, self.context.budget())?.vector("LevelInstancePivotOffset")
        {
            let pose = LocalPose { translation: SPACE.point(offset), ..LocalPose::IDENTITY };
            parent = self.builder.add_node(Node::new(queued.map.name(), Some(parent), pose))?;
        }
        self.level.maps.clone_from(&queued.outer);
        self.add_level(&world, Some(parent)).await
    }

    async fn add_level(&mut self, world: &Export, parent: Option<usize>) -> Result<()> {
        let level = level_of(world)?;
        let properties = level.read()?.properties;
        self.level.maps.push(&world.package.path, self.context.limits())?;
        self.builder.warnings.set_place(world.file(), "");
        let mut exports = actors_of(&level)?;
        if properties.flag("bUseExternalActors") == Some(true) {
            exports.append(&mut self.external_actors(world).await?);
        }
        let mut actors = Vec::new();
        for export in exports {
            self.context.check_cancelled()?;
            self.builder.warnings.set_place(export.file(), &export.name());
            let actor = self.placed_actor(&export).await;
            actors.extend(
                self.builder.warnings.tolerate(format!("actor {:?}", export.name()), actor)?,
            );
        }
        drop_editors_actors(&mut actors);
        self.add_actors(actors, parent).await?;
        self.builder.warnings.set_place(world.file(), "");
        if let Some(model @ 1..) = properties.get("Model") {
            let added = self.add_brushes(&level.at(model), parent).await;
            self.builder.warnings.tolerate("the geometry of the brushes", added)?;
        }
        Ok(())
    }

    /// Adds the maps that others have asked for, and then the sky of them all.
    async fn finish_levels(&mut self) -> Result<()> {
        while let Some(queued) = self.level.queue.pop_front() {
            self.builder.warnings.set_place(&queued.place.0, &queued.place.1);
            let added = self.add_queued_map(&queued).await;
            self.builder.warnings.tolerate(format!("map {:?}", queued.map.name()), added)?;
        }
        self.add_sky()
    }

    /// The actors of a map that keeps each in a file of its own.
    async fn external_actors(&mut self, world: &Export) -> Result<Vec<Export>> {
        let map = &world.package.path;
        let content = content_folder(map);
        let below = map.file()[content.len()..].rsplit_once('.').unwrap_or_default().0;
        let files =
            self.context.list(map.with_file(&format!("{content}__ExternalActors__/{below}"))).await;
        let files = self.builder.warnings.tolerate("the folder of the map's actors", files)?;
        let mut actors = Vec::new();
        for file in files.iter().flatten().filter(|file| file.has_extension("uasset")) {
            self.builder.count_bytes(1, 256)?;
            let package = self.files.package(file).await;
            let Some(package) = self.builder.warnings.tolerate("an actor", package)? else {
                continue;
            };
            // The folder may hold that of another map, which lies in a folder of this one's name.
            let is_own = |&index: &i32| {
                let level = Reference::new(&package, package.outer(index));
                level.is_some_and(|it| it.outer_name().eq_ignore_ascii_case(&world.name()))
            };
            let own = package.external_actors().filter(is_own);
            actors.extend(own.map(|index| Export { package: package.clone(), index }));
        }
        Ok(actors)
    }
}

fn level_of(world: &Export) -> Result<Export> {
    let level = world.children().find(|child| child.class() == "Level");
    level.ok_or_else(|| Error::malformed(format_args!("the {} has no level", world.class())))
}

/// The actors that a level lists. It may hold others that were deleted.
fn actors_of(level: &Export) -> Result<Vec<Export>> {
    let mut rest = level.read()?.rest;
    // Before 4.14, the list starts with its owner.
    rest.skip_if(
        rest.rest().starts_with(&level.index.to_le_bytes())
            && !level.package.has(super::version::NAMED_SLOTS),
        4,
    )?;
    let mut actors = rest.array::<i32>().map_err(|error| error.context("the level's actors"))?;
    let mut seen = crate::base::hash::FastSet::default();
    actors.retain(|&actor| actor > 0 && seen.insert(actor));
    Ok(actors.into_iter().map(|actor| level.at(actor)).collect())
}
