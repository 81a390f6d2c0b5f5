use super::*;

fn painted(before: &str, properties: &str) -> SceneBundle {
    let text = scene(&format!(
        r#"{}{before}[sub_resource type="StandardMaterial3D" id="paint"]
        {properties}
        {BOX}material = SubResource("paint")
        [node name="M" type="MeshInstance3D"]
        mesh = SubResource("box")"#,
        external("1", "res://t.png")
    ));
    import(&[("a.tscn", &text), ("t.png", &png(&[[1, 2, 3, 4]]))]).unwrap()
}

#[test]
fn a_standard_material_gives_linear_values() {
    let bundle = painted(
        "",
        "albedo_color = Color(1, 0.5, 0, 0.5)
        transparency = 2
        cull_mode = 2
        roughness = 0.25
        emission_enabled = true
        emission = Color(1, 0, 0, 1)
        emission_energy_multiplier = 4.0
        rim_enabled = true",
    );
    let material = bundle.material("M");
    assert_eq!(
        (rounded(material.base_color), material.emissive),
        ([1.0, 0.214, 0.0, 0.5], [4.0, 0.0, 0.0])
    );
    assert_eq!((material.metallic, material.roughness), (0.0, 0.25));
    assert_eq!((material.alpha_mode, material.double_sided), (AlphaMode::Mask(0.5), true));
    assert_eq!(bundle.warnings, ["effects of materials are left out: rim_enabled"]);
}

#[test]
fn textures_keep_their_channels_tiling_and_filter() {
    let bundle = painted(
        "",
        r#"albedo_texture = ExtResource("1")
        roughness_texture = ExtResource("1")
        roughness_texture_channel = 3
        uv1_scale = Vector3(3, 2, 1)
        texture_filter = 0
        texture_repeat = false"#,
    );
    assert_eq!(bundle.pixels("M", TextureSlot::BaseColor), [1, 2, 3, 4]);
    assert_eq!(bundle.pixels("M", TextureSlot::MetallicRoughness), [255, 4, 255, 255]);
    let TextureBinding { transform, sampler, .. } = bundle.material("M").textures[0];
    assert_eq!((transform.scale, sampler.wrap), ([3.0, 2.0], [Wrap::Clamp; 2]));
    assert_eq!((sampler.mag_filter, sampler.mip_filter), (Filter::Nearest, None));
}

#[test]
fn an_image_may_be_stored_in_the_scene() {
    let image = r#"[sub_resource type="Image" id="image"]
        data = { "data": PackedByteArray(1, 2, 3), "format": "RGB8", "height": 1, "width": 1 }
        [sub_resource type="ImageTexture" id="texture"]
        image = SubResource("image")
        "#;
    let bundle = painted(image, "albedo_texture = SubResource(\"texture\")");
    assert_eq!(bundle.pixels("M", TextureSlot::BaseColor), [1, 2, 3, 255]);
}
