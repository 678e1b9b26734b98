"""Models from the transformers library: encoder-decoders, and decoder-only ones."""
