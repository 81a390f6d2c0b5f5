use super::*;

const RED: [u8; 4] = [255, 0, 0, 255];
const BLUE: [u8; 4] = [0, 0, 255, 255];

fn pixels(bundle: &SceneBundle, material: usize, slot: TextureSlot) -> &[[u8; 4]] {
    let binding = bundle.materials[material].texture(slot).unwrap();
    bundle.textures[binding.texture].texture.levels[0].as_chunks().0
}

fn colored(texture: usize) -> Value {
    json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": texture}}})
}

#[test]
fn core_values_and_defaults_are_read() {
    let mut gltf = Gltf::new();
    gltf.json["materials"] = json!([{}, {
        "name": "leaf",
        "pbrMetallicRoughness": {
            "baseColorFactor": [0.1, 0.2, 0.3, 0.4], "metallicFactor": 0.5, "roughnessFactor": 0.6,
        },
        "emissiveFactor": [1, 0.5, 0],
        "alphaMode": "MASK",
        "doubleSided": true,
    }, {"alphaMode": "MASK", "alphaCutoff": 0.25}, {"alphaMode": "BLEND"}]);
    let materials = gltf.load().materials;
    assert_eq!(materials[0], Material::default());
    let leaf = &materials[1];
    assert_eq!(
        (&*leaf.name, leaf.base_color, leaf.double_sided),
        ("leaf", [0.1, 0.2, 0.3, 0.4], true)
    );
    assert_eq!((leaf.metallic, leaf.roughness, leaf.emissive), (0.5, 0.6, [1.0, 0.5, 0.0]));
    let modes = [AlphaMode::Mask(0.5), AlphaMode::Mask(0.25), AlphaMode::Blend];
    assert_eq!([1, 2, 3].map(|i| materials[i].alpha_mode), modes);
}

#[test]
fn extensions_become_typed_values() {
    let mut gltf = Gltf::new();
    gltf.json["materials"] = json!([{"emissiveFactor": [1, 0.5, 0], "extensions": {
        "KHR_materials_anisotropy": {"anisotropyStrength": 0.1, "anisotropyRotation": 0.2},
        "KHR_materials_clearcoat": {"clearcoatFactor": 0.3, "clearcoatRoughnessFactor": 0.4},
        "KHR_materials_diffuse_transmission":
            {"diffuseTransmissionFactor": 0.5, "diffuseTransmissionColorFactor": [0, 1, 0]},
        "KHR_materials_dispersion": {"dispersion": 0.6},
        "KHR_materials_emissive_strength": {"emissiveStrength": 4},
        "KHR_materials_ior": {"ior": 2.4},
        "KHR_materials_iridescence": {"iridescenceFactor": 0.7, "iridescenceThicknessMaximum": 900},
        "KHR_materials_sheen": {"sheenColorFactor": [1, 0, 1], "sheenRoughnessFactor": 0.8},
        "KHR_materials_specular": {"specularFactor": 0.9, "specularColorFactor": [2, 1, 0]},
        "KHR_materials_transmission": {"transmissionFactor": 0.25},
        "KHR_materials_unlit": {},
        "KHR_materials_volume":
            {"thicknessFactor": 3, "attenuationDistance": 5, "attenuationColor": [0, 0, 1]},
    }}]);
    let m = gltf.load().materials.remove(0);
    assert_eq!(m.anisotropy.map(|a| (a.strength, a.rotation)), Some((0.1, 0.2)));
    assert_eq!(m.clearcoat.map(|c| (c.factor, c.roughness)), Some((0.3, 0.4)));
    assert_eq!(m.diffuse_transmission.map(|d| (d.factor, d.color)), Some((0.5, [0.0, 1.0, 0.0])));
    assert_eq!((m.dispersion, m.emissive, m.ior), (0.6, [4.0, 2.0, 0.0], 2.4));
    assert_eq!(
        m.iridescence.map(|i| (i.factor, i.ior, i.thickness)),
        Some((0.7, 1.3, [100.0, 900.0]))
    );
    assert_eq!(m.sheen.map(|s| (s.color, s.roughness)), Some(([1.0, 0.0, 1.0], 0.8)));
    assert_eq!(m.specular.map(|s| (s.factor, s.color)), Some((0.9, [2.0, 1.0, 0.0])));
    assert_eq!((m.transmission, m.unlit), (0.25, true));
    let volume = m.volume.map(|v| (v.thickness, v.attenuation_distance, v.attenuation_color));
    assert_eq!(volume, Some((3.0, Some(5.0), [0.0, 0.0, 1.0])));
    assert!(m.extras.is_empty());
}

#[test]
fn one_image_is_decoded_once_for_each_role_with_its_colour_space() {
    let mut gltf = Gltf::new();
    let info = json!({"index": gltf.texture(&png(&[RED]))});
    gltf.json["materials"] = json!([{"emissiveTexture": info, "occlusionTexture": info, "extensions": {
        "KHR_materials_clearcoat": {"clearcoatNormalTexture": info},
        "KHR_materials_sheen": {"sheenColorTexture": info, "sheenRoughnessTexture": info},
    }}]);
    let bundle = gltf.load();
    assert_eq!(bundle.textures.len(), 3);
    for (slot, role, space) in [
        (TextureSlot::Emissive, TextureRole::Color, ColorSpace::Srgb),
        (TextureSlot::SheenColor, TextureRole::Color, ColorSpace::Srgb),
        (TextureSlot::Occlusion, TextureRole::Data, ColorSpace::Linear),
        (TextureSlot::SheenRoughness, TextureRole::Data, ColorSpace::Linear),
        (TextureSlot::ClearcoatNormal, TextureRole::Normal, ColorSpace::Linear),
    ] {
        let texture = &bundle.textures[bundle.materials[0].texture(slot).unwrap().texture].texture;
        assert_eq!((texture.role, texture.color_space), (role, space), "{slot:?}");
    }
}

#[test]
fn a_binding_has_its_sampler_transform_and_strength() {
    let mut gltf = Gltf::new();
    gltf.texture(&png(&[RED]));
    gltf.json["textures"][0]["sampler"] = json!(0);
    gltf.json["samplers"] =
        json!([{"magFilter": 9728, "minFilter": 9985, "wrapS": 33071, "wrapT": 33648}]);
    let transform = json!({"offset": [0.5, 0], "rotation": 1.5, "scale": [2, 3], "texCoord": 2});
    gltf.json["materials"] = json!([{"normalTexture":
        {"index": 0, "texCoord": 1, "scale": 0.5, "extensions": {"KHR_texture_transform": transform}},
    }]);
    let TextureBinding { uv_set, strength, transform, sampler, .. } =
        gltf.load().materials[0].textures[0];
    assert_eq!((uv_set, strength), (2, 0.5));
    assert_eq!(transform, UvTransform { offset: [0.5, 0.0], rotation: 1.5, scale: [2.0, 3.0] });
    assert_eq!(sampler.wrap, [Wrap::Clamp, Wrap::Mirror]);
    let filters = (sampler.mag_filter, sampler.min_filter, sampler.mip_filter);
    assert_eq!(filters, (Filter::Nearest, Filter::Linear, Some(Filter::Nearest)));
}

#[test]
fn two_models_share_one_texture_asset() {
    let (mut game, mut gltf) = (Game::new(), Gltf::triangle());
    gltf.push("textures", json!({"source": 0}));
    gltf.push("materials", colored(0));
    for (file, uri) in [("a.glb", "old%20wood.png"), ("props/b.glb", "..\\old wood.png")] {
        gltf.json["images"] = json!([{"uri": uri}]);
        game.files.insert(file, gltf.glb());
    }
    game.files.insert("old wood.png", png(&[RED]));
    let first = game.assets.load::<Prefab>("a.glb");
    game.assets.block_on(&first).unwrap();
    // The second model finds the texture only if it does not read the file again.
    game.files.remove("old wood.png");
    let second = game.assets.load::<Prefab>("props/b.glb");
    game.assets.block_on(&second).unwrap();
    let texture = |model: &Handle<Prefab>| {
        game.assets[&game.assets[model].materials()[0]].textures[0].texture.id()
    };
    assert_eq!(texture(&first), texture(&second));
    assert_eq!(game.assets.iter::<Texture>().count(), 1);
}

#[test]
fn each_broken_texture_is_a_warning_and_the_sound_one_stays() {
    let mut gltf = Gltf::triangle();
    gltf.texture(&png(&[RED])[..40]);
    for image in [json!({"uri": "gone.png"}), json!({"uri": "../up.png"}), json!({})] {
        let source = gltf.push("images", image);
        gltf.push("textures", json!({"source": source}));
    }
    gltf.push("textures", json!({}));
    gltf.texture(&png(&[BLUE]));
    gltf.json["materials"] = (0..7).map(colored).collect();
    let bundle = gltf.load();
    let bound: Vec<_> = bundle.materials.iter().map(|material| material.textures.len()).collect();
    assert_eq!(bound, [0, 0, 0, 0, 0, 1, 0]);
    assert_eq!(pixels(&bundle, 5, TextureSlot::BaseColor), [BLUE]);
    let named = ["texture 4", "texture 6", "\"image 0\"", "gone.png", "up.png", "\"image 3\""];
    assert_eq!(bundle.warnings.len(), named.len());
    bundle
        .warnings
        .iter()
        .zip(named)
        .for_each(|(warning, name)| assert!(warning.contains(name), "{warning}"));
}

#[test]
fn webp_is_preferred_and_the_core_image_stands_in_if_it_is_damaged() {
    let webp = encode(&[BLUE], image::ImageFormat::WebP);
    for (image, shown, warnings) in [(&*webp, BLUE, 0), (&webp[..20], RED, 1)] {
        let mut gltf = Gltf::new();
        gltf.texture(&png(&[RED]));
        let view = gltf.view(image);
        let source = gltf.push("images", json!({"bufferView": view}));
        gltf.json["textures"][0]["extensions"] = json!({"EXT_texture_webp": {"source": source}});
        gltf.push("materials", colored(0));
        let bundle = gltf.load();
        assert_eq!(pixels(&bundle, 0, TextureSlot::BaseColor), [shown]);
        assert_eq!((bundle.textures.len(), bundle.warnings.len()), (1, warnings));
    }
}

#[test]
fn images_that_no_material_binds_are_loaded_under_distinct_names() {
    let mut gltf = Gltf::new();
    for (i, color) in [RED, BLUE].into_iter().enumerate() {
        gltf.texture(&png(&[color]));
        gltf.json["images"][i]["name"] = json!("skin");
    }
    let names: Vec<_> = gltf.load().textures.into_iter().map(|entry| entry.name).collect();
    assert_eq!(names, ["skin", "skin (1)"]);
}

#[test]
fn variants_map_to_materials() {
    let mut gltf = Gltf::triangle();
    gltf.json["materials"] = json!([{}, {}]);
    let variants = json!([{"name": "oak"}, {"name": "ash"}, {"name": "elm"}]);
    gltf.json["extensions"] = json!({"KHR_materials_variants": {"variants": variants}});
    let mappings = json!([{"material": 1, "variants": [0, 2]}, {"material": 0, "variants": [1]}]);
    gltf.primitive()["extensions"] = json!({"KHR_materials_variants": {"mappings": mappings}});
    let bundle = gltf.load();
    assert_eq!(bundle.variants, ["oak", "ash", "elm"]);
    assert_eq!(bundle.meshes[0].primitives[0].variants, [(0, 1), (2, 1), (1, 0)]);
}

fn glossy(fields: Value) -> Value {
    json!({"extensions": {"KHR_materials_pbrSpecularGlossiness": fields}})
}

#[test]
fn specular_glossiness_factors_convert_back_to_the_surface_that_they_came_from() {
    let color = [0.8_f32, 0.4, 0.2];
    for metallic in [0.0_f32, 0.5, 1.0] {
        let specular = color.map(|c| 0.04 * (1.0 - metallic) + c * metallic);
        let diffuse = color.map(|c| c * (1.0 - metallic) * 0.96 / (1.0 - specular[0]));
        let mut gltf = Gltf::new();
        let fields =
            json!({"diffuseFactor": diffuse, "specularFactor": specular, "glossinessFactor": 0.75});
        gltf.push("materials", glossy(fields));
        let material = gltf.load().materials.remove(0);
        assert_near(&material.base_color[..3], &color, 0.01);
        assert_near(&[material.metallic, material.roughness], &[metallic, 0.25], 0.01);
    }
}

#[test]
fn specular_glossiness_textures_are_converted_texel_by_texel() {
    let mut gltf = Gltf::new();
    // Matt paint that is half transparent, and polished gold.
    let diffuse = gltf.texture(&png(&[[200, 100, 50, 128], [0, 0, 0, 255]]));
    let specular = gltf.texture(&png(&[[56, 56, 56, 0], [255, 220, 150, 255]]));
    let fields = json!({"diffuseTexture": {"index": diffuse}, "specularGlossinessTexture": {"index": specular}});
    gltf.json["materials"] = json!([glossy(fields.clone()), glossy(fields)]);
    let bundle = gltf.load();
    assert_eq!(
        pixels(&bundle, 0, TextureSlot::BaseColor),
        [[200, 100, 50, 128], [255, 220, 150, 255]]
    );
    assert_eq!(
        pixels(&bundle, 0, TextureSlot::MetallicRoughness),
        [[255, 255, 0, 255], [255, 0, 255, 255]]
    );
    assert_eq!(bundle.materials[0], bundle.materials[1]);

    gltf.json["images"][specular] = json!({"uri": "gone.png"});
    let bundle = gltf.load();
    assert_eq!(pixels(&bundle, 0, TextureSlot::BaseColor)[0], [200, 100, 50, 128]);
    assert_near(&[bundle.materials[0].metallic], &[0.0], 1e-4);
}
