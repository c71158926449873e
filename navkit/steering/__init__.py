"""Agents: following routes, avoiding each other and arriving."""
