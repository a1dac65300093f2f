"""The shipped 12-lead anomaly detector."""
