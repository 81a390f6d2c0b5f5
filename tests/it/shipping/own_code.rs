//! A user's loader, saver, settings and transformers. None gives the same result if it runs twice.

use serde::{Deserialize, Serialize};

use super::*;

/// A number as text, times [`Gain`]. It ships as `GAUGE` and the product.
#[derive(Clone, Debug, PartialEq)]
pub struct Gauge(pub u32);

impl Asset for Gauge {}

#[derive(Default, Serialize, Deserialize)]
pub struct Gain {
    pub extra: u32,
}

impl Settings for Gain {
    const KEY: &'static str = "gain";
}

pub struct Gauges;

impl Loader for Gauges {
    type Asset = Gauge;

    fn extensions(&self) -> &[&str] {
        &["gauge"]
    }

    async fn load(&self, context: &LoadContext) -> Result<Gauge> {
        let bytes = context.bytes().await?;
        let number = |text: &str| text.parse::<u32>().map_err(Error::malformed);
        Ok(Gauge(match bytes.text()?.strip_prefix("GAUGE") {
            Some(saved) => number(saved)?,
            None => number(&bytes.text()?)? * (1 + context.settings::<Gain>()?.extra),
        }))
    }
}

impl Saver for Gauges {
    type Asset = Gauge;

    fn save(&self, gauge: &Gauge, _: &SaveContext) -> Result<Vec<u8>> {
        Ok(format!("GAUGE{}", gauge.0).into())
    }
}

macro_rules! transformer {
    ($name:ident, |$asset:ident: $type:ty| $change:expr) => {
        pub struct $name;

        impl Transformer for $name {
            type Asset = $type;

            async fn transform(&self, mut $asset: $type, _: &LoadContext) -> Result<$type> {
                $change;
                Ok($asset)
            }
        }
    };
}

transformer!(Halve, |texture: Texture| texture.levels[0][4] /= 2);
transformer!(Brighten, |texture: Texture| texture.levels[0][4] += 3);
transformer!(DimNormals, |texture: Texture| if texture.role == TextureRole::Normal {
    texture.levels[0][5] /= 2;
});
transformer!(Rename, |bundle: SceneBundle| bundle.nodes[0].name.push('!'));
transformer!(Roughen, |material: Material| material.roughness /= 2.0);
transformer!(Stretch, |geometry: Geometry| {
    let positions = geometry.positions().iter().map(|at| at.map(|x| x * 2.0));
    geometry = Geometry::new(Topology::Triangles, positions.collect());
});
transformer!(Increment, |gauge: Gauge| gauge.0 += 1);

/// Like [`gltf`], with its image within it.
pub fn gltf_with_embedded_image() -> String {
    use base64::prelude::*;
    let image = BASE64_STANDARD.encode(png([200, 100, 50, 255]));
    gltf(1.0).replace("../wood.png", &format!("data:image/png;base64,{image}"))
}

/// [`Studio::new`] with a gauge, and with models whose images are embedded or oddly named.
pub fn studio() -> Studio {
    let studio = Studio::new();
    studio.write("speed.gauge", "10");
    studio.write("models/shed.gltf", gltf_with_embedded_image());
    studio.write("models/odd.gltf", gltf(1.0).replace("wood.png", "wood.image"));
    studio.write("wood.image", png([200, 100, 50, 255]));
    studio
}

pub fn game(builder: AssetsBuilder) -> Game {
    let assets = builder.workers(0).build();
    assets.add_loader(Gauges);
    Game { world: World::new(), assets, files: MemorySource::new() }
}

pub fn processor(builder: AssetsBuilder) -> Processor {
    Processor::new(game(builder).assets).with_saver(Gauges)
}

pub fn pack(studio: &Studio, processor: &mut Processor) -> Pack {
    processor.pack(studio.path("game.pack"), &PackOptions::default(), |_| {}).unwrap();
    Pack::open(studio.path("game.pack")).unwrap()
}
