"""Files to plain shapes and arrays."""
