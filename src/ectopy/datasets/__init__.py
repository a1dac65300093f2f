"""Public databases: downloads, references and splits."""
