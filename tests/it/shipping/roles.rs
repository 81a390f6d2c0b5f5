//! A texture with mips, asked for in a role that nothing needed when it was packed.

use super::*;

const ROLES: [TextureRole; 3] = [TextureRole::Color, TextureRole::Normal, TextureRole::Data];

fn in_role(file: &str, role: TextureRole) -> Request {
    Request::new(file).with_settings(&TextureSettings::new(role))
}

fn packed_with_mips(studio: &Studio, textures: TextureEncoding) -> Game {
    let mut settings = ProcessSettings::default();
    settings.mips = true;
    settings.textures = textures;
    let mut processor = Processor::new(studio.builder().settings(&settings).build());
    processor.pack(studio.path("game.pack"), &PackOptions::default(), |_| {}).unwrap();
    Game::over(Pack::open(studio.path("game.pack")).unwrap())
}

fn loose_with_mips(studio: &Studio, request: Request) -> Texture {
    let mut texture = Game::over(studio.folder()).fetch::<Texture>(request).unwrap();
    texture.generate_mips().unwrap();
    texture
}

#[test]
fn an_uncompressed_texture_has_the_mips_of_whichever_role_is_asked_for() {
    let studio = Studio::new();
    studio.write("unused.png", png([200, 100, 50, 128]));
    let mut game = packed_with_mips(&studio, TextureEncoding::Pixels);
    for file in ["wood.png", "unused.png"] {
        let packed = ROLES.map(|role| game.fetch::<Texture>(in_role(file, role)).unwrap());
        assert_eq!(packed, ROLES.map(|role| loose_with_mips(&studio, in_role(file, role))));
        assert_ne!(packed[0].levels[1], packed[1].levels[1]);
        assert_ne!(packed[1].levels[1], packed[2].levels[1]);
    }
}

#[test]
fn block_compressed_mips_of_another_role_are_refused_until_the_sidecar_names_it() {
    for (role, name) in [(TextureRole::Normal, "Normal"), (TextureRole::Color, "Color")] {
        // The only model uses the image as data.
        let studio = Studio::empty();
        studio.write("models/hut.gltf", gltf(1.0).replace("baseColor", "metallicRoughness"));
        studio.write("models/wall.bin", wall(1.0));
        studio.write("wood.png", png([200, 100, 50, 255]));
        let request = || in_role("wood.png", role);
        let mut game = packed_with_mips(&studio, TextureEncoding::Bc7);
        let error = game.fetch::<Texture>(request()).unwrap_err();
        let advice = format!(r#""texture": {{"role": "{name}"}}"#);
        let expected = format!(
            "wood.png: it was not packed in this role; put {advice} into the \"settings\" of \
             wood.png.hecs, and pack again"
        );
        assert_eq!((error.kind(), error.to_string()), (ErrorKind::Processed, expected));

        let stamp = r#""format": "hecs-assets/sidecar", "version": 1"#;
        studio.write("wood.png.hecs", format!(r#"{{{stamp}, "settings": {{{advice}}}}}"#));
        let mut game = packed_with_mips(&studio, TextureEncoding::Bc7);
        for request in [request(), in_role("wood.png", TextureRole::Data)] {
            let expected = loose_with_mips(&studio, request.clone()).compressed(TextureFormat::Bc7);
            assert_eq!(game.fetch::<Texture>(request), expected);
        }
    }
}
