//! Small models built in code, and a way to serve them as files.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use hecs_assets::{glam::Affine3A, hecs::Entity, scene::*, *};

use super::Game;

pub fn triangle() -> Geometry {
    Geometry::new(Topology::Triangles, vec![[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]])
}

/// Nodes from (name, parent, offset along X); each draws a triangle.
pub fn tree(nodes: &[(&str, Option<usize>, f64)]) -> SceneBundle {
    let mut bundle = SceneBundle::default();
    let mesh = bundle.add_mesh(triangle(), None);
    for &(name, parent, x) in nodes {
        bundle.add_node(Node::new(name, parent, LocalPose::from_xyz(x, 0.0, 0.0)).with_mesh(mesh));
    }
    bundle
}

/// `body` at 1 holds `arm` at 11, which holds `hand` at 111; `head` is on `body`, at 1001.
pub fn robot() -> SceneBundle {
    tree(&[
        ("body", None, 1.0),
        ("arm", Some(0), 10.0),
        ("hand", Some(1), 100.0),
        ("head", Some(0), 1000.0),
    ])
}

/// A triangle `skin` that follows the joint `bone`, bound at the origin, and has one clip.
pub fn skinned() -> SceneBundle {
    let mut bundle = SceneBundle::default();
    let mesh = bundle.add_mesh(
        triangle().with_influences(0, vec![[0; 4]; 3], vec![[1.0, 0.0, 0.0, 0.0]; 3]),
        None,
    );
    let bone = bundle.add_node(Node::new("bone", None, LocalPose::IDENTITY));
    let mut skin = Node::new("skin", None, LocalPose::from_xyz(0.0, 0.0, 50.0)).with_mesh(mesh);
    skin.skin = Some(0);
    bundle.add_node(skin);
    bundle.skins.push(Arc::new(Skin::new([(bone, Affine3A::IDENTITY)])));
    let slide = Channel::new(
        bone,
        "bone",
        Property::Translation,
        Interpolation::Linear,
        [0.0, 1.0],
        [0.0, 0.0, 0.0, 1.0, 0.0, 0.0],
    );
    bundle.clips.push(Arc::new(Clip::new("slide", vec![slide])));
    bundle
}

/// An importer for `.model` files, whose content is whatever bundle the test has put under the name.
#[derive(Clone, Default)]
pub struct Shelf(Arc<Mutex<HashMap<String, SceneBundle>>>);

impl Shelf {
    pub fn new(game: &Game) -> Self {
        let shelf = Self::default();
        game.assets.add_loader(shelf.clone());
        shelf
    }

    /// Writes the file, or saves a new version of it.
    pub fn save(&self, game: &Game, file: &str, bundle: SceneBundle) {
        self.0.lock().unwrap().insert(file.into(), bundle);
        game.files.insert(file, "a model");
        game.assets.reload(file);
    }
}

impl Loader for Shelf {
    type Asset = SceneBundle;

    fn extensions(&self) -> &[&str] {
        &["model"]
    }

    async fn load(&self, context: &LoadContext) -> Result<SceneBundle> {
        context.bytes().await?;
        Ok(self.0.lock().unwrap()[context.path().file()].clone())
    }
}

impl Game {
    /// A game with these `.model` files.
    pub fn with_models<const N: usize>(models: [(&str, SceneBundle); N]) -> (Self, Shelf) {
        let game = Self::new();
        let shelf = Shelf::new(&game);
        models.into_iter().for_each(|(file, bundle)| shelf.save(&game, file, bundle));
        (game, shelf)
    }

    /// Spawns a placement at this height.
    pub fn spawn_model(&mut self, path: &str, y: f64) -> Entity {
        self.world.spawn((SGMesh::new(path), Transform64::from_xyz(0.0, y, 0.0)))
    }

    pub fn attachment(&mut self, entity: Entity) -> &mut TransformAttachment {
        self.world.query_one_mut::<&mut TransformAttachment>(entity).unwrap()
    }

    pub fn move_to(&mut self, entity: Entity, y: f64) {
        *self.world.query_one_mut::<&mut Transform64>(entity).unwrap() =
            Transform64::from_xyz(0.0, y, 0.0);
    }

    /// The names of all nodes in the world, sorted.
    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.world.query::<&Name>().iter().map(Name::to_string).collect();
        names.sort();
        names
    }
}
