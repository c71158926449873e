"""Shapes in, predicates and spatial indexes."""
