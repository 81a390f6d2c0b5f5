"""The files that sizes.py loads: `BOMBS` and `SCALE`."""

import base64
import gzip
import io
import json
import struct
import tarfile
import zipfile
import zlib

MIB = 1 << 20


def words(*values):
    return struct.pack(f"<{len(values)}I", *(value & 0xFFFFFFFF for value in values))


def deflated(piece, times, before=b"", wbits=15):
    stream = zlib.compressobj(6, wbits=wbits)
    parts = [stream.compress(before)] + [stream.compress(piece) for _ in range(times)]
    return b"".join(parts) + stream.flush()


def strip(triangles):
    """The points and faces of a band of triangles."""
    points = [(i // 2, i % 2, i % 7) for i in range(triangles + 2)]
    return points, [(i, i + 1 + i % 2, i + 2 - i % 2) for i in range(triangles)]


def packed(kind, rows):
    return b"".join(struct.pack(f"<3{kind}", *row) for row in rows)


# Each case is a dictionary of files, of which the first is loaded.


def png(side):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", deflated(bytes(1 + side // 8), min(side, 16384)))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


def gltf(buffer=bytes(36), accessors=(), **lists):
    document = {
        "asset": {"version": "2.0"},
        "buffers": [{"uri": "a.bin", "byteLength": len(buffer)}],
        "bufferViews": [{"buffer": 0, "byteLength": len(buffer)}],
        "accessors": [{"componentType": 5126, "type": "VEC3", **each} for each in accessors],
    }
    return {"a.gltf": json.dumps(document | lists, separators=(",", ":")), "a.bin": buffer}


def gltf_meshes(accessors, buffer=bytes(36), mode=4, **lists):
    primitives = [{"attributes": {"POSITION": i}, "mode": mode} for i in range(len(accessors))]
    return gltf(
        buffer, accessors, meshes=[{"primitives": primitives}], **{"nodes": [{"mesh": 0}]} | lists
    )


def gltf_images(image, count):
    textures = [{"source": i} for i in range(count)]
    return gltf(image, images=[{"bufferView": 0}] * count, textures=textures)


TRIANGLE = [{"bufferView": 0, "count": 3}]
INSTANCED = {"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": {"attributes": {"SCALE": 0}}}}


def usda(text, metadata=""):
    return f"#usda 1.0\n({metadata})\n{text}"


def usd_levels(levels, prim):
    return {"a.usda": usda("\n".join(prim(level) for level in range(levels)))}


def usd_fan(level, flag=""):
    children = "\n".join(
        f'def "c{i}" ({flag} references = </L{level + 1}>) {{}}' for i in range(10)
    )
    return f'def "L{level}" {{\n{children}\n}}'


def usd_diamond(level):
    return "\n".join(
        f'def "{it}{level}" (references = [</A{level + 1}>, </B{level + 1}>]) {{}}' for it in "AB"
    )


def usd_instancer(level):
    indices = ", ".join(["0"] * 100)
    return f'def PointInstancer "P{level}" {{\nrel prototypes = </P{level + 1}>\nint[] protoIndices = [{indices}]\n}}'


def usd_mesh(triangles):
    points, faces = strip(triangles)
    indices = [corner for face in faces for corner in face]
    lists = f"point3f[] points = {points}\nint[] faceVertexIndices = {indices}\n"
    return f'def Mesh "M" {{\n{lists}int[] faceVertexCounts = {[3] * triangles}\n}}'


def usd_clips(end: float, stride: float) -> dict[str, str]:
    clips = (
        'string templateAssetPath = "c.#.usda"\ndouble templateStartTime = 1\n'
        f"double templateEndTime = {end}\ndouble templateStride = {stride}"
    )
    metadata = f"clips = {{\ndictionary default = {{\n{clips}\n}}\n}}"
    return {"a.usda": usda(f'def Cube "A" ({metadata}) {{\ndouble size\n}}')}


def usdz(piece, times):
    archive = io.BytesIO()
    with (
        zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as package,
        package.open("a.usda", "w") as entry,
    ):
        entry.write(b"#usda 1.0\n")
        for _ in range(times):
            entry.write(piece)
    return {"a.usdz": archive.getvalue()}


def tscn(children, heading="", root=""):
    nodes = "".join(f'[node name="n{i}" parent="." {child}\n' for i, child in enumerate(children))
    return f'[gd_scene format=3]\n{heading}\n[node name="R" type="Node3D"]\n{root}\n{nodes}'


def godot_levels(levels, width, leaf):
    def level(at):
        return tscn(
            ['instance=ExtResource("1")]'] * width, f'[ext_resource path="{at + 1}.tscn" id="1"]'
        )

    return {f"{at}.tscn": level(at) for at in range(levels)} | {f"{levels}.tscn": leaf}


def godot_mesh(resource, nodes=1):
    return tscn(
        ['type="MeshInstance3D"]\nmesh = SubResource("m")'] * nodes,
        f'[sub_resource id="m" {resource}',
    )


def godot_array_mesh(triangles):
    points, faces = strip(triangles)
    vertices, indices = (
        base64.b64encode(it).decode() for it in (packed("f", points), packed("I", faces))
    )
    return godot_mesh(
        f'type="ArrayMesh"]\n_surfaces = [{{"format": 1, "vertex_count": {len(points)}, "index_count": {3 * triangles},'
        f'"vertex_data": PackedByteArray("{vertices}"), "index_data": PackedByteArray("{indices}")}}]'
    )


UNITY = "%YAML 1.1\n%TAG !u! tag:unity3d.com,2011:\n"


def unity_objects(count):
    return UNITY + "".join(
        f"--- !u!1 &{i}\nGameObject:\n  m_Name: n{i}\n--- !u!4 &{i + 1}\nTransform:\n"
        f"  m_GameObject: {{fileID: {i}}}\n  m_Father: {{fileID: {0 if i == 2 else 3}}}\n"
        for i in range(2, 2 * count + 2, 2)
    )


def unity_instances(numbers):
    return UNITY + "".join(
        f"--- !u!1001 &{(i + 1) * 7919 + (number << 32)}\nPrefabInstance:\n"
        f"  m_SourcePrefab: {{fileID: 1, guid: {number:032x}}}\n"
        for i, number in enumerate(numbers)
    )


def unity_project(prefabs):
    metas = {f"{i}.prefab.meta": f"guid: {i:032x}\n" for i in range(len(prefabs))}
    return {f"{i}.prefab": text for i, text in enumerate(prefabs)} | metas


def unity_levels(levels, width):
    return unity_project(
        [unity_instances([at + 1] * width) for at in range(levels)] + [unity_objects(1)]
    )


def unity_mesh(triangles):
    points, faces = strip(triangles)
    return UNITY + (
        f"--- !u!43 &1\nMesh:\n  m_SubMeshes:\n  - indexCount: {3 * triangles}\n  m_IndexFormat: 1\n"
        f"  m_IndexBuffer: {packed('I', faces).hex()}\n  m_VertexData:\n    m_VertexCount: {len(points)}\n"
        f"    m_Channels:\n    - dimension: 3\n    _typelessdata: {packed('f', points).hex()}\n"
    )


def unity_package(name, before, piece, times):
    def header(file, size):
        entry = tarfile.TarInfo(f"{1:032x}/{file}")
        entry.size = size
        return entry.tobuf()

    size = len(before) + len(piece) * times
    start = header("pathname", len(name)) + name.ljust(512, b"\0") + header("asset", size) + before
    return {
        "a.unitypackage": deflated(piece, times, start, 31)
        + gzip.compress(bytes(-size % 512 + 1024))
    }


def fbx_zeros(mebibytes):
    """A binary file whose one mesh has so many zeros for its vertices."""
    data = deflated(bytes(MIB), mebibytes)
    vertices = b"d" + words(mebibytes * MIB // 24 * 3, 1, len(data)) + data
    names = b"".join(b"S" + words(len(text)) + text for text in (b"m\0\1Geometry", b"Mesh"))
    nested = [
        (b"Objects", 0, b""),
        (b"Geometry", 3, b"L" + words(1, 0) + names),
        (b"Vertices", 1, vertices),
    ]
    end = 27 + sum(13 + len(name) + len(values) for name, _, values in nested)
    records = [
        words(end + 13 * (2 - depth), count, len(values)) + bytes([len(name)]) + name + values
        for depth, (name, count, values) in enumerate(nested)
    ]
    return {"a.fbx": b"Kaydara FBX Binary  \0\x1a\0" + words(7400) + b"".join(records) + bytes(39)}


def fbx(triangles, nodes):
    points, faces = strip(triangles)
    vertices = ",".join(str(number) for point in points for number in point)
    indices = ",".join(f"{a},{b},{~c}" for a, b, c in faces)
    ids = range(2, nodes + 2)
    return {
        "a.fbx": 'FBXHeaderExtension: {\nFBXVersion: 7400\n}\nObjects: {\nGeometry: 1, "Geometry::m", "Mesh" {\n'
        f"Vertices: *{3 * len(points)} {{\na: {vertices}\n}}\nPolygonVertexIndex: *{3 * triangles} {{\na: {indices}\n}}\n}}\n"
        + "".join(f'Model: {i}, "Model::n{i}", "Mesh" {{\n}}\n' for i in ids)
        + "}\nConnections: {\n"
        + "".join(f'C: "OO",{i},0\nC: "OO",1,{i}\n' for i in ids)
        + "}\n"
    }


def obj(triangles, head=lambda face: ""):
    points, faces = strip(triangles)
    vertices = "".join(f"v {x} {y} {z}\n" for x, y, z in points)
    return {
        "a.obj": vertices
        + "".join(f"{head(i)}f {a + 1} {b + 1} {c + 1}\n" for i, (a, b, c) in enumerate(faces))
    }


def uasset(stored, size):
    """A static mesh of Unreal 4.18 whose raw mesh is one zlib chunk."""
    names = ["None", "StaticMesh", "SourceModels", "ArrayProperty", "StructProperty"]
    table = b"".join(words(len(name) + 1) + name.encode() + bytes(5) for name in names)
    models = words(1, 2, 0, 4, 0, 8, 0, 0, 0) + bytes(17) + words(0, 0)
    bulk = struct.pack("<6Q", 0x9E2A83C1, size, len(stored), size, len(stored), size) + stored
    body = words(2, 0, 3, 0, len(models), 0, 4, 0) + b"\0" + models + words(0, 0, 0) + bytes(42)
    body += words(2, size, len(bulk), 0, 0) + bulk
    imports = 256 + len(table)
    header = words(
        0x9E2A83C1,
        -7,
        864,
        514,
        0,
        0,
        0,
        0,
        0,
        len(names),
        256,
        0,
        0,
        1,
        imports + 28,
        1,
        imports,
        imports + 72,
    )
    tables = (
        table + bytes(20) + words(1, 0) + words(-1, 0, 0, 0, 1, 0, 0, len(body), 0, imports + 72, 0)
    )
    return {"a.uasset": header.ljust(256, b"\0") + tables + body}


def unreal_mesh(triangles):
    points, faces = strip(triangles)
    data = (
        words(1, 0, 0, 0, len(points))
        + packed("f", points)
        + words(3 * triangles)
        + packed("I", faces)
        + bytes(48)
    )
    return uasset(zlib.compress(data, 1), len(data))


def scene(entities):
    return json.dumps({"format": "hecs-assets/scene", "version": 1, "entities": entities})


def scene_levels(levels, width):
    files = {f"{at}.scene": scene([{"model": f"{at + 1}.scene"}] * width) for at in range(levels)}
    return files | {f"{levels}.scene": scene([{}])}


BOMBS = {
    "a file of 3 GiB": lambda: {"a.glb": 3 << 30},
    "glTF: an accessor of 4 billion zeros": lambda: gltf_meshes([{"count": 4 << 30}]),
    "glTF: 40 million zeros that need normals": lambda: gltf_meshes([{"count": 39_999_999}]),
    "glTF: 2,000 accessors over one buffer": lambda: gltf_meshes(
        [{"bufferView": 0, "count": 87381}] * 2000, bytes(MIB), 0
    ),
    "glTF: 20 million instances": lambda: gltf_meshes([{"count": 20_000_001}], nodes=[INSTANCED]),
    "glTF: 3,000 nodes of 3,000 primitives": lambda: gltf_meshes(
        TRIANGLE * 3000, nodes=[{"mesh": 0}] * 3000
    ),
    "glTF: 5 million empty materials": lambda: gltf(materials=[{}] * 5_000_000),
    "glTF: an image of 100,000 pixels a side": lambda: gltf_images(png(100_000), 1),
    "glTF: 100 images of 8,192 pixels a side": lambda: gltf_images(png(8192), 100),
    "USD: references that multiply tenfold": lambda: usd_levels(12, usd_fan),
    "USD: instances that multiply tenfold": lambda: usd_levels(
        12, lambda at: usd_fan(at, "instanceable = true;")
    ),
    "USD: references that double in one prim": lambda: usd_levels(40, usd_diamond),
    "USD: point instancers of point instancers": lambda: {
        "a.usda": usd_levels(8, usd_instancer)["a.usda"] + '\ndef Cube "P8" {}'
    },
    "USD: sublayers that double": lambda: {
        f"{it}{at}.usda": usda("", f"subLayers = [@a{at + 1}.usda@, @b{at + 1}.usda@]")
        for at in range(40)
        for it in "ab"
    },
    "USD: a chain of 200 files": lambda: {
        f"{at}.usda": usda(f'def "A" (references = @{at + 1}.usda@</A>) {{}}') for at in range(200)
    },
    "USD: 50,000 prims under a long name": lambda: {
        "a.usda": usda(
            f'def "{"a" * MIB}" {{' + "".join(f'def "c{i}" {{}}\n' for i in range(50_000)) + "}"
        )
    },
    "USD: a template of 10 billion clips": lambda: usd_clips(1e10, 1),
    "USD: clips a billionth apart": lambda: usd_clips(2, 1e-9),
    "USD: a package of 1.5 GiB": lambda: usdz(b" " * MIB, 1536),
    "USD: a package of 200 MiB of prims": lambda: usdz(b'def"a"{}' * (MIB // 8), 200),
    "Godot: scenes that multiply tenfold": lambda: godot_levels(12, 10, tscn([])),
    "Godot: 1 MiB of metadata, 100,000 times": lambda: godot_levels(
        5, 10, tscn([], root=f'metadata/a = "{"a" * MIB}"')
    ),
    "Godot: a chain of 200 scenes": lambda: godot_levels(200, 1, tscn([])),
    "Godot: a sphere of 10 billion faces": lambda: {
        "a.tscn": godot_mesh('type="SphereMesh"]\nrings = 100000\nradial_segments = 100000')
    },
    "Godot: a compressed resource of 4 GiB": lambda: {"a.res": b"RSCC" + words(2, 4096, -1)},
    "Unity: prefabs that multiply tenfold": lambda: unity_levels(12, 10),
    "Unity: a chain of 200 prefabs": lambda: unity_levels(200, 1),
    "Unity: a package of 1.5 GiB": lambda: unity_package(b"a.bin", b"", bytes(MIB), 1536),
    "Unity: a package of 300 MiB of YAML": lambda: unity_package(
        b"a.prefab", (UNITY + "--- !u!1 &1\nGameObject:\n").encode(), b"- 0\n" * (MIB // 4), 300
    ),
    "Unity: a package of 300 MiB of OBJ": lambda: unity_package(
        b"a.obj", b"v 0 0 0\n", b"f 1 1 1\n" * (MIB // 8), 300
    ),
    "FBX: an array of 1.5 GiB": lambda: fbx_zeros(1536),
    "FBX: an array of 720 MiB": lambda: fbx_zeros(720),
    "Unreal: bulk data of 1.5 GiB": lambda: uasset(b"", 1536 * MIB),
    "Unreal: a mesh of 400 MiB of zeros": lambda: uasset(deflated(bytes(MIB), 400), 400 * MIB),
    "Saved scenes that multiply tenfold": lambda: scene_levels(12, 10),
    "Saved scenes in a chain of 200": lambda: scene_levels(200, 1),
}

TRIANGLES, NODES, FILES = 50_000, 2000, 100

SCALE = {
    "glTF triangles": (
        TRIANGLES,
        lambda n: gltf_meshes([{"bufferView": 0, "count": n + 2}], packed("f", strip(n)[0]), 5),
    ),
    "glTF nodes": (
        NODES,
        lambda n: gltf_meshes(TRIANGLE, nodes=[{"mesh": 0, "name": f"n{i}"} for i in range(n)]),
    ),
    "glTF primitives": (NODES, lambda n: gltf_meshes(TRIANGLE * n)),
    "USD triangles": (TRIANGLES, lambda n: {"a.usda": usda(usd_mesh(n))}),
    "USD prims": (NODES, lambda n: usd_levels(n, lambda i: f'def Cube "n{i}" {{}}')),
    "USD references": (
        NODES,
        lambda n: {
            "a.usda": usda(
                "".join(f'def "n{i}" (references = @b.usda@</M>) {{}}\n' for i in range(n))
            ),
            "b.usda": usda(usd_mesh(1)),
        },
    ),
    "USD files": (
        FILES,
        lambda n: {
            "a.usda": usda(
                "".join(f'def "n{i}" (references = @{i}.usda@</M>) {{}}\n' for i in range(n))
            )
        }
        | {f"{i}.usda": usda(usd_mesh(1)) for i in range(n)},
    ),
    "FBX triangles": (TRIANGLES, lambda n: fbx(n, 1)),
    "FBX nodes": (NODES, lambda n: fbx(1, n)),
    "OBJ triangles": (TRIANGLES, obj),
    "OBJ objects": (
        NODES,
        lambda n: {
            "a.obj": "".join(
                f"o n{i}\nusemtl m{i}\nv 0 0 {i}\nv 1 0 0\nv 0 1 0\nf -3 -2 -1\n" for i in range(n)
            )
        },
    ),
    "OBJ groups over shared vertices": (NODES, lambda n: obj(n, lambda i: f"g n{i}\n")),
    "Godot triangles": (TRIANGLES, lambda n: {"a.tscn": godot_array_mesh(n)}),
    "Godot nodes": (NODES, lambda n: {"a.tscn": godot_mesh('type="BoxMesh"]', n)}),
    "Godot files": (
        FILES,
        lambda n: {
            "a.tscn": tscn(
                [f'instance=ExtResource("{i}")]' for i in range(n)],
                "".join(f'[ext_resource path="{i}.tscn" id="{i}"]' for i in range(n)),
            )
        }
        | {f"{i}.tscn": godot_array_mesh(1) for i in range(n)},
    ),
    "Unity triangles": (TRIANGLES, lambda n: {"a.asset": unity_mesh(n)}),
    "Unity objects": (NODES, lambda n: {"a.prefab": unity_objects(n)}),
    "Unity files": (
        FILES,
        lambda n: unity_project([unity_instances(range(1, n + 1))] + [unity_objects(2)] * n),
    ),
    "Unreal triangles": (TRIANGLES, unreal_mesh),
    "Saved scene entities": (
        NODES,
        lambda n: {"a.scene": scene([{"name": f"n{i}"} for i in range(n)])},
    ),
}
