"""The multi-scale masked autoencoder for 12-lead ECGs."""
