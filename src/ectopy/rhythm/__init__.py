"""Rhythms that are judged over seconds rather than beat by beat."""
