"""Data types and helpers that every other package shares."""
