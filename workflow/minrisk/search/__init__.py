"""Finding translations under a model: sampling, greedy search and beam search."""
