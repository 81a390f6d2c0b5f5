//! Placing and removing under a budget.

use hecs_assets::*;

use crate::support::{Game, models::*};

#[test]
fn a_budget_places_and_removes_whole_placements_by_priority() {
    let (mut game, _) = Game::with_models([("robot.model", robot())]);
    systems::set_placement_budget(&mut game.world, Some(9));
    let cell = Scope::new();
    let placements: Vec<_> = (0..5)
        .map(|rank| game.world.spawn((SGMesh::new("robot.model"), Priority(rank), cell.clone())))
        .collect();
    game.update();
    for expected in [[false, false, false, true, true], [false, true, true, true, true], [true; 5]]
    {
        game.update();
        let placed: Vec<_> = placements
            .iter()
            .map(|&entity| game.world.satisfies::<&PrefabInstance>(entity))
            .collect();
        assert_eq!(placed, expected);
        assert_eq!(game.count::<Name>(), 4 * game.count::<PrefabInstance>());
    }
    cell.despawn(&mut game.world);
    for left in [12, 4, 0] {
        game.update();
        assert_eq!(game.count::<Name>(), left);
        for drawn in game.world.query_mut::<&ShadedGeometry>() {
            assert!(game.assets.get(drawn.geometry).is_some(), "nodes that wait keep their assets");
        }
    }
    assert!(game.assets.is_empty());
}

#[test]
fn a_placement_larger_than_the_budget_has_a_frame_to_itself() {
    let mut game = Game::new();
    let mesh = SGMesh::from(game.assets.compile(&robot()).unwrap());
    systems::set_placement_budget(&mut game.world, Some(1));
    game.world.spawn_batch([(mesh.clone(),), (mesh,)]).for_each(drop);
    for nodes in [4, 8] {
        game.update();
        assert_eq!(game.count::<Name>(), nodes);
    }
}

#[test]
fn a_nested_model_does_not_wait_behind_other_placements() {
    let mut boat = tree(&[("seat", None, 0.0)]);
    boat.nodes[0].model = Some("robot.model".into());
    let (mut game, _) = Game::with_models([("boat.model", boat), ("robot.model", robot())]);
    systems::set_placement_budget(&mut game.world, Some(1));
    game.world.extend([1, 2, 3].map(|rank| (SGMesh::new("boat.model"), Priority(rank))));
    for nodes in [0, 5, 10, 15] {
        game.update();
        assert_eq!(game.count::<Name>(), nodes);
    }
}

#[test]
fn swapping_twice_leaves_only_the_last_whichever_loads_first() {
    let mut game = Game::new();
    let [a, b, c] = ["a", "b", "c"].map(|name| tree(&[(name, None, 0.0)]));
    let (open_b, gate_b) = futures::channel::oneshot::channel();
    game.assets.insert("a.model", a);
    game.assets.insert_with("b.model", async { Ok(gate_b.await.unwrap()) });
    game.assets.insert("c.model", c);
    let _wanted_elsewhere = game.assets.load::<Prefab>("b.model");
    let placement = game.spawn_model("a.model", 0.0);
    for (path, shown) in [("a.model", "a"), ("b.model", "a"), ("c.model", "c")] {
        game.world.insert_one(placement, SGMesh::new(path)).unwrap();
        (0..3).for_each(|_| game.update());
        assert_eq!(game.names(), [shown]);
    }
    open_b.send(b).unwrap();
    game.settle();
    assert_eq!((game.names(), game.assets.iter::<Prefab>().count()), (vec!["c".into()], 2));
}

#[test]
fn clear_keeps_the_budget_and_the_origin() {
    let mut game = Game::new();
    let mesh = SGMesh::from(game.assets.compile(&robot()).unwrap());
    systems::set_placement_budget(&mut game.world, Some(1));
    render::set_origin(&mut game.world, [0.0, 5.0, 0.0]);
    for _ in 0..2 {
        game.world.spawn_batch([(mesh.clone(),), (mesh.clone(),)]).for_each(drop);
        game.update();
        assert_eq!(game.count::<Name>(), 4);
        assert_eq!(render::tables(&mut game.world, &game.assets).origin().y, 5.0);
        systems::clear(&mut game.world);
        assert_eq!(game.count::<SGMesh>() + game.count::<Name>(), 0);
    }
}
