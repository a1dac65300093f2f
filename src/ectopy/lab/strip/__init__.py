"""The classifier of short strips: normal, AF, other or noisy."""
