# What plain Python takes from the extension, typed by the kernels' own source.
from navkit.geometry.box_tree import hilbert_order as hilbert_order
from navkit.geometry.scalars import LARGEST_NUMBER as LARGEST_NUMBER
from navkit.geometry.scalars import as_number as as_number
from navkit.navmesh.refine import Refiner as Refiner
from navkit.navmesh.router import MeshGround as MeshGround
from navkit.navmesh.triangles import Triangles as Triangles
from navkit.navmesh.triangles import label_components as label_components
from navkit.space.batch import PathBatch as PathBatch
from navkit.space.ground import Ground as Ground
from navkit.space.path import Path as Path
from navkit.space.queries import PathOptions as PathOptions
from navkit.space.queries import PathRequest as PathRequest
from navkit.space.queries import Queries as Queries
