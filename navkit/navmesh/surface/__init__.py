"""Meshes in space. The search runs in plan, over faces that may lie above one another."""
