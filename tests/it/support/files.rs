//! Real files, built in code.

/// An image of one pixel.
pub fn png(pixel: [u8; 4]) -> Vec<u8> {
    let mut file = std::io::Cursor::new(Vec::new());
    let image = image::RgbaImage::from_pixel(1, 1, image::Rgba(pixel));
    image.write_to(&mut file, image::ImageFormat::Png).unwrap();
    file.into_inner()
}

/// The buffer for [`gltf`]: a triangle of this size, then one key frame.
pub fn buffer(size: f32) -> Vec<u8> {
    let numbers = [0.0, 0.0, 0.0, size, 0.0, 0.0, 0.0, size, 0.0, 0.0];
    numbers.iter().flat_map(|number: &f32| number.to_le_bytes()).collect()
}

/// A node `hull` with a mesh `plate` and a clip `rest`, whose buffer and image are at these URIs.
pub fn gltf(buffer: &str, image: &str) -> String {
    let accessor = |offset, count, shape| serde_json::json!({ "bufferView": 0, "byteOffset": offset, "componentType": 5126, "count": count, "type": shape });
    let document = serde_json::json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0] }],
        "nodes": [{ "name": "hull", "mesh": 0 }],
        "meshes": [{
            "name": "plate",
            "primitives": [{ "attributes": { "POSITION": 0, "TEXCOORD_0": 3 }, "material": 0 }],
        }],
        "materials": [{ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } } }],
        "textures": [{ "source": 0 }],
        "images": [{ "uri": image }],
        "animations": [{
            "name": "rest",
            "channels": [{ "sampler": 0, "target": { "node": 0, "path": "translation" } }],
            "samplers": [{ "input": 1, "output": 2 }],
        }],
        "accessors": [
            accessor(0, 3, "VEC3"),
            accessor(36, 1, "SCALAR"),
            accessor(0, 1, "VEC3"),
            accessor(0, 3, "VEC2"),
        ],
        "bufferViews": [{ "buffer": 0, "byteLength": 40 }],
        "buffers": [{ "uri": buffer, "byteLength": 40 }],
    });
    document.to_string()
}
