"""Maps made of triangles: building them, and their own rules for search."""
