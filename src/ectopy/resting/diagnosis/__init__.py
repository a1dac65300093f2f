"""PTB-XL's 71 statements for a resting ECG: probabilities, and diagnoses with evidence."""
