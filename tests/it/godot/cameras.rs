//! A camera sees what it sees in the project's window, and stretches nothing.

use super::{
    animation::{animation, keys, played, value_at},
    *,
};

const TWO_BY_ONE: &str =
    "[display]\nwindow/size/viewport_width=1000\nwindow/size/viewport_height=500\n";
const KEEP_WIDTH: &str = "keep_aspect = 0\n";

/// A scene with the camera `Eye`, and one animation of these tracks.
fn filmed(project: &str, properties: &str, tracks: &[(&str, &str, &str)]) -> SceneBundle {
    let eye = node("Eye", "Camera3D", ".", properties);
    let scene = played(&animation("act", "", tracks), &[eye], "");
    import(&[("a.tscn", &scene), ("project.godot", project.as_bytes())]).unwrap()
}

fn half_sides(project: &str, properties: &str) -> [f64; 2] {
    let bundle = filmed(project, &format!("projection = 1\nsize = 18.0\n{properties}"), &[]);
    match bundle.node("Eye").camera.unwrap().projection {
        Projection::Orthographic { half_width, half_height } => rounded([half_width, half_height]),
        other => panic!("{other:?}"),
    }
}

#[test]
fn an_orthographic_view_has_the_shape_of_the_projects_window() {
    assert_eq!(half_sides("", ""), [16.0, 9.0]);
    assert_eq!(half_sides(TWO_BY_ONE, ""), [18.0, 9.0]);
    assert_eq!(half_sides(TWO_BY_ONE, KEEP_WIDTH), [9.0, 4.5]);
    assert_eq!(half_sides("window/size/viewport_height=0", ""), [16.0, 9.0]);
}

#[test]
fn in_another_window_an_orthographic_view_keeps_the_side_that_godot_keeps() {
    for properties in ["", KEEP_WIDTH] {
        let bundle = filmed(TWO_BY_ONE, &format!("projection = 1\nsize = 18.0\n{properties}"), &[]);
        let view = spatial::View::from_camera(
            &bundle.node("Eye").camera.unwrap(),
            &Transform64::IDENTITY,
            [100, 100],
        );
        let corner = view.ray([100.0, 0.0]).origin;
        assert_eq!(rounded([corner.x as f32, corner.y as f32]), [9.0, 9.0]);
    }
}

#[test]
fn an_animated_size_keeps_that_shape() {
    let zoom = keys("0, 1", "2.0, 6.0");
    let bundle = filmed(TWO_BY_ONE, "projection = 1", &[("value", "Eye:size", &zoom)]);
    assert_eq!(value_at(&bundle.clips[0], ValueProperty::CameraHalfWidth, 0.5), [4.0]);
    assert_eq!(value_at(&bundle.clips[0], ValueProperty::CameraHalfHeight, 0.5), [2.0]);
}

#[test]
fn a_horizontal_angle_becomes_the_vertical_one() {
    let zoom = keys("0, 1", "60.0, 120.0");
    let properties = format!("{KEEP_WIDTH}fov = 90.0");
    let bundle = filmed(TWO_BY_ONE, &properties, &[("value", "Eye:fov", &zoom)]);
    let vertical = rounded([2.0 * 0.5_f32.atan()]);
    let Projection::Perspective { fov_y, aspect } = bundle.node("Eye").camera.unwrap().projection
    else {
        panic!("it is orthographic");
    };
    assert_eq!((rounded([fov_y]), aspect), (vertical, None));
    assert_eq!(value_at(&bundle.clips[0], ValueProperty::CameraFovY, 0.5), vertical);
}
