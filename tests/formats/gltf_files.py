"""Writes glTF files by hand, so that each can use exactly one feature of the format."""

import base64
import json
import struct

import numpy as np

COMPONENTS = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}
KINDS = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
SQUARE = [(0, 0, 0), (0, 0, 1), (1, 0, 1), (1, 0, 0)]


class Gltf:
    def __init__(self, **content):
        self.content, self.data = {"asset": {"version": "2.0"}} | content, b""

    def add(self, kind, **entry):
        self.content.setdefault(kind, []).append(entry)
        return len(self.content[kind]) - 1

    def view(self, values, dtype, **more):
        data = np.array(values, "<" + dtype).tobytes()
        start, self.data = len(self.data), self.data + data + bytes(-len(data) % 4)
        return self.add("bufferViews", buffer=0, byteOffset=start, byteLength=len(data), **more)

    def accessor(self, values, dtype="f4", **more):
        entry = {"count": len(values), "type": KINDS[np.size(values[0])]}
        entry |= {"componentType": COMPONENTS[dtype], "bufferView": self.view(values, dtype)}
        return self.add("accessors", **entry | more)

    def square(self, positions=None, attributes=(), primitive=(), **more):
        """A mesh of two triangles: by default, the unit square."""
        positions = self.accessor(SQUARE) if positions is None else positions
        indices = self.accessor([0, 1, 2, 0, 2, 3], "u2")
        part = {"attributes": {"POSITION": positions} | dict(attributes), "indices": indices}
        return self.add("meshes", primitives=[part | dict(primitive)], **more)

    def as_text(self):
        uri = f"data:application/gltf-buffer;base64,{base64.b64encode(self.data).decode()}"
        return json.dumps({"buffers": [{"byteLength": len(self.data), "uri": uri}]} | self.content)

    def as_glb(self):
        text = json.dumps(self.content | {"buffers": [{"byteLength": len(self.data)}]}).encode()
        chunks = {b"JSON": text + b" " * (-len(text) % 4), b"BIN\0": self.data}
        body = b"".join(
            struct.pack("<I4s", len(data), kind) + data for kind, data in chunks.items()
        )
        return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body

    def write(self, path):
        path.write_bytes(self.as_glb() if path.suffix == ".glb" else self.as_text().encode())
        return path


def sparse(file, rows, values):
    indices = {"bufferView": file.view(rows, "u1"), "componentType": COMPONENTS["u1"]}
    return {
        "count": len(rows),
        "indices": indices,
        "values": {"bufferView": file.view(values, "f4")},
    }


def instancing(**accessors):
    return {"EXT_mesh_gpu_instancing": {"attributes": accessors}}


def every_feature():
    """Floors apart from each other, all under one node that is turned, scaled and moved."""
    file = Gltf(scenes=[{"nodes": [0]}])
    turn = [0.03, 0.3, -0.02, 0.9533]
    file.add("nodes", children=[1, 2, 3], rotation=turn, scale=[7.1, 1, 9.3], translation=[1, 2, 3])
    small = file.accessor(np.array(SQUARE) * 201, "u1", normalized=True)
    copies = instancing(
        TRANSLATION=file.accessor([(2.1, 0, 0), (4.3, 0.1, 0)]),
        ROTATION=file.accessor([(0, 9000, 0, 31507), (0, -700, 90, 32759)], "i2", normalized=True),
    )
    file.add("nodes", mesh=file.square(small), extensions=copies)
    bent = file.accessor(SQUARE, sparse=sparse(file, [2], [(1.3, 0.2, 1.1)]))
    fan = {"attributes": {"POSITION": bent}, "mode": 6, "targets": [{"POSITION": small}]}
    matrix = [0.9, 0, 0.1, 0, 0, 1, 0, 0, -0.3, 0.1, 1.1, 0, 0, 0, 3.3, 1]
    file.add("nodes", mesh=file.add("meshes", primitives=[fan], weights=[0.3]), matrix=matrix)
    joints = {"JOINTS_0": file.accessor([(0, 1, 0, 0)] * 4, "u1")}
    joints["WEIGHTS_0"] = file.accessor([(0.7, 0.3, 0, 0)] * 4)
    file.add("nodes", mesh=file.square(attributes=joints), skin=file.add("skins", joints=[0, 2]))
    return file
