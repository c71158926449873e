"""Flow fields on a navigation mesh, in reading order.

- `label_geometry`: a label, which is one way from a face to a goal, and what it costs from a point.
- `mesh_flood`: spreads labels from face to face.
- `label_store`: keeps the labels and their queue, and repairs them after an edit.
- `face_lookup`: locates many points quickly, for reading a field in batches.
"""
