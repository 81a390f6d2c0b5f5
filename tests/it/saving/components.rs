//! The values of the user's components, which come back exactly.

use std::collections::BTreeMap;

use super::*;

fn round_trip<C: hecs::Component + Clone + Serialize + serde::de::DeserializeOwned>(
    value: C,
) -> Result<C> {
    let (mut game, mut next) = (Game::new(), Game::new());
    for game in [&game, &next] {
        game.assets.add_saved_component::<C>("value");
    }
    game.world.spawn((value,));
    let entity = next.load_save(SavedScene::capture(&game.world, &game.assets)?.to_bytes()?)[0];
    Ok(next.read(entity).unwrap())
}

#[test]
fn values_that_plain_json_loses_come_back() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Fuel {
        Oil { left: f32 },
    }
    #[derive(Clone, Debug, Serialize, Deserialize)]
    enum Shape {
        Point,
        Ball(f64),
        Slab(f32, f32),
        Rod { length: f32 },
    }
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Torch {
        floats: [f64; 5],
        fuel: Fuel,
        shapes: Vec<Shape>,
        maybe: [Option<Option<Option<u8>>>; 4],
        cells: BTreeMap<(i32, i32), BTreeMap<u8, bool>>,
        texts: BTreeMap<String, String>,
        raw: Box<serde_json::value::RawValue>,
    }
    let texts = ["$float:inf", "$$entity:0", "$some:1", "$5", "7", "null"];
    let torch = Torch {
        floats: [f64::INFINITY, f64::NEG_INFINITY, f64::NAN, -0.0, 0.1 + 0.2],
        fuel: Fuel::Oil { left: f32::INFINITY },
        shapes: vec![
            Shape::Point,
            Shape::Ball(f64::NAN),
            Shape::Slab(0.1, f32::MAX),
            Shape::Rod { length: f32::NAN },
        ],
        maybe: [None, Some(None), Some(Some(None)), Some(Some(Some(1)))],
        cells: BTreeMap::from([((1, -2), BTreeMap::from([(3, true)]))]),
        texts: texts.into_iter().map(|text| (text.into(), text.into())).collect(),
        raw: serde_json::value::RawValue::from_string("[1,2]".into()).unwrap(),
    };
    assert_eq!(format!("{:?}", round_trip(torch.clone()).unwrap()), format!("{torch:?}"));
}

#[test]
fn our_own_floats_need_not_be_finite() {
    let (mut game, _, robot) = with_robot();
    let hand = game.node(robot, "hand");
    game.edit::<Light>(hand).range = Some(f32::INFINITY);
    game.attachment(hand).local_mut().scale.z = f64::NAN;
    game.move_to(robot, f64::NEG_INFINITY);
    let (mut next, entities) = game.saved_and_loaded();
    let hand = next.node(entities[0], "hand");
    assert_eq!(next.read::<Light>(hand).unwrap().range, Some(f32::INFINITY));
    assert!(next.attachment(hand).local().scale.z.is_nan());
    assert_eq!(next.position(entities[0]), [0.0, f64::NEG_INFINITY, 0.0]);
}

#[test]
fn a_component_that_would_not_load_again_fails_the_save() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Lossy {
        #[serde(skip_serializing)]
        _count: u8,
    }
    let error = round_trip(Lossy { _count: 1 }).unwrap_err().to_string();
    assert!(
        error.ends_with("component \"value\" would not be read back: missing field `_count`"),
        "{error}"
    );
}

#[test]
fn text_in_a_scene_of_version_1_is_never_a_marker() {
    let mut game = Game::new();
    game.assets.add_saved_component::<String>("note");
    let text = scene_text(r#"{"components": {"note": "$float:inf"}}"#).replace("2,", "1,");
    let entity = game.load_save(text.into())[0];
    assert_eq!(game.read::<String>(entity).unwrap(), "$float:inf");
}
