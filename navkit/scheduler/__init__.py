"""Resumable jobs under a budget. Knows no geometry."""
