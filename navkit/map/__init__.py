"""What every kind of map answers, written once."""
