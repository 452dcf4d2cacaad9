"""Everyday questions about languages: which strings, why, and where two descriptions differ."""
