"""The QRS detector: its network and recipe."""
