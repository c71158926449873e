"""The `navkit` command."""
