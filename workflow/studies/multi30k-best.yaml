# R-Drop, MBR decoding and MRT on Multi30k, English to German.

studies:
  multi30k-best:
    runs:
      - multi30k-plain
      - multi30k-plain-mrt
      - multi30k-rdrop
      - multi30k-rdrop-mbr
      - multi30k-rdrop-mrt
    baseline: multi30k-plain
    controls: true
    note: Each row tunes its own length penalty on the validation set.

runs:
  multi30k-plain:
    dataset: multi30k-en-de
    model: {name: transformer-tiny, encoder_layers: 4, decoder_layers: 4, feed_forward: 256, dropout: 0.15}
    steps: 9000
    weight_decay: 0.05
    validate_every: 250
    average: 5
    decode: {alpha: [1.25, 0.6, 1, 1.5, 2, 2.5]}
    paper: {scale: words, bleu: 41.02}
  multi30k-plain-mrt:
    init: multi30k-plain
    objective: mrt
    decode: {alpha: [2, 0.6, 1, 1.25, 1.5, 2.5]}
    paper: {scale: words, bleu: 41.02}
  multi30k-rdrop: {like: multi30k-plain, objective: rdrop}
  multi30k-rdrop-mbr: {reuse: multi30k-rdrop, decode: {mbr: true, alpha: 1.25}}
  multi30k-rdrop-mrt: {init: multi30k-rdrop, objective: mrt, paper: {scale: words, bleu: 41.02}}

datasets:
  multi30k-en-de:  # as published: lowercased, and scored on Moses's words
    like: multi30k
    source: en
    target: de
    tests:
      test2016: {downloads: [test_2016_flickr.de.gz, test_2016_flickr.en.gz]}
    tokenizer: moses
    lowercase: true
    subwords: {kind: subword-nmt}
