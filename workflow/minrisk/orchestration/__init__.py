"""What the Snakefile needs, so that its rules hold no logic. Nothing here imports torch."""
