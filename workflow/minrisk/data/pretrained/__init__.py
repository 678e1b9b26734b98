"""A pretrained model's files, tokenizer and prompt. transformers is imported only on use."""
