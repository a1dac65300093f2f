"""The shipped `diagnosis` model: an ensemble of a residual network and two feature models."""
