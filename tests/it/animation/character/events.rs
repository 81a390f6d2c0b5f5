use super::*;

fn fired(playback: Playback, frames: &[f32]) -> Vec<String> {
    let mut pair = Pair::new(|animator| animator.play(playback));
    assert!(pair.events().is_empty());
    frames.iter().map(|&dt| pair.pass(dt).events().join(" ")).collect()
}

#[test]
fn each_event_fires_once_as_it_is_reached() {
    let frames = [0.25, 0.25, 0.0, 0.25, 0.25, 0.25];
    assert_eq!(fired("Walk".into(), &frames), ["left", "right", "", "", "left", ""]);
    assert_eq!(fired(Playback::new("Attack").once(), &[0.75, 9.0, 9.0]), ["hit", "done", ""]);
}

#[test]
fn a_long_frame_fires_every_loops_events_in_order() {
    assert_eq!(fired("Walk".into(), &[2.25, 0.5]), ["left right left right left", "right"]);
    let mut pair = Pair::new(|animator| {
        animator.play("Walk");
        animator.add_layer("top", AnimationLayer::new()).play("Run");
    });
    let describe =
        |it: &AnimationEvent| format!("{} {} {:?}", it.offset(), it.source(), it.layer());
    let all = pair.pass(0.75).read(|it| it.events().iter().map(describe).collect::<Vec<_>>());
    assert_eq!(
        all,
        ["0 Walk None", r#"0.125 Run Some("top")"#, "0.5 Walk None", r#"0.625 Run Some("top")"#]
    );
}

#[test]
fn backwards_they_fire_in_reverse_and_turning_round_repeats_none() {
    let backwards = |clip| Playback::new(clip).with_speed(-1.0);
    assert_eq!(fired(backwards("Attack").once(), &[0.25, 5.0, 1.0]), ["done", "hit", ""]);
    assert_eq!(fired(backwards("Attack"), &[1.75]), ["done hit done hit"]);
    assert_eq!(fired(backwards("Walk"), &[1.0, 0.25, 0.25]), ["right left", "", "right"]);
    let mut pair = Pair::new(|animator| animator.play("Walk"));
    pair.pass(0.5).edit(|it| it.playback_mut("Walk").unwrap().speed = -1.0);
    assert!(pair.pass(0.25).events().is_empty());
}

#[test]
fn a_seek_fires_none() {
    assert_eq!(fired(Playback::new("Walk").at(0.625), &[0.25, 0.25]), ["", "left"]);
    let mut pair = Pair::new(|animator| animator.play("Walk"));
    pair.pass(0.125);
    for time in [0.75, 0.5, 0.0, 7.25, -3.25, 1.0] {
        pair.edit(|it| it.playback_mut("Walk").unwrap().time = time);
        assert!(pair.pass(0.125).events().is_empty(), "{time}");
    }
}

#[test]
fn an_event_has_its_clips_weight_at_that_moment_and_none_comes_after_a_fade() {
    let weights = |pair: &Pair| {
        pair.read(|it| {
            it.events().iter().map(|it| (it.name().to_owned(), it.weight())).collect::<Vec<_>>()
        })
    };
    let mut pair =
        Pair::new(|it| it.add_layer("top", AnimationLayer::new().with_weight(0.5)).play("Walk"));
    pair.pass(0.25).edit(|it| it.layer_mut("top").cross_fade(Playback::new("Attack").once(), 1.0));
    let expected = [("right", 0.375), ("hit", 0.25), ("left", 0.125), ("done", 0.5)];
    assert_eq!(weights(pair.pass(4.0)), expected.map(|(name, weight)| (name.to_owned(), weight)));

    pair.edit(|it| it.one_shot("Attack", 0.0, 1.0));
    assert_eq!(weights(pair.pass(0.75)), [("hit".to_owned(), 0.5)]);
    assert!(pair.read(|it| it.fired("hit") && !it.fired("done")));
    pair.edit(|it| it.play(Playback::new("Walk").with_weight(0.0)));
    assert_eq!(weights(pair.pass(2.0)), []);
}

#[test]
fn states_announce_themselves_and_have_events_of_their_own() {
    let text = r#"(triggers: ["go"], parameters: {"speed": 1},
        states: [
            (name: "Rest", clip: "Sway"),
            (name: "Move", blend_by: "speed", clips: [(0, "Strafe"), (2, "Climb")], events: [(0.75, "b"), (0, "a")]),
        ],
        transitions: [(to: "Move", when: "go")])"#;
    let mut pair = Pair::new(|_| {});
    let graph = pair.game.assets.add(AnimationGraph::from_ron(text).unwrap());
    pair.edit(|it| *it = Animator::following(graph.clone()));
    assert_eq!(pair.pass(0.5).events(), ["+Rest"]);
    assert_eq!(
        pair.edit(|it| it.trigger("go")).pass(1.0).events(),
        ["-Rest", "+Move", "a", "b", "a"]
    );
    assert_eq!(pair.edit(|it| it.play("Sway")).pass(1.0).events(), ["-Move"]);
    assert!(pair.pass(1.0).events().is_empty());
}

#[test]
fn an_event_carries_its_extras_and_an_absurd_frame_ends() {
    let extras = Extras::new(Some(r#"{"damage": 3}"#), None);
    let mut clip = Clip::new("Jab", vec![moving("arm", 1.0, [0.0; 3], [1.0; 3])]);
    clip.add_event(ClipEvent::new("hit", 0.5).with_extras(extras.clone()));
    let mut pair = Pair::new(|_| {});
    let clip = pair.game.assets.add(clip);
    pair.edit(|it| it.play(&clip)).pass(0.5);
    assert_eq!(pair.read(|it| it.events()[0].extras().cloned()), Some(extras));
    assert_eq!(pair.pass(1e20).read(|it| it.events().len()), 65_536);
}
