"""QRS detection, beat features, classification and clustering."""
