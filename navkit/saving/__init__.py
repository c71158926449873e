"""A whole world's state: kept in memory, written as bytes, and summed up."""
