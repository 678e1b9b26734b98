# The rows of `mixer`, scaled down.

studies:
  mixer-small:
    runs: [small-kim-128, small-kim-512, small-kim-attention, small-kim-mixer]
    note: "Scaled down: less data, smaller models and fewer steps than Kim's report."

runs:
  small-kim-128:
    like: kim-128
    dataset: iwslt14-words-small
    model: {name: small-kim, embedding: 40, hidden: 40}
  small-kim-512: {like: small-kim-128, model: small-kim}
  small-kim-attention: {like: small-kim-128, model: small-kim-attention}
  small-kim-mixer:
    like: small-kim-attention
    objective: {name: mixer, start: 600, end: 1500}

models:
  small-kim:
    name: kim-512
    layers: 1
    embedding: 128
    hidden: 160
    defaults: &small-lstm
      steps: 1500
      batch_sentences: 64
      accumulate: 1
      lr: 7.0e-3
      schedule: linear
      warmup: 100
      validate_every: 200
      valid_sentences: 1000
      save_every: 200
  small-kim-attention:
    {name: kim-attention, layers: 1, embedding: 128, hidden: 160, defaults: *small-lstm}

datasets:
  iwslt14-words-small: {like: iwslt14-words, clean: {max_pairs: 60000}, subwords: {min_count: 10}}
