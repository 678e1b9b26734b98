# The published recipe for Multi30k, English to German.

studies:
  multi30k-published:
    runs: [multi30k-published]

runs:
  multi30k-published:  # the recipe of Wu et al. (2021)
    dataset: multi30k-en-de-10k
    model:
      {name: transformer-tiny, encoder_layers: 4, decoder_layers: 4, feed_forward: 256, norm: post, dropout: 0.3}
    steps: 8000
    batch_tokens: 8192
    schedule: inverse-sqrt
    warmup: 2000
    clip: null
    select: loss
    validate_every: 50  # about an epoch
    average: 10
    decode: {split: false}
    paper: {scale: words, bleu: 41.02}

datasets:
  multi30k-en-de-10k: {like: multi30k-en-de, subwords: {kind: subword-nmt, size: 10000}}
