"""The analysis pipeline: chunk processing, then the recording-level stages."""
