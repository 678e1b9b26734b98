# t5-small, adapted to the chat from its source text alone.

studies:
  no-references:
    runs: [chat-t5, chat-similarity, chat-self-training]
    seeds: [1, 2, 3]
    controls: {chat-similarity: chat-self-training}
    metrics: [chrf]
    tests: [ntrex]
    pool: false
    names:
      chat-t5: t5-small
      chat-similarity: GRPO on similarity
      chat-self-training: Self-training
    note: No run reads a reference, in training or in validation.

runs:
  chat-similarity:
    init: chat-t5
    dataset: chat-sources
    objective: {name: grpo, reward: similarity}
    lora: 16
    lr: 7.0e-4
    steps: 40
    batch_sentences: 8
    sort_batches: 4
    max_length: 40
    valid_sentences: 200
    validate_every: 20
  chat-self-training:
    {like: chat-similarity, objective: self-training, lr: 2.0e-3, select: similarity}

datasets:
  chat-sources:  # as if nobody had translated it
    like: chat
    train: {format: chat, downloads: [train.json], source_only: true}
    valid: {format: chat, downloads: [dev.json], source_only: true}
