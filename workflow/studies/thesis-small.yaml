# The rows of `thesis`, scaled down to about an hour on two cores.

studies:
  thesis-small:
    runs:
      - small-de-transformer
      - small-de-transformer-mrt
      - small-de-transformer-shen
      - small-de-lstm
      - small-de-lstm-alt
      - small-de-lstm-mrt10
      - small-de-lstm-mrt40
      - small-de-lstm-shen
      - small-ne-transformer
      - small-ne-transformer-mrt
      - small-ne-transformer-shen
      - small-ne-lstm
      - small-ne-lstm-mrt40
      - small-ne-lstm-alt
      - small-ne-lstm-alt-mrt40
      - small-ne-lstm-alt-shen
    note: >-
      Scaled down: less data, smaller models and fewer steps than the thesis.
      The published figures are those of its full-size systems.

runs:
  small-de-transformer:
    like: de-transformer
    dataset: iwslt14-small
    model: small-transformer-iwslt
  small-de-transformer-mrt:
    {like: de-transformer-mrt, init: small-de-transformer, objective: small-thesis-mrt}
  small-de-transformer-shen:
    {like: de-transformer-shen, init: small-de-transformer, objective: small-shen}
  small-de-lstm: {like: de-lstm, dataset: iwslt14-small, model: small-bilstm}
  small-de-lstm-alt:
    like: de-lstm-alt
    dataset: iwslt14-small
    model: {name: small-bilstm, hidden: 256}
    max_length: 40
  small-de-lstm-mrt10: {like: de-lstm-mrt10, init: small-de-lstm, objective: small-thesis-mrt}
  small-de-lstm-mrt40:
    {like: de-lstm-mrt40, init: small-de-lstm, objective: small-thesis-mrt, steps: 120}
  small-de-lstm-shen: {like: de-lstm-shen, init: small-de-lstm, objective: small-shen}
  small-ne-transformer:
    like: ne-transformer
    dataset: flores-small
    model: {name: transformer-tiny, heads: 2, dropout: 0.2}
    steps: 400
    select: loss
    valid_sentences: 300
    decode: {alpha: 1.2, split: false}
  small-ne-transformer-mrt:
    {like: ne-transformer-mrt, init: small-ne-transformer, objective: small-thesis-mrt}
  small-ne-transformer-shen:
    {like: ne-transformer-shen, init: small-ne-transformer, objective: small-shen}
  small-ne-lstm: {like: ne-lstm, dataset: flores-small, model: small-bilstm, steps: 400}
  small-ne-lstm-mrt40:
    {like: ne-lstm-mrt40, init: small-ne-lstm, objective: small-thesis-mrt, steps: 120}
  small-ne-lstm-alt:
    like: ne-lstm-alt
    dataset: flores-small
    model: {name: small-bilstm, hidden: 256, output_dropout: 0.2}
    steps: 400
  small-ne-lstm-alt-mrt40:
    {like: ne-lstm-alt-mrt40, init: small-ne-lstm-alt, objective: small-thesis-mrt, steps: 120}
  small-ne-lstm-alt-shen: {like: ne-lstm-alt-shen, init: small-ne-lstm-alt, objective: small-shen}

models:
  small-transformer-iwslt:
    name: transformer-tiny
    encoder_layers: 2
    decoder_layers: 2
    feed_forward: 256
    tie: decoder
    dropout: 0.0
    defaults:
      steps: 3000
      batch_tokens: 1024
      sort_batches: 20
      max_length: 60
      lr: 4.0e-3
      select: loss
      valid_sentences: 1000
      decode: {split: false}
  small-bilstm:
    name: bilstm
    layers: 1
    embedding: 128
    hidden: 192
    scale_scores: true
    defaults:
      steps: 1500
      batch_sentences: 64
      accumulate: 1
      lr: 7.0e-3
      schedule: linear
      warmup: 100
      validate_every: 200
      valid_sentences: 1000
      save_every: 200
      betas: [0.9, 0.98]
      clip: 1.0
      max_length: 50

objectives:
  small-thesis-mrt:
    name: thesis-mrt
    defaults: {steps: 30, batch_sentences: 64, validate_every: 30, valid_sentences: 300}
  small-shen:
    kind: mrt
    defaults:
      {steps: 50, batch_tokens: 512, lr: 1.0e-4, max_length: 100, validate_every: 25,
       valid_sentences: 300, valid_beam: 1}

datasets:
  iwslt14-small: {like: iwslt14, clean: {max_pairs: 60000}, subwords: {size: 4000}}
  flores-small:
    like: flores-ne-en
    train: {format: opus, downloads: [Ubuntu.en-ne.txt.zip]}
    subwords: {size: 2000}
