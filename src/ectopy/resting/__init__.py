"""Interpretation of resting ECGs."""
