"""The wave delineator: its network, corpus, examples and recipe."""
