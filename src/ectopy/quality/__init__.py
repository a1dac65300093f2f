"""Preprocessing and signal quality, by lead and time."""
