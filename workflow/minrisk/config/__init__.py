"""Typed settings, checked before any job starts. Nothing here imports torch."""
