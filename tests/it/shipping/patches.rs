use super::*;

fn patch(studio: &Studio, name: &str, base: &Pack) -> Patch {
    let mut options = PackOptions::default();
    options.patch_of = Some(base.clone());
    options.keep_going = true;
    studio.pack_with(name, &options).unwrap();
    Patch::open(studio.path(name)).unwrap()
}

fn changes(patch: &Patch) -> Vec<String> {
    let entries = patch.entries().unwrap().into_iter();
    entries
        .map(|entry| format!("{}{}", if entry.deleted { "-" } else { "+" }, entry.file))
        .collect()
}

#[test]
fn a_patch_holds_the_difference_and_updates_live_placements() {
    let studio = Studio::new();
    let base = studio.pack("1.pack");
    let mut game = Game::over(base.clone());
    let (hut, late) = (game.put_up(HUT), game.put_up("models/shed.gltf"));
    let door = game.node(hut, "door");

    studio.write("models/hut.gltf", gltf(3.0));
    studio.write("models/shed.gltf", gltf(4.0));
    studio.write("wood.png", png([1, 2, 3, 255]));
    std::fs::remove_file(studio.asset("motto.txt")).unwrap();
    let patch = patch(&studio, "2.pack", &base);
    assert_eq!(
        changes(&patch),
        ["+models/hut.gltf", "+models/shed.gltf", "-motto.txt", "+wood.png"]
    );

    game.assets.mount_patch("", &patch).unwrap();
    game.settle();
    assert_eq!(game.position(door), [3.0, 2.0, 0.0]);
    assert_eq!(game.position(game.node(late, "wall")), [4.0, 0.0, 0.0]);
    let texture = &game.drawn_by(hut, "wall").1.textures[0].texture;
    assert_eq!(game.assets[texture].levels[0][4..8], [1, 2, 3, 255]);
    assert_eq!(game.fetch::<String>("motto.txt").unwrap_err().kind(), ErrorKind::NotFound);

    let patched = base.with_patch(&patch).unwrap();
    patched.verify().unwrap();
    assert_eq!(patched.entries().unwrap(), studio.pack("whole.pack").entries().unwrap());
}

#[test]
fn a_patch_can_move_an_id() {
    let studio = Studio::new();
    let base = studio.pack("1.pack");
    let mut game = Game::over(base.clone());
    let hut = game.put_up(HUT);
    std::fs::rename(studio.asset("models/hut.gltf.hecs"), studio.asset("models/barn.gltf.hecs"))
        .unwrap();
    game.assets.mount_patch("", &patch(&studio, "2.pack", &base)).unwrap();
    game.settle();
    assert_eq!(game.position(game.node(hut, "wall")), [5.0, 0.0, 0.0]);
}

#[test]
fn patches_apply_in_their_order_and_to_their_own_pack_alone() {
    let studio = Studio::new();
    let base = studio.pack("1.pack");
    studio.write("motto.txt", "second");
    let (second, whole_second) = (patch(&studio, "1-2.pack", &base), studio.pack("2.pack"));
    studio.write("motto.txt", "third");
    let third = patch(&studio, "2-3.pack", &whole_second);

    let mut game = Game::over(base);
    let refusal =
        |game: &Game, name, patch| game.assets.mount_patch(name, patch).unwrap_err().to_string();
    assert_eq!(
        refusal(&game, "", &third),
        "the patch was made for another pack, or needs an earlier patch first"
    );
    assert_eq!(refusal(&game, "dlc", &second), "no pack is mounted as \"dlc\"");
    assert_eq!(game.fetch::<String>("motto.txt").unwrap(), "Columns, not rows");
    game.assets.mount_patch("", &second).unwrap();
    assert_eq!(refusal(&game, "", &second), "the patch is applied already");
    game.assets.mount_patch("", &third).unwrap();
    game.update();
    assert_eq!(game.fetch::<String>("motto.txt").unwrap(), "third");
    assert!(
        Pack::open(studio.path("1-2.pack")).unwrap_err().to_string().contains("this is a patch")
    );
}

#[test]
fn a_damaged_patch_is_refused_whole() {
    let studio = Studio::new();
    let base = studio.pack("1.pack");
    studio.write("motto.txt", "second");
    std::fs::remove_file(studio.asset("models/barn.gltf")).unwrap();
    patch(&studio, "2.pack", &base);
    for bytes in damaged(&std::fs::read(studio.path("2.pack")).unwrap()) {
        Patch::from_bytes(bytes).unwrap_err();
    }
}

#[test]
fn a_file_that_is_broken_now_is_not_deleted_from_the_game() {
    let studio = Studio::new();
    let base = studio.pack("1.pack");
    studio.write("models/barn.gltf", "{");
    studio.write("motto.txt", "second");
    let patch = patch(&studio, "2.pack", &base);
    assert_eq!(changes(&patch), ["+motto.txt"]);
    base.with_patch(&patch).unwrap().verify().unwrap();
}
