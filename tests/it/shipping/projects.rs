use super::{stored::everything, *};
use crate::support::models::robot;

pub const SCRIPT: StableId = StableId::from_u128(0x5c);
pub const SCRIPT_TEXT: &str = "on_start:\r\n\tsay \"h\u{e9}\"  \n";

pub fn project() -> Project {
    let (mut project, parts) = (Project::new(), everything());
    project.put("robot.model", &robot()).unwrap();
    project.put("weave.texture", &*parts.textures[0].texture).unwrap();
    project.put("slide.clip", &*parts.clips[0]).unwrap();
    project.insert("wood.png", png([1, 2, 3, 255]), Sidecar::default()).unwrap();
    let scene =
        r#"{"format": "hecs-assets/scene", "version": 1, "entities": [{"model": "robot.model"}]}"#;
    project.insert("start.scene", scene, Sidecar::default()).unwrap();
    project.set_entry_scene(Some("start.scene"));
    project.insert("intro.script", SCRIPT_TEXT, Sidecar::new(SCRIPT)).unwrap();
    let mut private = Sidecar::default();
    private.editor_only = true;
    project.insert("layout.ui", "editor's own", private).unwrap();
    project
}

pub fn assert_plays(source: impl Source, entry_scene: &str) -> Game {
    let mut game = Game::over(source);
    game.put_up(entry_scene);
    assert_eq!(game.names(), ["", "arm", "body", "hand", "head"]);
    assert_eq!(*game.fetch::<Bytes>(SCRIPT).unwrap(), *SCRIPT_TEXT.as_bytes());
    assert_eq!(game.fetch::<Texture>("weave.texture").unwrap(), *everything().textures[0].texture);
    assert_eq!(game.fetch::<Texture>("wood.png").unwrap().levels[0][4..8], [1, 2, 3, 255]);
    assert_eq!(game.fetch::<Clip>("slide.clip").unwrap().duration, 1.0);
    game
}

#[test]
fn a_project_file_keeps_everything_and_a_game_runs_from_it() {
    let (studio, project) = (Studio::empty(), project());
    project.save(studio.path("game.project")).unwrap();
    let opened = Project::open(studio.path("game.project")).unwrap();
    assert_eq!(opened, project);
    let mut game = assert_plays(opened, project.entry_scene().unwrap());
    assert_eq!(game.fetch::<String>("layout.ui").unwrap(), "editor's own");
}

#[test]
fn both_exports_play_alike_without_the_editor_only_parts() {
    let (studio, project) = (Studio::empty(), project());
    project.export_pack(studio.path("game.pack")).unwrap();
    project.export_json(studio.path("game.json")).unwrap();
    let (pack, json) = (
        Pack::open(studio.path("game.pack")).unwrap(),
        Project::open(studio.path("game.json")).unwrap(),
    );
    let scenes = [pack.entry_scene().unwrap().unwrap(), json.entry_scene().unwrap().to_owned()];
    for mut game in [assert_plays(pack, &scenes[0]), assert_plays(json, &scenes[1])] {
        assert_eq!(game.fetch::<String>("layout.ui").unwrap_err().kind(), ErrorKind::NotFound);
    }
}

#[test]
fn an_export_that_would_lack_a_model_is_refused() {
    let (studio, mut project) = (Studio::empty(), project());
    project.remove("robot.model").unwrap();
    let error = project.export_json(studio.path("game.json")).unwrap_err();
    assert_eq!(error.to_string(), "start.scene: robot.model: not found");
}

#[test]
fn a_file_keeps_its_id_and_no_other_can_take_it() {
    let mut project = project();
    let id = project.put("robot.model", &everything()).unwrap();
    assert_eq!(project.put("./robot.model", &robot()).unwrap(), id);
    assert_eq!(project.get(id), project.get("robot.model"));
    let error = project.insert("copy.script", "", Sidecar::new(SCRIPT)).unwrap_err();
    assert!(error.to_string().starts_with("intro.script and copy.script both have the id"));
}

#[test]
fn any_truncation_or_flipped_bit_is_an_error_in_either_form() {
    let (studio, mut project) = (Studio::empty(), Project::new());
    project.insert("a.script", "text", Sidecar::new(SCRIPT)).unwrap();
    project.insert("b.wav", vec![0, 200, 1], Sidecar::default()).unwrap();
    project.save(studio.path("a")).unwrap();
    project.save_json(studio.path("b")).unwrap();
    for form in ["a", "b"] {
        for bytes in damaged(&std::fs::read(studio.path(form)).unwrap()) {
            assert!(
                Project::from_bytes(bytes.clone()).is_err(),
                "{}",
                String::from_utf8_lossy(&bytes)
            );
        }
    }
}
