"""From raw text to batches of ids. Nothing here imports torch."""
