//! `growth CASE COUNT` does one job on a world of that size. `tests/fuzz/sizes.py scale` runs it at
//! two sizes, and compares their time and memory. With no case, it lists them.

use hecs_assets::{
    hecs::{Entity, World},
    scene::*,
    *,
};

type Job = fn(usize);

const CASES: [(&str, Job); 7] = [
    ("edits saved and loaded, side by side", |count| save_edits(&model(count, |_| Some(0)))),
    ("edits saved and loaded, in one chain", |count| save_edits(&model(count, |i| Some(i - 1)))),
    ("edits through a reload", reload_edits),
    ("placements that wait for the budget", wait_for_budget),
    ("nodes re-parented and put back", |count| reparent(&model(count, |_| Some(0)))),
    ("nodes of one chain re-parented", |count| reparent(&model(count, |i| Some(i - 1)))),
    ("entities attached to the end of a chain", attach_to_chain),
];

struct Game {
    world: World,
    assets: Assets,
    model: Handle<Prefab>,
}

impl Game {
    fn new(bundle: &SceneBundle) -> Self {
        let mut assets = Assets::builder().workers(0).build();
        let compiled = assets.compile(bundle).unwrap();
        let model = assets.insert("a.model", assets[&compiled].clone());
        let mut world = World::new();
        render::tables(&mut world, &assets);
        Self { world, assets, model }
    }

    fn update(&mut self) {
        systems::update(&mut self.world, &mut self.assets);
    }

    /// Places the model, and returns the placement with its nodes.
    fn place(&mut self) -> (Entity, Vec<Entity>) {
        let placement = self.world.spawn((SGMesh::new("a.model"),));
        self.update();
        (placement, self.world.get::<&PrefabInstance>(placement).unwrap().entities().collect())
    }

    fn raise_all_nodes(&mut self) {
        for attachment in self.world.query_mut::<&mut TransformAttachment>() {
            attachment.local_mut().translation.y = 1.0;
        }
        self.update();
    }

    fn count_raised(&mut self) -> usize {
        let attachments = self.world.query_mut::<&TransformAttachment>().into_iter();
        attachments.filter(|attachment| attachment.local().translation.y == 1.0).count()
    }
}

/// `count` nodes of one name that each draw a point, given the parent of each but the first.
fn model(count: usize, parent: fn(usize) -> Option<usize>) -> SceneBundle {
    let mut bundle = SceneBundle::default();
    let mesh = bundle.add_mesh(Geometry::new(Topology::Points, vec![[0.0; 3]]), None);
    for index in 0..count {
        let parent = if index == 0 { None } else { parent(index) };
        bundle.add_node(Node::new("node", parent, LocalPose::IDENTITY).with_mesh(mesh));
    }
    bundle
}

fn save_edits(bundle: &SceneBundle) {
    let (mut game, mut next) = (Game::new(bundle), Game::new(bundle));
    game.place();
    game.raise_all_nodes();
    let bytes = SavedScene::capture(&game.world, &game.assets).unwrap().to_bytes().unwrap();
    SavedScene::from_bytes(bytes).unwrap().spawn(&mut next.world, &next.assets);
    next.update();
    assert_eq!(next.count_raised(), bundle.nodes.len());
}

fn reload_edits(count: usize) {
    let bundle = model(count, |_| Some(0));
    let mut game = Game::new(&bundle);
    game.place();
    game.raise_all_nodes();
    let again = game.assets.compile(&bundle).unwrap();
    game.assets.set(&game.model, game.assets[&again].clone());
    game.update();
    assert_eq!(game.count_raised(), count);
}

fn wait_for_budget(count: usize) {
    const BUDGET: usize = 1000;
    let mut game = Game::new(&model(4, |_| Some(0)));
    systems::set_placement_budget(&mut game.world, Some(BUDGET));
    for index in 0..count {
        game.world.spawn((SGMesh::from(game.model.clone()), Priority(index as i32 % 7)));
    }
    (0..(4 * count).div_ceil(BUDGET)).for_each(|_| game.update());
    assert_eq!(game.world.query_mut::<&PrefabInstance>().into_iter().len(), count);
}

fn reparent(bundle: &SceneBundle) {
    let mut game = Game::new(bundle);
    let (_, nodes) = game.place();
    let crane = game.world.spawn((Transform64::from_xyz(5.0, 0.0, 0.0),));
    let mut parents = vec![crane; nodes.len()];
    for expected in [5.0, 0.0] {
        for (&node, parent) in nodes.iter().zip(&mut parents) {
            let mut attachment = game.world.get::<&mut TransformAttachment>(node).unwrap();
            let old = attachment.parent();
            attachment.set_parent(std::mem::replace(parent, old));
        }
        game.update();
        let last = game.world.get::<&Transform64>(nodes[nodes.len() - 1]).unwrap();
        assert_eq!(last.translation.x, expected);
    }
}

fn attach_to_chain(count: usize) {
    let mut game = Game::new(&model(count, |index| Some(index - 1)));
    let (_, nodes) = game.place();
    let crane = game.world.spawn((Transform64::from_xyz(5.0, 0.0, 0.0),));
    game.world.get::<&mut TransformAttachment>(nodes[0]).unwrap().set_parent(crane);
    let hang = || (TransformAttachment::new(nodes[count - 1], LocalPose::IDENTITY),);
    let hanging: Vec<_> = (0..count).map(|_| game.world.spawn(hang())).collect();
    game.update();
    assert_eq!(game.world.get::<&Transform64>(hanging[0]).unwrap().translation.x, 5.0);
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|it| it != "--bench").collect();
    match &arguments[..] {
        [case, count] => {
            let (_, job) = CASES.iter().find(|(name, _)| name == case).expect("no such case");
            job(count.parse().expect("the count is no number"));
        }
        _ => CASES.iter().for_each(|(name, _)| println!("{name}")),
    }
}
