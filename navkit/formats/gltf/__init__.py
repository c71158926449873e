"""glTF 2.0 scenes, as `.gltf` or `.glb`. Only their geometry and their names are read.

`storage` gets arrays out of the file, `transforms` places points, and `scene` joins the two.
"""
