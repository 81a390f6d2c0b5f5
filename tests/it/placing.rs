use hecs_assets::{scene::*, *};

use crate::support::Game;

#[test]
fn smoke() {
    let mut game = Game::new();
    let mut bundle = SceneBundle::default();
    let mesh = bundle.add_mesh(Geometry::new(Topology::Triangles, vec![[0.0; 3]; 3]), None);
    bundle.add_node(Node::new("a", None, LocalPose::from_xyz(1.0, 0.0, 0.0)).with_mesh(mesh));
    game.files.insert("x", "");
    game.assets.insert("a.model", bundle);
    let e = game.world.spawn((SGMesh::new("a.model"), Transform64::from_xyz(0.0, 2.0, 0.0)));
    game.settle();
    assert_eq!(game.position(game.node(e, "a")), [1.0, 2.0, 0.0]);
    game.world.despawn(e).unwrap();
    game.update();
    assert_eq!(game.assets.len(), 1);
}
