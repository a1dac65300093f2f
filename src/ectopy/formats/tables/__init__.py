"""Inference shared by text tables, data frames and arrays: names, time columns and rate."""
