# t5-small, adapted to the chat from its source text alone.

studies:
  no-references:
    runs: [chat-t5, chat-similarity, chat-self-training]
    seeds: auto
    controls: {chat-similarity: [auto, chat-self-training]}
    metrics: [chrf]
    names:
      chat-t5: t5-small
      chat-similarity: GRPO on similarity
      chat-self-training: Self-training at its own rate
    note: No run reads a reference. The settings of both were chosen with the validation set's.

runs:
  chat-similarity:
    init: chat-t5
    dataset: chat-sources
    objective: {name: grpo, reward: similarity, kl: 0.2}
    lora: 16
    lr: 3.0e-4
    steps: 40
    batch_sentences: 12
    sort_batches: 4
    max_length: 40
    valid_sentences: 200
    validate_every: 20
  chat-self-training:
    {like: chat-similarity, objective: self-training, lr: 1.0e-3, select: similarity}

datasets:
  chat-sources:  # as if nobody had translated it
    like: chat
    train: {format: chat, downloads: [train.json], source_only: true}
    valid: {format: chat, downloads: [dev.json], source_only: true}
