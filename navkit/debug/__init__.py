"""Showing what navkit is doing."""
