# Back-translation for 5,000 pairs of Multi30k.

studies:
  multi30k-bt:
    runs: [multi30k-5k, multi30k-5k-bt]
    baseline: multi30k-5k

runs:
  multi30k-5k:
    dataset: multi30k-5k
    model: {name: transformer-tiny, dropout: 0.2}
    steps: 2400
    valid_sentences: 500
  multi30k-5k-reverse: {like: multi30k-5k, dataset: multi30k-5k-en-de, steps: 1200}
  multi30k-5k-bt: {like: multi30k-5k, dataset: multi30k-5k-bt}

datasets:
  multi30k-5k:
    like: multi30k
    tests:
      test2016: {downloads: [test_2016_flickr.de.gz, test_2016_flickr.en.gz]}
    clean: {max_pairs: 5000}
    subwords: {size: 2000}
  multi30k-5k-en-de: {like: multi30k-5k, source: en, target: de}
  multi30k-5k-bt:
    like: multi30k-5k
    monolingual: {downloads: train.en.gz, run: multi30k-5k-reverse, ratio: 2, shards: 2}
