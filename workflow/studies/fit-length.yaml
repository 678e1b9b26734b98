# The adapted t5-small, trained to fit the source's length: by MLE on the references that fit, and then by MRT.

studies:
  fit-length:
    runs:
      - chat-adapted
      - chat-reranked
      - chat-fitting-mle
      - chat-fitting-reranked
      - chat-more-fitting-mle
      - chat-fit-length
      - chat-fit-reranked
    seeds: auto
    controls:
      chat-fit-length: [auto, chat-more-fitting-mle, chat-reranked]
      chat-fit-reranked: [chat-reranked, chat-fitting-reranked]
    metrics: [length, chrf]
    names:
      chat-adapted: Adapted t5-small
      chat-reranked: Adapted t5-small with reranking
      chat-fitting-mle: MLE on the references that fit
      chat-fitting-reranked: Fitting MLE with reranking
      chat-more-fitting-mle: More MLE on the references that fit
      chat-fit-length: MRT on chrF and length
      chat-fit-reranked: MRT with reranking

runs:
  chat-adapted: {like: chat-t5-lora, seed: 1}
  chat-fitting-mle:
    init: chat-adapted
    dataset: chat-fitting
    objective: mle
    lora: 16
    lr: 2.0e-3
    steps: 500
    batch_sentences: 12
    sort_batches: 4
    max_length: 24
    valid_sentences: 200
    validate_every: 100
    select: length
    seed: 1
  chat-more-fitting-mle: {like: chat-fitting-mle, init: chat-fitting-mle, lr: 5.0e-4, seed: null}
  chat-fit-length:
    init: chat-fitting-mle
    dataset: chat
    objective:
      name: mrt
      candidates: beam
      samples: 6
      epsilon: 0
      reward: {name: sum, parts: {meaning: chrf, fit: {name: length, weight: 1.5}}}
    lora: 16
    lr: 4.0e-4
    steps: 150
    batch_sentences: 12
    sort_batches: 4
    max_length: 24
    valid_sentences: 200
    validate_every: 75
    select: length
  chat-reranked: {reuse: chat-adapted, decode: {beam: 5, rerank: length}}
  chat-fitting-reranked: {reuse: chat-fitting-mle, decode: {beam: 5, rerank: length}}
  chat-fit-reranked: {reuse: chat-fit-length, decode: {beam: 5, rerank: length}}

datasets:
  chat-fitting: {like: chat, clean: {fit_length: true}}
