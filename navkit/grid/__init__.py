"""Maps of square cells."""
