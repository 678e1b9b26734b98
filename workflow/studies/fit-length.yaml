# The adapted t5-small, trained to fit the source's length.

studies:
  fit-length:
    runs: [chat-adapted, chat-fit-length, chat-fitting-mle, chat-reranked, chat-fit-reranked]
    seeds: auto
    controls:
      chat-fit-length: [auto, chat-fitting-mle, chat-reranked]
      chat-fit-reranked: chat-reranked
    metrics: [length, chrf]
    names:
      chat-adapted: Adapted t5-small
      chat-fit-length: GRPO on chrF and length
      chat-fitting-mle: MLE on the references that fit
      chat-reranked: Beam 5, reranked by length
      chat-fit-reranked: GRPO, then reranked by length

runs:
  chat-adapted: {like: chat-t5-lora, seed: 1}
  chat-fit-length:
    init: chat-adapted
    objective:
      name: grpo
      reward: {name: sum, parts: {meaning: chrf, fit: length}}
    lora: 16
    lr: 1.0e-3
    steps: 500
    batch_sentences: 12
    sort_batches: 4
    max_length: 24
    valid_sentences: 200
    validate_every: 100
  chat-fitting-mle:
    {like: chat-fit-length, dataset: chat-fitting, objective: mle, lr: 2.0e-3, select: length}
  chat-reranked: {reuse: chat-adapted, decode: {beam: 5, rerank: length}}
  chat-fit-reranked: {reuse: chat-fit-length, decode: {beam: 5, rerank: length}}

datasets:
  chat-fitting: {like: chat, clean: {fit_length: true}}
