"""Filters, resampling and running statistics, shared by inference and training."""
