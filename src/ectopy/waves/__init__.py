"""Median beats, wave delineation and interval measurements."""
