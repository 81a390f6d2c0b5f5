//! A forward renderer that knows no entity: it reads `render::tables` and `Assets::take_uploads`.

mod geometry;
mod material;
mod pipelines;
mod storage;
mod texture;

use std::collections::HashMap;

use hecs_assets::{
    Assets,
    glam::{DMat4, DQuat, DVec3, Vec3},
    hecs::World,
    render::{self, Change, MeshRow, Upload},
};

use crate::gpu::Gpu;
use geometry::GpuGeometry;
use material::GpuMaterial;
use pipelines::{DEPTH, Pipelines, SAMPLES, Variant};
use storage::Storage;
use texture::Textures;
pub use texture::block_formats;

const BACKGROUND: wgpu::Color = wgpu::Color { r: 0.07, g: 0.075, b: 0.09, a: 1.0 };

pub struct Camera {
    /// In the world.
    pub eye: DVec3,
    /// Unturned, it looks along -Z.
    pub rotation: DQuat,
    /// To a depth of 1 for what is nearest.
    pub projection: DMat4,
}

pub struct Renderer {
    gpu: Gpu,
    pipelines: Pipelines,
    /// These three are by `AssetId::index`, as mesh rows name them.
    geometries: HashMap<u32, GpuGeometry>,
    materials: HashMap<u32, GpuMaterial>,
    textures: Textures,
    /// The transforms, meshes, joints and weights.
    tables: [Storage; 4],
    origin: DVec3,
    /// The mesh row of each instance: those of `opaque`, then those of `translucent`.
    instances: Storage,
    /// Runs of instances that are drawn by one call, each with its length.
    opaque: Vec<(MeshRow, u32)>,
    /// Each with its index and its centre.
    translucent: Vec<(MeshRow, u32, Vec3)>,
    camera: wgpu::Buffer,
    /// Multisampled colour and depth.
    attachments: Option<[wgpu::TextureView; 2]>,
}

impl Renderer {
    pub fn new(gpu: &Gpu, format: wgpu::TextureFormat) -> Self {
        Self {
            gpu: gpu.clone(),
            pipelines: Pipelines::new(&gpu.device, format),
            geometries: HashMap::new(),
            materials: HashMap::new(),
            textures: Textures::new(gpu),
            tables: std::array::from_fn(|_| Storage::new(gpu)),
            origin: DVec3::ZERO,
            instances: Storage::new(gpu),
            opaque: Vec::new(),
            translucent: Vec::new(),
            camera: gpu.buffer(128, wgpu::BufferUsages::UNIFORM),
            attachments: None,
        }
    }

    /// Copies to the GPU what has changed. Runs after `systems::update`.
    pub fn update(&mut self, world: &mut World, assets: &mut Assets, budget: usize) {
        let uploads = assets.take_uploads(budget);
        uploads.iter().for_each(|&upload| self.upload(upload, assets));

        let (gpu, tables) = (&self.gpu, render::tables(world, assets));
        let [transforms, meshes, joints, weights] = &mut self.tables;
        transforms.follow(gpu, &mut tables.transforms);
        joints.follow(gpu, &mut tables.joints);
        weights.follow(gpu, &mut tables.weights);
        if meshes.follow(gpu, &mut tables.meshes) || !uploads.is_empty() {
            self.batch(&tables.meshes);
        }
        self.origin = tables.origin();
        for (mesh, _, centre) in &mut self.translucent {
            let pose = tables.transforms[mesh.transform as usize].to_affine();
            *centre = pose.transform_point3(self.geometries[&mesh.geometry].centre);
        }
    }

    /// Inserting drops the GPU objects of an earlier upload, which releases them.
    fn upload(&mut self, upload: Upload, assets: &mut Assets) {
        let (gpu, layouts) = (&self.gpu, &self.pipelines);
        match upload {
            Upload::Geometry(id, Change::Freed) => drop(self.geometries.remove(&id.index())),
            Upload::Geometry(id, _) => {
                self.geometries.remove(&id.index());
                let geometry = GpuGeometry::new(gpu, &layouts.geometry, &assets[id]);
                self.geometries.extend(geometry.map(|geometry| (id.index(), geometry)));
                assets.drop_cpu_copy(id);
            }
            Upload::Texture(id, Change::Freed) => self.textures.remove(id),
            Upload::Texture(id, _) => {
                self.textures.insert(gpu, id, &assets[id]);
                assets.drop_cpu_copy(id);
            }
            Upload::Material(id, Change::Freed) => drop(self.materials.remove(&id.index())),
            Upload::Material(id, _) => {
                let material =
                    GpuMaterial::new(gpu, &layouts.material, &assets[id], &mut self.textures);
                self.materials.insert(id.index(), material);
            }
            _ => {}
        }
    }

    /// Groups the rows whose geometry and material have been uploaded.
    fn batch(&mut self, meshes: &[MeshRow]) {
        let mut opaque = Vec::new();
        self.translucent.clear();
        for (index, &mesh) in (0..).zip(meshes) {
            match self.materials.get(&mesh.material) {
                _ if !self.geometries.contains_key(&mesh.geometry) => {}
                Some(material) if material.is_opaque() => opaque.push(index),
                Some(_) => self.translucent.push((mesh, index, Vec3::ZERO)),
                None => {}
            }
        }
        let key = |&index: &u32| {
            let mesh = &meshes[index as usize];
            (mesh.is_mirrored(), mesh.material, mesh.geometry)
        };
        opaque.sort_by_key(key);
        let runs = opaque.chunk_by(|a, b| key(a) == key(b));
        self.opaque = runs.map(|run| (meshes[run[0] as usize], run.len() as u32)).collect();
        self.instances.reserve(&self.gpu, 4 * meshes.len());
        self.instances.write(&self.gpu, 0, &opaque);
    }

    pub fn draw(&mut self, target: &wgpu::TextureView, camera: &Camera) {
        // In `f64` until the origin is subtracted, as the transform rows are.
        let eye = camera.eye - self.origin;
        let to_world = DMat4::from_rotation_translation(camera.rotation, eye);
        let uniform = [camera.projection * to_world.inverse(), to_world].map(|m| m.as_mat4());
        self.gpu.queue.write_buffer(&self.camera, 0, bytemuck::bytes_of(&uniform));

        let distance = |centre: &Vec3| centre.distance_squared(eye.as_vec3());
        self.translucent.sort_by(|a, b| distance(&b.2).total_cmp(&distance(&a.2)));
        let far_to_near: Vec<_> = self.translucent.iter().map(|entry| entry.1).collect();
        let opaque: u32 = self.opaque.iter().map(|run| run.1).sum();
        self.instances.write(&self.gpu, opaque as usize, &far_to_near);

        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        let mut pass = self.begin(&mut encoder, target);
        let buffers = self.tables.iter().chain([&self.instances]).map(|storage| &storage.buffer);
        let buffers =
            [&self.camera].into_iter().chain(buffers).map(wgpu::Buffer::as_entire_binding);
        pass.set_bind_group(0, &self.gpu.bind(&self.pipelines.frame, buffers), &[]);

        let singly = self.translucent.iter().map(|entry| (entry.0, 1));
        let mut first = 0;
        for (mesh, count) in self.opaque.iter().copied().chain(singly) {
            let geometry = &self.geometries[&mesh.geometry];
            let material = &self.materials[&mesh.material];
            pass.set_bind_group(1, &material.group, &[]);
            for &layer in material.layers {
                let variant = Variant {
                    layer,
                    topology: geometry.topology,
                    double_sided: material.double_sided,
                    mirrored: mesh.is_mirrored(),
                };
                pass.set_pipeline(self.pipelines.get(&self.gpu.device, variant));
                geometry.draw(&mut pass, first..first + count);
            }
            first += count;
        }
        drop(pass);
        self.gpu.queue.submit([encoder.finish()]);
    }

    fn begin<'a>(
        &mut self,
        encoder: &'a mut wgpu::CommandEncoder,
        target: &wgpu::TextureView,
    ) -> wgpu::RenderPass<'a> {
        let texture = target.texture();
        self.attachments.take_if(|[color, _]| color.texture().size() != texture.size());
        let [color, depth] = self.attachments.get_or_insert_with(|| {
            let (size, usage) = ([texture.width(), texture.height()], wgpu::TextureUsages::empty());
            [texture.format(), DEPTH].map(|format| self.gpu.target(size, format, SAMPLES, usage))
        });
        let store = wgpu::StoreOp::Discard;
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: color,
                depth_slice: None,
                resolve_target: Some(target),
                ops: wgpu::Operations { load: wgpu::LoadOp::Clear(BACKGROUND), store },
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: depth,
                depth_ops: Some(wgpu::Operations { load: wgpu::LoadOp::Clear(0.0), store }),
                stencil_ops: None,
            }),
            ..Default::default()
        })
    }
}
