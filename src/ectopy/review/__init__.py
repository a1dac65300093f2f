"""A reviewer's corrections: stored apart from the model's labels, and applied on top of them."""
