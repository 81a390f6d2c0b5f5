//! Unreal 4 and 5 editor packages: static meshes, textures and materials.

mod bulk;
mod content;
mod description;
mod fields;
mod graph;
mod material;
mod mesh;
mod package;
mod properties;
mod texture;
mod version;

use self::{material::MaterialChain, package::Package, properties::Object};
use crate::base::{
    error::{Error, ErrorKind, Result},
    pose::LocalPose,
};
use crate::import::SceneBuilder;
use crate::load::{context::LoadContext, loader::Loader};
use crate::scene::{Node, Primitive, SRGB_TO_LINEAR, SceneBundle, Semantic, Texture};

pub(super) struct UnrealTextureLoader;

impl Loader for UnrealTextureLoader {
    type Asset = Texture;

    fn extensions(&self) -> &[&str] {
        &["uasset"]
    }

    async fn load(&self, context: &LoadContext) -> Result<Texture> {
        let package = open(context).await?;
        let (class, ..) = package.export(package.asset()?)?;
        if !texture::CLASSES.contains(&&*class) {
            let cause = format_args!("this asset is a {class}, not a texture");
            return Err(Error::new(ErrorKind::WrongType, cause));
        }
        texture::read(&package, context)
    }
}

pub(super) struct UnrealLoader;

impl Loader for UnrealLoader {
    type Asset = SceneBundle;

    fn extensions(&self) -> &[&str] {
        &["uasset"]
    }

    fn recognizes(&self, bytes: &[u8]) -> bool {
        bytes.starts_with(&package::SIGNATURE)
    }

    async fn load(&self, context: &LoadContext) -> Result<SceneBundle> {
        let package = open(context).await?;
        let mut builder = SceneBuilder::new(context);
        builder.textures.keep_unused();
        let (class, name, _) = package.export(package.asset()?)?;
        let name = name.into_owned();
        match &*class {
            "StaticMesh" => add_mesh(&package, &mut builder, context).await?,
            "Material" | "MaterialInstanceConstant" => {
                let chain = MaterialChain::read(Ok(package), context).await;
                let material = chain.into_material(&name, &mut builder);
                builder.add_material(name, material)?;
            }
            class if texture::CLASSES.contains(&class) => {
                builder.textures.add_decoded(&name, Ok(texture::read(&package, context)?));
            }
            class => {
                return Err(Error::unsupported(format_args!(
                    "a {class} is not read; static meshes, textures and materials are"
                )));
            }
        }
        Ok(builder.finish().await)
    }
}

async fn open(context: &LoadContext) -> Result<Package> {
    content::resolve(Package::parse(context.path().clone(), context.bytes().await?)?, context).await
}

async fn add_mesh(
    package: &Package,
    builder: &mut SceneBuilder,
    context: &LoadContext,
) -> Result<()> {
    let asset = &Object::read(package, package.asset()?)?;
    let mut primitives = Vec::new();
    // For each material in the builder, whether it reads vertex colours.
    let mut uses_vertex_colors = Vec::new();
    for mut section in mesh::sections(package, asset, context, &mut builder.warnings)? {
        let package_name = package.package_name_of(section.material).unwrap_or_default();
        let material = match builder.find_material(&package_name) {
            Some(known) => known,
            None => {
                let chain = match &*package_name {
                    "" => MaterialChain::default(),
                    package_name => {
                        MaterialChain::read(
                            content::open(&package.path, package_name, context).await,
                            context,
                        )
                        .await
                    }
                };
                uses_vertex_colors.push(chain.uses_vertex_colors());
                let material = chain
                    .into_material(package_name.rsplit('/').next().unwrap_or_default(), builder);
                builder.add_material(package_name, material)?
            }
        };
        // Set 0 tints the surface, while Unreal's vertex colours are mostly masks.
        for attribute in &mut section.geometry.attributes {
            if attribute.semantic == Semantic::Color(0) && !uses_vertex_colors[material] {
                attribute.semantic = Semantic::Custom("_VERTEX_COLOR".to_owned());
            }
        }
        primitives.push(Primitive::new(section.geometry, Some(material)));
    }
    if let Some(sockets @ 1..) = asset.properties.get::<u32>("Sockets") {
        builder.warnings.add(format_args!("{sockets} sockets are left out"));
    }
    let mesh = builder.add_mesh(&asset.name, &[], primitives)?;
    builder.add_node(Node::new(&*asset.name, None, LocalPose::default()).with_mesh(mesh))?;
    Ok(())
}

/// A colour of four sRGB bytes, blue first, as linear RGBA.
fn linear_color([b, g, r, a]: [u8; 4]) -> [f32; 4] {
    let [r, g, b] = [r, g, b].map(|byte| SRGB_TO_LINEAR[usize::from(byte)]);
    [r, g, b, f32::from(a) / 255.0]
}
