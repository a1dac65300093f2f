"""The beat classifier: its network, examples and recipe."""
