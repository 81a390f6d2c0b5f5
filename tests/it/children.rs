//! Walking the hierarchy, despawning a part of it, and re-parenting in place.

use hecs_assets::{glam::*, hecs::Entity, *};

use crate::support::{Game, models::*};

/// A `cart` whose node `seat` nests a robot, which holds a sword in its hand.
struct Scene {
    game: Game,
    shelf: Shelf,
    cart: Entity,
    seat: Entity,
    sword: Entity,
}

fn scene() -> Scene {
    let mut cart = tree(&[("frame", None, 0.0), ("seat", Some(0), 0.0), ("pad", Some(1), 0.0)]);
    cart.nodes[1].model = Some("robot.model".into());
    let sword = tree(&[("blade", None, 0.5)]);
    let (mut game, shelf) =
        Game::with_models([("cart.model", cart), ("robot.model", robot()), ("sword.model", sword)]);
    let cart = game.spawn_model("cart.model", 0.0);
    game.settle();
    let seat = game.node(cart, "seat");
    let socket = Socket::new(seat, "hand");
    let sword = game.world.spawn((Name::new("sword"), SGMesh::new("sword.model"), socket));
    game.settle();
    Scene { game, shelf, cart, seat, sword }
}

fn names(game: &Game, entities: Vec<Entity>) -> String {
    let name = |entity| game.world.get::<&Name>(entity).map_or("?".into(), |it| it.to_string());
    Vec::from_iter(entities.into_iter().map(name)).join(" ")
}

fn below(game: &Game, entity: Entity) -> String {
    names(game, hierarchy::descendants(&game.world, entity))
}

fn attach(game: &mut Game, name: &str, parent: Entity) -> Entity {
    game.world.spawn((Name::new(name), TransformAttachment::new(parent, LocalPose::IDENTITY)))
}

fn pose(game: &Game, entity: Entity) -> DAffine3 {
    game.world.get::<&Transform64>(entity).unwrap().0
}

#[test]
fn the_tree_runs_through_nested_models_and_sockets() {
    let Scene { game, cart, seat, sword, .. } = scene();
    let (world, blade, hand) = (&game.world, game.node(sword, "blade"), game.node(seat, "hand"));
    assert_eq!(below(&game, cart), "frame seat pad body arm hand sword blade head");
    assert_eq!(names(&game, hierarchy::children(world, seat)), "pad body");
    assert_eq!(
        names(&game, hierarchy::ancestors(world, blade)),
        "sword hand arm body seat frame ?"
    );
    assert_eq!([blade, cart].map(|it| hierarchy::root(world, it)), [cart, cart]);
    let all = [hand, seat, cart, blade];
    assert_eq!(all.map(|it| hierarchy::placement(world, it)), [seat, cart, cart, sword].map(Some));
    assert_eq!(
        all.map(|it| hierarchy::top_placement(world, it)),
        [cart, cart, cart, sword].map(Some)
    );
}

#[test]
fn changes_show_before_the_next_update() {
    let Scene { mut game, seat, sword, .. } = scene();
    let [body, arm, hand, head] = ["body", "arm", "hand", "head"].map(|it| game.node(seat, it));
    assert_eq!(below(&game, head), "");
    let hat = attach(&mut game, "hat", head);
    assert_eq!(
        (below(&game, head).as_str(), hierarchy::placement(&game.world, hat)),
        ("hat", None)
    );

    game.world.insert_one(sword, Socket::new(seat, "head")).unwrap();
    assert_eq!([below(&game, hand), below(&game, head)], ["", "sword blade hat"]);
    game.world.remove_one::<Socket>(sword).unwrap();
    game.attachment(hand).local_mut().translation.y = 1.0;
    assert_eq!(below(&game, body), "arm hand head hat");
    game.attachment(hand).set_parent(hat);
    assert_eq!(below(&game, body), "arm head hat hand");

    // An attachment that is kept posts nothing.
    let _kept = game.world.remove_one::<TransformAttachment>(head).unwrap();
    assert_eq!([below(&game, body), below(&game, head)], ["arm", "hat hand"]);
    assert_eq!(
        hierarchy::top_placement(&game.world, head),
        hierarchy::top_placement(&game.world, arm)
    );
}

#[test]
fn exchanged_attachments_show_after_an_update() {
    let mut game = Game::new();
    let [left, right] = [(); 2].map(|()| game.world.spawn((Transform64::IDENTITY,)));
    let [a, b, _] =
        [("a", left), ("b", right), ("c", right)].map(|it| attach(&mut game, it.0, it.1));
    game.update();
    assert_eq!(below(&game, left), "a");
    let [first, second] = game.world.query_disjoint_mut::<&mut TransformAttachment, 2>([a, b]);
    std::mem::swap(first.unwrap(), second.unwrap());
    game.update();
    assert_eq!([below(&game, left), below(&game, right)], ["b", "a c"]);
}

#[test]
fn a_node_that_moved_long_before_the_call_is_found() {
    let Scene { mut game, cart, seat, .. } = scene();
    let [arm, head] = ["arm", "head"].map(|name| game.node(seat, name));
    game.attachment(arm).set_parent(cart);
    game.update();
    assert_eq!(names(&game, hierarchy::children(&game.world, cart)), "frame arm");
    // More edits than an inbox holds.
    (0..5000).for_each(|_| game.attachment(arm).set_parent(cart));
    game.attachment(head).set_parent(arm);
    game.update();
    assert_eq!(below(&game, arm), "hand sword blade head");
}

#[test]
fn gear_stays_a_descendant_through_reloads_flatness_and_saves() {
    let Scene { mut game, shelf, cart, seat, sword } = scene();
    assert_eq!(below(&game, game.node(seat, "hand")), "sword blade");
    shelf.save(&game, "robot.model", tree(&[("trunk", None, 0.0), ("hand", Some(0), 0.0)]));
    game.settle();
    assert_eq!(below(&game, seat), "pad trunk hand sword blade");

    let saved = scene::SavedScene::capture(&game.world, &game.assets).unwrap();
    game.world.insert_one(seat, Flat).unwrap();
    game.update();
    assert_eq!(below(&game, seat), "pad sword blade");
    assert_eq!(hierarchy::parent(&game.world, sword), Some(seat));
    hierarchy::despawn(&mut game.world, cart);

    let cart = saved.spawn(&mut game.world, &game.assets)[0];
    assert_eq!(below(&game, cart), "sword", "it waits for its carrier");
    game.settle();
    assert_eq!(below(&game, cart), "frame seat pad trunk hand sword blade");
}

#[test]
fn despawning_takes_all_that_hangs_there_at_once() {
    let Scene { mut game, cart, seat, sword, .. } = scene();
    let (arm, head) = (game.node(seat, "arm"), game.node(seat, "head"));
    let crane = game.world.spawn((Name::new("crane"), Transform64::IDENTITY));
    game.attachment(head).set_parent(crane);
    attach(&mut game, "hat", head);
    game.world.spawn((Name::new("gem"), Socket::new(sword, "blade")));

    hierarchy::despawn(&mut game.world, arm);
    assert_eq!(game.names(), ["body", "crane", "frame", "hat", "head", "pad", "seat"]);
    game.update();
    assert_eq!(below(&game, cart), "frame seat pad body");
    hierarchy::despawn(&mut game.world, cart);
    assert_eq!(game.names(), ["crane"], "a node goes with its placement, wherever it hangs");
    hierarchy::despawn(&mut game.world, cart);
}

#[test]
fn a_cycle_of_parents_is_walked_once() {
    let mut game = Game::new();
    let a = game.world.spawn((Name::new("a"),));
    let b = attach(&mut game, "b", a);
    let c = attach(&mut game, "c", b);
    game.world.insert_one(a, TransformAttachment::new(b, LocalPose::IDENTITY)).unwrap();
    assert_eq!([below(&game, a), below(&game, b)], ["b c", "a c"]);
    assert_eq!(hierarchy::ancestors(&game.world, c), [b, a]);
    hierarchy::despawn(&mut game.world, a);
    assert_eq!(game.count::<Name>(), 0);
}

#[test]
fn a_new_parent_keeps_the_world_pose_under_uneven_scale() {
    let Scene { mut game, cart, seat, sword, .. } = scene();
    let (arm, blade) = (game.node(seat, "arm"), game.node(sword, "blade"));
    let turned =
        Transform64::from_trs([1e6, 2.0, 3.0], DQuat::from_rotation_z(0.7), [1.0, -3.0, 0.5]);
    let crane = game.world.spawn((turned,));
    // A move that no update has seen yet.
    game.move_to(cart, 5.0);
    hierarchy::attach(&mut game.world, sword, crane).unwrap();
    hierarchy::attach(&mut game.world, arm, blade).unwrap();
    game.move_to(cart, -8.0);
    game.update();
    let at = |x| DAffine3::from_translation(dvec3(x, 5.0, 0.0));
    assert!(pose(&game, blade).abs_diff_eq(at(111.5), 1e-8));
    assert!(pose(&game, game.node(seat, "hand")).abs_diff_eq(at(111.0), 1e-8));
    assert_eq!((below(&game, crane).as_str(), game.count::<Socket>()), ("sword blade arm hand", 0));

    hierarchy::detach(&mut game.world, arm);
    game.move_to(crane, 0.0);
    game.update();
    assert!(pose(&game, game.node(seat, "hand")).abs_diff_eq(at(111.0), 1e-8));
    assert_eq!((hierarchy::parent(&game.world, arm), below(&game, arm).as_str()), (None, "hand"));
}

#[test]
fn a_socket_is_entered_and_left_in_place_on_a_flat_placement_too() {
    for is_flat in [false, true] {
        let (mut game, _) = Game::with_models([("robot.model", robot())]);
        let robot = game.spawn_model("robot.model", 0.0);
        if is_flat {
            game.world.insert_one(robot, Flat).unwrap();
        }
        let cup = game.world.spawn((Transform64::from_xyz(112.0, 0.0, 1.0),));
        let early = hierarchy::attach_to_socket(&mut game.world, cup, robot, "hand");
        assert_eq!(early.unwrap_err().kind(), ErrorKind::NotFound);
        game.settle();
        hierarchy::attach_to_socket(&mut game.world, cup, robot, "hand").unwrap();
        assert_eq!(
            game.world.get::<&Socket>(cup).unwrap().local,
            LocalPose::from_xyz(1.0, 0.0, 1.0)
        );
        game.move_to(robot, 2.0);
        hierarchy::detach(&mut game.world, cup);
        game.move_to(robot, 9.0);
        game.update();
        assert_eq!(game.position(cup), [112.0, 2.0, 1.0]);
    }
}

#[test]
fn an_impossible_parent_is_refused_and_changes_nothing() {
    let Scene { mut game, cart, seat, sword, .. } = scene();
    let point = game.world.spawn((Transform64::from_trs([0.0; 3], DQuat::IDENTITY, [0.0; 3]),));
    let blade = game.node(sword, "blade");
    let mut refusal =
        |entity, parent| hierarchy::attach(&mut game.world, entity, parent).unwrap_err().kind();
    assert_eq!(refusal(cart, blade), ErrorKind::Cycle);
    assert_eq!(refusal(sword, sword), ErrorKind::Cycle);
    assert_eq!(refusal(sword, point), ErrorKind::Unsupported);
    assert_eq!(refusal(sword, Entity::DANGLING), ErrorKind::NotFound);
    let error = hierarchy::attach_to_socket(&mut game.world, sword, seat, "hands").unwrap_err();
    assert!(error.to_string().contains("\"hand\""), "{error}");
    assert_eq!(*game.world.get::<&Socket>(sword).unwrap(), Socket::new(seat, "hand"));
}
