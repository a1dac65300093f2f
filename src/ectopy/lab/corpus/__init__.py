"""Annotated ECG for training, its augmentation, and synthetic rhythms."""
