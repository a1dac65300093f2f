"""The single-lead ventricular fibrillation detector: its network, examples and recipe."""
