"""Scoring: EC57 comparisons, metrics and tables."""
