"""The cases of `SCALE` that have many layers, materials or skins."""

from collections.abc import Callable

from sized_inputs import UNITY, fbx, png, tscn, unity_mesh, usd_mesh, usda

Files = dict[str, str | bytes]
LAYERS, PARTS = 100, 300
IDENTITY = "((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))"


def each(count: int, text: Callable[[int], str]) -> str:
    return "".join(text(i) + "\n" for i in range(count))


def usd_files(count: int, prim: Callable[[int], str]) -> Files:
    leaves = {f"{i}.usda": usda(usd_mesh(1)) for i in range(count)}
    return {"a.usda": usda(each(count, prim))} | leaves


def usd_nested_files(count: int) -> Files:
    """Each asset is a file whose variant has a payload, as production pipelines lay them out."""

    def asset(i: int) -> str:
        variants = f'variantSet "lod" = {{\n"high" (payload = @{i}.usda@</M>) {{}}\n}}'
        metadata = 'variants = { string lod = "high" }\nprepend variantSets = "lod"'
        return usda(f'def "A" ({metadata}) {{\n{variants}\n}}')

    files = usd_files(count, lambda i: f'def "n{i}" (references = @asset{i}.usda@</A>) {{}}')
    return files | {f"asset{i}.usda": asset(i) for i in range(count)}


def usd_sublayers(count: int, prim: Callable[[int], str]) -> Files:
    names = ", ".join(f"@{i}.usda@" for i in range(count))
    layers = {f"{i}.usda": usda(prim(i)) for i in range(count)}
    return {"a.usda": usda("", f"subLayers = [{names}]")} | layers


def usd_material(i: int) -> str:
    return (
        f'def Material "m{i}" {{\ntoken outputs:surface.connect = </m{i}/s.outputs:surface>\n'
        'def Shader "s" {\nuniform token info:id = "UsdPreviewSurface"\n'
        f"float inputs:roughness = 0.{i}\ntoken outputs:surface\n}}\n}}\n"
        f'def Cube "n{i}" {{\nrel material:binding = </m{i}>\n}}'
    )


def usd_subsets(count: int) -> Files:
    def subset(i: int) -> str:
        return (
            f'def GeomSubset "s{i}" {{\nuniform token familyName = "materialBind"\n'
            f"int[] indices = [{i}]\nrel material:binding = </m{i}>\n}}"
        )

    return {
        "a.usda": usda(f"{each(count, usd_material)}{usd_mesh(count)[:-1]}{each(count, subset)}}}")
    }


def usd_skin(i: int) -> str:
    binding = (
        f"rel skel:skeleton = </r{i}/s>\n"
        'int[] primvars:skel:jointIndices = [0, 0, 0] (interpolation = "vertex")\n'
        'float[] primvars:skel:jointWeights = [1, 1, 1] (interpolation = "vertex")\n}'
    )
    return (
        f'def SkelRoot "r{i}" {{\ndef Skeleton "s" {{\nuniform token[] joints = ["j"]\n'
        f"uniform matrix4d[] bindTransforms = [{IDENTITY}]\n}}\n{usd_mesh(1)[:-1]}{binding}\n}}"
    )


def fbx_with(files: Files, objects: str, links: str) -> Files:
    text = str(files["a.fbx"]).replace("}\nConnections: {\n", f"{objects}}}\nConnections: {{\n")
    return {"a.fbx": text[:-2] + links + "}\n"}


def fbx_material(i: int) -> str:
    return f'Material: {10**6 + i}, "Material::m{i}", "" {{\n}}'


def fbx_materials(count: int) -> Files:
    links = each(count, lambda i: f'C: "OO",{10**6 + i},{i + 2}')
    return fbx_with(fbx(1, count), each(count, fbx_material), links)


def fbx_materials_of_one_mesh(count: int) -> Files:
    indices = ",".join(map(str, range(count)))
    layer = (
        'LayerElementMaterial: 0 {\nMappingInformationType: "ByPolygon"\n'
        f'ReferenceInformationType: "IndexToDirect"\nMaterials: *{count} {{\na: {indices}\n}}\n}}\n'
    )
    text = fbx(count, 1)["a.fbx"].replace("PolygonVertexIndex", layer + "PolygonVertexIndex")
    links = each(count, lambda i: f'C: "OO",{10**6 + i},2')
    return fbx_with({"a.fbx": text}, each(count, fbx_material), links)


def fbx_skins(count: int) -> Files:
    def objects(i: int) -> str:
        return (
            f'Model: {5 * i + 10}, "Model::n{i}", "Mesh" {{\n}}\n'
            f'Geometry: {5 * i + 11}, "Geometry::g", "Mesh" {{\n'
            "Vertices: *9 {\na: 0,0,0,1,0,0,0,1,0\n}\nPolygonVertexIndex: *3 {\na: 0,1,-3\n}\n}\n"
            f'Deformer: {5 * i + 12}, "Deformer::s", "Skin" {{\n}}\n'
            f'Deformer: {5 * i + 13}, "SubDeformer::c", "Cluster" {{\n'
            "Indexes: *3 {\na: 0,1,2\n}\nWeights: *3 {\na: 1,1,1\n}\n}\n"
            f'Model: {5 * i + 14}, "Model::b{i}", "LimbNode" {{\n}}'
        )

    def links(i: int) -> str:
        chain = each(4, lambda step: f'C: "OO",{5 * i + 11 + step},{5 * i + 10 + step}')
        return f'{chain}C: "OO",{5 * i + 10},0\nC: "OO",{5 * i + 14},0'

    return fbx_with(fbx(1, 1), each(count, objects), each(count, links))


def obj_materials(count: int, head: str) -> Files:
    faces = each(
        count, lambda i: f"{head.format(i)}usemtl m{i}\nv 0 0 {i}\nv 1 0 0\nv 0 1 0\nf -3 -2 -1"
    )
    library = each(count, lambda i: f"newmtl m{i}\nKd 0.{i} 0 0")
    return {"a.obj": "mtllib a.mtl\n" + faces, "a.mtl": library}


def obj_textures(count: int) -> Files:
    library = each(count, lambda i: f"newmtl m{i}\nmap_Kd {i}.png")
    images = {f"{i}.png": png(1) for i in range(count)}
    return obj_materials(count, "") | {"a.mtl": library} | images


def godot_materials(count: int) -> Files:
    mesh = 'type="MeshInstance3D"]\nmesh = SubResource("m")\nmaterial_override = '
    materials = each(
        count, lambda i: f'[sub_resource type="StandardMaterial3D" id="{i}"]\nroughness = 0.{i}'
    )
    nodes = [f'{mesh}SubResource("{i}")' for i in range(count)]
    return {"a.tscn": tscn(nodes, materials + '[sub_resource type="BoxMesh" id="m"]')}


def godot_skins(count: int, share_skeleton: bool) -> Files:
    data = {"vertex_data": [0] * 36, "skin_data": ([0] * 8 + [255, 255] + [0] * 6) * 3}
    arrays = ", ".join(f'"{key}": PackedByteArray({str(it)[1:-1]})' for key, it in data.items())
    mesh = (
        '[sub_resource type="ArrayMesh" id="m"]\n'
        f'_surfaces = [{{"format": 3073, "vertex_count": 3, {arrays}}}]\n'
    )
    skins = each(
        count, lambda i: f'[sub_resource type="Skin" id="{i}"]\nbind_count = 1\nbind/0/bone = 0'
    )
    if share_skeleton:
        bones = each(count, lambda i: f'bones/{i}/name = "b{i}"')
        meshes = each(
            count,
            lambda i: (
                f'[node name="m{i}" type="MeshInstance3D" parent="n0"]\n'
                f'mesh = SubResource("m")\nskin = SubResource("{i}")'
            ),
        )
        return {"a.tscn": tscn([f'type="Skeleton3D"]\n{bones}{meshes}'], mesh + skins)}
    nodes = [
        'type="Skeleton3D"]\nbones/0/name = "b"\n'
        f'[node name="m" type="MeshInstance3D" parent="n{i}"]\n'
        f'mesh = SubResource("m")\nskin = SubResource("{i}")'
        for i in range(count)
    ]
    return {"a.tscn": tscn(nodes, mesh + skins)}


def unity_object(i: int, renderer: int, fields: str) -> str:
    owner = f"  m_GameObject: {{fileID: {4 * i + 4}}}\n"
    return (
        f"--- !u!1 &{4 * i + 4}\nGameObject:\n  m_Name: n{i}\n"
        f"--- !u!4 &{4 * i + 5}\nTransform:\n{owner}"
        f"--- !u!{renderer} &{4 * i + 6}\nRenderer:\n{owner}  m_Mesh: {{fileID: 1}}\n{fields}"
    )


def unity_materials(count: int) -> Files:
    def fields(i: int) -> str:
        return f"  m_Materials:\n  - {{fileID: 2100000, guid: {i + 1:032x}}}"

    material = UNITY + "--- !u!21 &2100000\nMaterial:\n  m_Name: m\n"
    return (
        {"a.prefab": unity_mesh(1) + each(count, lambda i: unity_object(i, 23, fields(i)))}
        | {f"{i}.mat": material for i in range(count)}
        | {f"{i}.mat.meta": f"guid: {i + 1:032x}\n" for i in range(count)}
    )


def unity_skins(count: int) -> Files:
    skin = "  m_BindPose:\n  - {e00: 1, e11: 1, e22: 1, e33: 1}\n  m_Skin:\n"
    skin += "  - weight[0]: 1\n" * 3
    objects = each(
        count, lambda i: unity_object(i, 137, f"  m_Bones:\n  - {{fileID: {4 * i + 5}}}")
    )
    return {"a.prefab": unity_mesh(1) + skin + objects}


MANY_PARTS: dict[str, tuple[int, Callable[[int], Files]]] = {
    "USD payloads": (
        LAYERS,
        lambda n: usd_files(n, lambda i: f'def "n{i}" (payload = @{i}.usda@</M>) {{}}'),
    ),
    "USD files of instances": (
        LAYERS,
        lambda n: usd_files(
            n, lambda i: f'def "n{i}" (instanceable = true\nreferences = @{i}.usda@</M>) {{}}'
        ),
    ),
    "USD files in files": (LAYERS, usd_nested_files),
    "USD sublayers of one prim": (LAYERS, lambda n: usd_sublayers(n, lambda _: 'def Cube "n" {}')),
    "USD sublayers of a prim each": (
        LAYERS,
        lambda n: usd_sublayers(n, lambda i: f'def Cube "n{i}" {{}}'),
    ),
    "USD materials": (PARTS, lambda n: {"a.usda": usda(each(n, usd_material))}),
    "USD materials of one mesh": (PARTS, usd_subsets),
    "USD skins": (PARTS, lambda n: {"a.usda": usda(each(n, usd_skin))}),
    "FBX materials": (PARTS, fbx_materials),
    "FBX materials of one mesh": (PARTS, fbx_materials_of_one_mesh),
    "FBX skins": (PARTS, fbx_skins),
    "OBJ materials": (PARTS, lambda n: obj_materials(n, "o n{}\n")),
    "OBJ materials of one mesh": (PARTS, lambda n: obj_materials(n, "")),
    "OBJ materials with textures": (PARTS, obj_textures),
    "Godot materials": (PARTS, godot_materials),
    "Godot skins": (PARTS, lambda n: godot_skins(n, False)),
    "Godot skins of one skeleton": (PARTS, lambda n: godot_skins(n, True)),
    "Unity materials": (PARTS, unity_materials),
    "Unity skins": (PARTS, unity_skins),
}
