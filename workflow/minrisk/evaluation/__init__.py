"""Scores, tables and plots. Nothing here imports torch."""
