include "field.py"
include "mesh_field.py"
include "reader.py"
