"""Text tables, as devices, scripts and spreadsheets save them."""
