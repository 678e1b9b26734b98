# The shipped experiments. A file given with --configfile is laid over this one.
# docs/config.md describes every key; workflow/minrisk/config/presets.yaml holds the presets.

# mirror: /path/to/a/folder/of/downloaded/files

studies:
  demo:
    runs: [demo-mle, demo-mrt, demo-more-mle, demo-length-mle, demo-length]
    metrics: [length]
    note: >-
      Software messages are short and templated, so these scores flatter. demo-length is rewarded
      for being as long as the German, which the references are not, so it gives up BLEU for that.

  multi30k:
    runs: [multi30k-mle, multi30k-mrt, multi30k-more-mle]

  multi30k-quick:
    runs: [multi30k-mle, multi30k-quick, multi30k-quick-mrt]
    baseline: multi30k-mle

  multi30k-seeds:
    runs: [multi30k-mle, multi30k-mrt, multi30k-more-mle]
    seeds: [1, 2, 3]
    controls: true

  chat:
    runs: [chat-t5, chat-t5-lora]
    tests: [ntrex]
    note: Greetings repeat, so some chat test sources are also in the training text.

  no-references:
    runs: [chat-t5, chat-similarity, chat-self-training]
    seeds: [1, 2, 3]
    controls: {chat-similarity: chat-self-training}
    metrics: [chrf]
    tests: [ntrex]
    names:
      chat-t5: t5-small
      chat-similarity: GRPO on similarity
      chat-self-training: Self-training
    note: No run reads a reference, in training or in validation.

  fit-length:
    runs: [chat-t5-lora, chat-fit-length, chat-fitting-mle, chat-reranked]
    controls: {chat-fit-length: [chat-fitting-mle, chat-reranked]}
    metrics: [length, chrf]
    names:
      chat-t5-lora: Adapted t5-small
      chat-fit-length: GRPO on chrF and length
      chat-fitting-mle: MLE on the references that fit
      chat-reranked: Beam 5, reranked by length

  objectives:
    runs:
      [chat-t5, chat-grpo, chat-mrt, chat-reinforce, chat-dpo, chat-cpo, chat-best-of-n, chat-mle]
    baseline: chat-grpo
    metrics: [chrf]
    note: "Scaled down: each run has the operations of 30 steps of GRPO. The reward is chrF."

  domain-shift:
    runs: [talks-mle, talks-mrt, talks-more-mle]
    controls: {talks-mrt: talks-more-mle}
    tests: [chat, ntrex]
    note: "Scaled down: a small Transformer on at most 60,000 pairs of talks. All text is lowercased."

  thesis-next:
    runs:
      - multi30k-mle
      - multi30k-more-mle
      - multi30k-mrt
      - multi30k-mrt-hot
      - multi30k-mrt-hotter
      - multi30k-gated
      - multi30k-gated-mrt
      - multi30k-gated-mrt-hot
      - multi30k-gated-mrt-hotter
      - multi30k-reinforce
      - multi30k-constant
      - multi30k-mixer
      - multi30k-sac
      - multi30k-diversity
      - multi30k-entropy
    baseline: multi30k-mle
    controls: {multi30k-mixer: multi30k-more-mle, multi30k-sac: multi30k-more-mle}
    note: The hot runs keep their last weights, to show what a high rate does to each model.

  iwslt14-small:
    runs: [small-de-transformer, small-de-mrt]
    controls: true
    note: "Scaled down: at most 60,000 pairs, and a Transformer of two layers a side."

  thesis:
    runs:
      - de-transformer
      - de-transformer-mrt
      - de-transformer-shen
      - de-lstm
      - de-lstm-alt
      - de-lstm-mrt10
      - de-lstm-mrt40
      - de-lstm-shen
      - ne-transformer
      - ne-transformer-mrt
      - ne-transformer-shen
      - ne-lstm
      - ne-lstm-mrt40
      - ne-lstm-alt
      - ne-lstm-alt-mrt40
      - ne-lstm-alt-shen
    cost: >-
      It trains 16 models of 40 million parameters or more on an estimated two to three billion
      tokens, which takes months on a laptop's CPU.

  mixer:
    runs: [kim-128, kim-512, kim-attention, kim-mixer]
    cost: It trains 4 models for 2.3 million steps in all, which takes weeks on a laptop's CPU.

  best:
    runs: [best-de, best-de-mrt, best-ne, best-ne-mrt]
    controls: true
    note: These settings follow the published recipes, and have not been run or tuned.
    cost: It trains 12 models of 40 million parameters, which takes months on a laptop's CPU.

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

  multi30k-published:
    runs: [multi30k-published]

  multi30k-beyond:
    runs: [multi30k-published, multi30k-simcut]
    baseline: multi30k-published

  multi30k-longer:
    runs: [multi30k-published, multi30k-simcut-long, multi30k-bi-simcut, multi30k-simcut-mrt]
    baseline: multi30k-published
    controls: true

  multi30k-bt:
    runs: [multi30k-5k, multi30k-5k-bt]
    baseline: multi30k-5k

  # The same rows, scaled down to about an hour on two cores.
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

  mixer-small:
    runs: [small-kim-128, small-kim-512, small-kim-attention, small-kim-mixer]
    note: "Scaled down: less data, smaller models and fewer steps than Kim's report."

runs:
  demo-mle:
    dataset: demo
    model: {name: transformer-tiny, encoder_layers: 2, decoder_layers: 2, feed_forward: 256}
    steps: 1400
    batch_tokens: 1024
    sort_batches: 12
    max_length: 80
    lr: 5.0e-3
    weight_decay: 0.2
    warmup: 200
    validate_every: 700
    decode: {alpha: 1.5}
  demo-mrt:
    init: demo-mle
    objective: mrt
    steps: 40
    lr: 1.0e-4
    sort_batches: 4
    max_length: 80
    validate_every: 40
  demo-more-mle: {like: demo-mrt, objective: mle}
  demo-length:
    init: demo-mle
    objective:
      name: grpo
      reward: {name: sum, parts: {meaning: gleu, fit: {name: length, safe: true, weight: 2}}}
      epsilon: 0.02
    steps: 100
    batch_tokens: 256
    sort_batches: 4
    max_length: 30
    lr: 4.0e-4
    select: length
    validate_every: 50
    valid_beam: 1
    guard_points: 5
  demo-length-mle: {like: demo-length, objective: mle}

  multi30k-mle: {dataset: multi30k, model: transformer-tiny, objective: mle, steps: 2000}
  multi30k-mrt: {init: multi30k-mle, objective: mrt, steps: 400}
  multi30k-more-mle: {like: multi30k-mrt, objective: mle}

  multi30k-quick: {dataset: multi30k, model: transformer-quick}
  multi30k-quick-mrt: {init: multi30k-quick, objective: mrt}

  multi30k-mrt-hot: {like: multi30k-mrt, lr: 1.0e-3, steps: 200, select: last, guard: false}
  multi30k-mrt-hotter: {like: multi30k-mrt-hot, lr: 5.0e-3}
  multi30k-gated: {like: multi30k-mle, model: gated-transformer-tiny}
  multi30k-gated-mrt: {like: multi30k-mrt, init: multi30k-gated}
  multi30k-gated-mrt-hot: {like: multi30k-mrt-hot, init: multi30k-gated}
  multi30k-gated-mrt-hotter: {like: multi30k-mrt-hotter, init: multi30k-gated}
  multi30k-reinforce: {like: multi30k-mrt, objective: reinforce}
  multi30k-constant:
    like: multi30k-mrt
    objective: {name: reinforce, reward: constant, baseline: none, normalize: sentences}
  multi30k-mixer:
    like: multi30k-mrt
    objective: {name: mixer, start: 0, end: 300, shape: [linear, early, late, stairs]}
  multi30k-sac: {init: multi30k-mle, objective: sac}
  multi30k-diversity: {init: multi30k-mle, objective: diversity}
  multi30k-entropy: {init: multi30k-mle, objective: mle-entropy}

  chat-t5:
    dataset: chat
    pretrained: google-t5/t5-small
    revision: df1b051c49625cf57a3d0d8d3863ed4d13564fe4
    steps: 0
    decode: {beam: 1}
  chat-t5-lora: {init: chat-t5, objective: mle, lora: 16, steps: 150}
  chat-similarity:
    init: chat-t5
    dataset: chat-sources
    objective: {name: grpo, reward: similarity, kl: 0.05, epsilon: 0.02}
    lora: 16
    lr: 7.0e-4
    steps: 40
    <<: &small-steps {batch_sentences: 8, sort_batches: 4, max_length: 40, valid_sentences: 200}
    validate_every: 20
  chat-self-training:
    {like: chat-similarity, objective: self-training, lr: 2.0e-3, select: similarity}

  chat-fit-length:
    init: chat-t5-lora
    objective:
      name: grpo
      reward: {name: sum, parts: {meaning: chrf, fit: {name: length, safe: true}}}
      epsilon: 0.02
    lora: 16
    lr: 1.0e-3
    steps: 120
    <<: *small-steps
    batch_sentences: 12
    max_length: 24
    validate_every: 40
    guard_points: 8  # of BLEU: a shorter translation cannot match its reference as well
  chat-fitting-mle:
    {like: chat-fit-length, dataset: chat-fitting, objective: mle, lr: 2.0e-3, select: length}
  chat-reranked: {reuse: chat-t5-lora, decode: {beam: 5, rerank: length}}

  chat-grpo:
    init: chat-t5
    objective: grpo
    lora: 16
    steps: 30
    <<: *small-steps
    validate_every: 15
    select: chrf
  chat-mrt: {like: chat-grpo, match_compute: chat-grpo, objective: {name: mrt, reward: chrf}}
  chat-reinforce: {like: chat-mrt, objective: {name: reinforce, reward: chrf}}
  chat-dpo: {like: chat-mrt, objective: dpo}
  chat-cpo: {like: chat-mrt, objective: cpo}
  chat-best-of-n: {like: chat-mrt, objective: best-of-n}
  chat-mle: {like: chat-mrt, objective: mle, validate_every: 100}

  talks-mle:
    {dataset: iwslt14-en-de-small, model: transformer-tiny, steps: 3000, valid_sentences: 1000}
  talks-more-mle: {init: talks-mle, objective: mle, valid_sentences: 1000, validate_every: 100}
  # Its own domain must not veto it, so it keeps its last weights.
  talks-mrt: {init: talks-mle, objective: mrt, valid_sentences: 300, validate_every: 400, select: last}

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
    paper: {scale: words, bleu: 41.02}
  multi30k-simcut:
    init: multi30k-published
    objective: {name: simcut, simcut: 1}
    steps: 300
    batch_tokens: 4096
    sort_batches: 100
    optimizer: muon
    lr: 2.0e-3
    warmup: 30
    validate_every: 300
    paper: {scale: words, bleu: 41.02}
  multi30k-simcut-long:
    like: multi30k-simcut
    objective: {name: simcut, simcut: 2}
    steps: 1500
    lr: 3.0e-3
    validate_every: 500
  multi30k-both: {like: multi30k-simcut-long, both_directions: true, steps: 1000, select: last}
  multi30k-bi-simcut: {like: multi30k-simcut-long, init: multi30k-both, steps: 500, lr: 2.0e-3}
  multi30k-simcut-mrt:
    init: multi30k-simcut-long
    objective: mrt
    steps: 200
    validate_every: 100
    paper: {scale: words, bleu: 41.02}

  multi30k-5k:
    dataset: multi30k-5k
    model: {name: transformer-tiny, dropout: 0.2}
    steps: 2400
    valid_sentences: 500
  multi30k-5k-reverse: {like: multi30k-5k, dataset: multi30k-5k-en-de, steps: 1200}
  multi30k-5k-bt: {like: multi30k-5k, dataset: multi30k-5k-bt}

  # Bi-SimCut: both directions first, then one. For Nepali, R-Drop with back-translation.
  best-de-both:
    dataset: iwslt14-shared
    model: {name: transformer-iwslt, tie: all}
    objective: simcut
    both_directions: true
    steps: 200000
  best-de:
    init: best-de-both
    objective: simcut
    steps: 30000
    batch_tokens: 4096
    sort_batches: 100
    lr: 5.0e-4
    warmup: 4000
    validate_every: 1000
    valid_beam: 1
    save_every: 1000
    average: 10
    paper: {scale: words, bleu: 38.37}
  best-de-mrt: {init: best-de, objective: shen, paper: {scale: words}}
  best-ne-reverse:
    {dataset: flores-en-ne, model: transformer-flores, objective: rdrop, average: 10}
  best-ne:
    like: best-ne-reverse
    dataset: flores-ne-en-bt
    model: {dropout: 0.2}
    steps: 100000
    validate_every: 2000
    paper: {scale: sacrebleu}
  best-ne-mrt: {init: best-ne, objective: shen, paper: {scale: sacrebleu}}

  # The thesis. -mrt runs use its own variant of MRT, and -shen runs use Shen et al.'s.
  de-transformer:
    {dataset: iwslt14, model: transformer-iwslt, paper: {scale: words, bleu: 35.07}}
  de-transformer-mrt: {init: de-transformer, objective: thesis-mrt, paper: {scale: words}}
  de-transformer-shen: {init: de-transformer, objective: shen, paper: {scale: words}}
  de-lstm:
    dataset: iwslt14
    model: bilstm
    objective: &unsmoothed {name: mle, label_smoothing: 0}
    paper: {scale: pieces, bleu: 29.96}
  de-lstm-alt: {like: de-lstm, model: bilstm-alt-de, paper: {bleu: 29.93}}
  de-lstm-mrt10: {init: de-lstm, objective: thesis-mrt, paper: {scale: pieces, bleu: 30.79}}
  de-lstm-mrt40: {like: de-lstm-mrt10, epochs: 40, paper: {bleu: 31.20}}
  de-lstm-shen: {init: de-lstm, objective: shen, paper: {scale: pieces}}

  ne-transformer:
    dataset: flores-ne-en
    model: transformer-flores
    objective: {name: mle, label_smoothing: 0.2}
    paper: {scale: sacrebleu, bleu: 3.19}
  ne-transformer-mrt: {init: ne-transformer, objective: thesis-mrt, paper: {scale: sacrebleu}}
  ne-transformer-shen: {init: ne-transformer, objective: shen, paper: {scale: sacrebleu}}
  ne-lstm:
    dataset: flores-ne-en-separate
    model: bilstm
    objective: *unsmoothed
    paper: {scale: spaces, bleu: 0.73}
  ne-lstm-mrt40:
    {init: ne-lstm, objective: thesis-mrt, epochs: 40, paper: {scale: spaces, bleu: 1.10}}
  ne-lstm-alt: {like: ne-lstm, model: bilstm-alt-ne, paper: {bleu: 1.74}}
  ne-lstm-alt-mrt40: {like: ne-lstm-mrt40, init: ne-lstm-alt, paper: {bleu: 1.98}}
  ne-lstm-alt-shen: {init: ne-lstm-alt, objective: shen, paper: {scale: spaces}}

  # Kim's report.
  kim-128: {dataset: iwslt14-words, model: kim-128, objective: *unsmoothed}
  kim-512: {like: kim-128, model: kim-512}
  kim-attention: {like: kim-128, model: kim-attention}
  kim-mixer: {like: kim-attention, objective: mixer, steps: 250000}

  small-de-transformer:
    like: de-transformer
    dataset: iwslt14-small
    model: small-transformer-iwslt
  small-de-transformer-mrt:
    {like: de-transformer-mrt, init: small-de-transformer, objective: small-thesis-mrt}
  small-de-transformer-shen:
    {like: de-transformer-shen, init: small-de-transformer, objective: small-shen}
  small-de-mrt: {init: small-de-transformer, objective: mrt, valid_sentences: 1000}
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
    decode: {alpha: 1.2}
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
  small-bilstm:
    name: bilstm
    layers: 1
    embedding: 128
    hidden: 192
    scale_scores: true
    defaults:
      <<: &small-lstm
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
  small-kim: {name: kim-512, layers: 1, embedding: 128, hidden: 160, defaults: *small-lstm}
  small-kim-attention:
    {name: kim-attention, layers: 1, embedding: 128, hidden: 160, defaults: *small-lstm}

objectives:
  small-thesis-mrt:
    name: thesis-mrt
    defaults: {steps: 30, batch_sentences: 64, validate_every: 30, valid_sentences: 300}
  small-shen:
    kind: mrt
    defaults:
      {steps: 50, batch_tokens: 512, lr: 1.0e-4, max_length: 100, validate_every: 25,
       valid_sentences: 300, valid_beam: 1}
  shen:
    kind: mrt
    samples: 8
    defaults: {steps: 10000, batch_tokens: 2048, lr: 1.0e-5, max_length: 100, validate_every: 500}

datasets:
  demo:
    source: de
    target: en
    train:
      format: gettext
      plurals: false
      downloads:
        - django-5.2.20-py3-none-any.whl
        - pretix-2026.8.0-py3-none-any.whl
        - wagtail-8.1.1-py3-none-any.whl
    valid: {hold_out: 300}
    tests: {test: {hold_out: 500}}
    tokenizer: none
    clean: {max_length: 60}
    subwords: {size: 2000}

  multi30k:
    source: de
    target: en
    train: {downloads: [train.de.gz, train.en.gz]}
    valid: {downloads: [val.de.gz, val.en.gz]}
    tests:
      test2016: {downloads: [test_2016_flickr.de.gz, test_2016_flickr.en.gz]}
    subwords: {kind: sentencepiece, size: 4000}
    published_sizes: {train: 29000, valid: 1014, test-test2016: 1000}
  multi30k-en-de:  # as published: lowercased, and scored on Moses's words
    like: multi30k
    source: en
    target: de
    tokenizer: moses
    moses_was_default: true
    lowercase: true
    subwords: {kind: subword-nmt}
  multi30k-en-de-10k: {like: multi30k-en-de, subwords: {kind: subword-nmt, size: 10000}}
  multi30k-5k:
    {like: multi30k, clean: {max_pairs: 5000}, subwords: {size: 2000}}
  multi30k-5k-en-de: {like: multi30k-5k, source: en, target: de}
  multi30k-5k-bt:
    like: multi30k-5k
    monolingual: {downloads: train.en.gz, run: multi30k-5k-reverse, ratio: 2, shards: 2}

  chat:  # customer service, from BConTrasT
    source: en
    target: de
    train: {format: chat, downloads: [train.json]}
    valid: {format: chat, downloads: [dev.json]}
    tests:
      chat: {format: chat, downloads: [test1_corpus-with_gold_references.json]}

  chat-sources:  # as if nobody had translated it
    like: chat
    train: {format: chat, downloads: [train.json], source_only: true}
    valid: {format: chat, downloads: [dev.json], source_only: true}

  chat-fitting: {like: chat, clean: {fit_length: true}}

  ntrex:  # only a test set, for a study's `tests`
    source: en
    target: de
    tests:
      news:
        downloads: [newstest2019-src.eng.txt, newstest2019-ref.deu.txt]
        languages: [en, de]

  iwslt14:
    source: de
    target: en
    train: {format: iwslt, downloads: [de-en.tgz], parts: [train]}
    valid: {every: 23}
    tests:
      test:
        format: iwslt
        downloads: [de-en.tgz]
        parts: [TED.dev2010, TEDX.dev2012, TED.tst2010, TED.tst2011, TED.tst2012]
    tokenizer: moses
    escape: true
    lowercase: true
    clean: {max_length: 175, max_ratio: 1.5}
    subwords: {kind: subword-nmt, size: 10000, shared_vocabulary: false}
    published_sizes: {train: 160239, valid: 7283, test-test: 6750}
  iwslt14-en-de: {like: iwslt14, source: en, target: de}
  iwslt14-shared: {like: iwslt14, subwords: {shared_vocabulary: true}}

  iwslt14-words:
    source: de
    target: en
    train: {format: iwslt, downloads: [de-en.tgz], parts: [train]}
    valid: {format: iwslt, downloads: [de-en.tgz], parts: [TED.dev2010, TEDX.dev2012]}
    tests:
      test: {format: iwslt, downloads: [de-en.tgz], parts: [TED.tst2010, TED.tst2011, TED.tst2012]}
    tokenizer: moses
    escape: true
    lowercase: true
    clean: {max_length: 175, max_ratio: 1.5}
    subwords: {kind: words, joint: false, min_count: 3}

  flores-ne-en:
    source: ne
    target: en
    train:
      - format: opus
        downloads:
          - GNOME.en-ne.txt.zip
          - Ubuntu.en-ne.txt.zip
          - KDE4.en-ne.txt.zip
          - GlobalVoices.en-ne.txt.zip
      - format: bible
        downloads: [bible-corpus-1.2.1.tar.gz]
        parts: ["ne:Nepali", "en:English", "en:English-WEB"]
      - format: treebank
        optional: true
        downloads:
          - NepaliTaggedCorpus.zip
          - nepali-penn-treebank.en.patch
          - nepali-penn-treebank.ne.patch
    valid: {format: flores, downloads: [wikipedia_en_ne_si_test_sets.tgz], parts: [dev]}
    tests:
      devtest: {format: flores, downloads: [wikipedia_en_ne_si_test_sets.tgz], parts: [devtest]}
    tokenizer: {ne: indic, en: none}
    clean: {max_length: null, max_ratio: null}  # a run's max_length keeps 250 pieces at most
    subwords: {kind: sentencepiece, size: 5000, nfkc: true}
    published_sizes: {train: 494878, valid: 2559, test-devtest: 2835}
  flores-ne-en-separate: {like: flores-ne-en, subwords: {shared_vocabulary: false}}
  flores-en-ne: {like: flores-ne-en, source: en, target: ne}
  flores-ne-en-bt:
    like: flores-ne-en
    monolingual:
      {downloads: Wikipedia.en.txt.gz, max_lines: 5000000, run: best-ne-reverse, ratio: 2, shards: 50}

  flores-si-en:
    source: si
    target: en
    train:
      format: opus
      downloads:
        - GNOME.en-si.txt.zip
        - Ubuntu.en-si.txt.zip
        - KDE4.en-si.txt.zip
        - OpenSubtitles.en-si.txt.zip
    valid: {format: flores, downloads: [wikipedia_en_ne_si_test_sets.tgz], parts: [dev]}
    tests:
      devtest: {format: flores, downloads: [wikipedia_en_ne_si_test_sets.tgz], parts: [devtest]}
    tokenizer: {si: indic, en: none}
    clean: {max_length: null, max_ratio: null}
    subwords: {kind: sentencepiece, size: 5000, nfkc: true}
  flores-en-si: {like: flores-si-en, source: en, target: si}

  iwslt14-small: {like: iwslt14, clean: {max_pairs: 60000}, subwords: {size: 4000}}
  iwslt14-en-de-small: {like: iwslt14-small, source: en, target: de}
  iwslt14-words-small: {like: iwslt14-words, clean: {max_pairs: 60000}, subwords: {min_count: 10}}
  flores-small:
    like: flores-ne-en
    train: {format: opus, downloads: [Ubuntu.en-ne.txt.zip]}
    subwords: {size: 2000}

# Each is named by its file name, which is also its name in `mirror`. Several addresses are
# tried in order.
downloads:
  django-5.2.20-py3-none-any.whl:
    pip: django==5.2.20
    sha256: 3b06f7a4843dea6bc14e33daf2044a40dc6df8c2105765ea03a29c64b61be0e0
  pretix-2026.8.0-py3-none-any.whl:
    pip: pretix==2026.8.0
    sha256: a78932e698778d873530d67f25a57c28d1c09b1bfb1a22ec817c00d90397db85
  wagtail-8.1.1-py3-none-any.whl:
    pip: wagtail==8.1.1
    sha256: 2b6bc059592cfde14da32a1be5112e7c796510e193d4b7cd252db04a142a2055

  train.de.gz:
    url: https://github.com/multi30k/dataset/raw/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.de.gz
    sha256: 726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6
  train.en.gz:
    url: https://github.com/multi30k/dataset/raw/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.en.gz
    sha256: d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f
  val.de.gz:
    url: https://github.com/multi30k/dataset/raw/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.de.gz
    sha256: f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a
  val.en.gz:
    url: https://github.com/multi30k/dataset/raw/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.en.gz
    sha256: 14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28
  test_2016_flickr.de.gz:
    url: https://github.com/multi30k/dataset/raw/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.de.gz
    sha256: 9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8
  test_2016_flickr.en.gz:
    url: https://github.com/multi30k/dataset/raw/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.en.gz
    sha256: 611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9

  train.json:
    url: https://github.com/Unbabel/BConTrasT/raw/96f33050c704eea1c10da6e8effcfb5495539e74/train.json
    sha256: 9bfef7e7f7cf4f80dd766ed1396e80e5b3535b71bc8052e0b9adcbf753f40a4d
  dev.json:
    url: https://github.com/Unbabel/BConTrasT/raw/96f33050c704eea1c10da6e8effcfb5495539e74/dev.json
    sha256: b4b001dd093b5b1719d83bd2b6ad367bb7ed2c2793feb4ce751c3d1ff4485f72
  test1_corpus-with_gold_references.json:
    url: https://github.com/Unbabel/BConTrasT/raw/96f33050c704eea1c10da6e8effcfb5495539e74/test1_corpus-with_gold_references.json
    sha256: fc07d22a8fee7172539e8cb3f83bee7eb0ebc949d0d4abae11e0791ff0c2f2a8

  newstest2019-src.eng.txt:
    url: https://github.com/MicrosoftTranslator/NTREX/raw/8561f6a622db9edad1217683e5c83daefd8bb2bf/NTREX-128/newstest2019-src.eng.txt
    sha256: 389e8f5796c66db4f646dfad33e1ec622d74767af5ef112b42a1f2cd814df3cc
  newstest2019-ref.deu.txt:
    url: https://github.com/MicrosoftTranslator/NTREX/raw/8561f6a622db9edad1217683e5c83daefd8bb2bf/NTREX-128/newstest2019-ref.deu.txt
    sha256: 259d7406a07b63e6b5b9c4a22fb76b85e2578a3fa0a4e541a50f4f7348e5c1b2

  de-en.tgz:
    url: https://dl.fbaipublicfiles.com/fairseq/data/iwslt14/de-en.tgz
    sha256: 2c0e4d19e99384ffc7a395d6639297f98fd86a424b02a2ac1f52cd1ff85cf275

  wikipedia_en_ne_si_test_sets.tgz:
    url:
      - https://github.com/facebookresearch/flores/raw/3f26fb0757fdb89f98dfdfe6d2fc07a40fcb8592/previous_releases/floresv1/data/wikipedia_en_ne_si_test_sets.tgz
      - https://github.com/facebookresearch/flores/raw/main/previous_releases/floresv1/data/wikipedia_en_ne_si_test_sets.tgz
    sha256: 7a0245bb29fd03b46a1129831c183dfba0efc8452a9739d962759f25141aa648
  GNOME.en-ne.txt.zip:
    url: https://object.pouta.csc.fi/OPUS-GNOME/v1/moses/en-ne.txt.zip
  Ubuntu.en-ne.txt.zip:
    url: https://object.pouta.csc.fi/OPUS-Ubuntu/v14.10/moses/en-ne.txt.zip
  KDE4.en-ne.txt.zip:
    url: https://object.pouta.csc.fi/OPUS-KDE4/v2/moses/en-ne.txt.zip
  GlobalVoices.en-ne.txt.zip:
    url: https://object.pouta.csc.fi/OPUS-GlobalVoices/v2018q4/moses/en-ne.txt.zip
  bible-corpus-1.2.1.tar.gz:
    url: https://github.com/christos-c/bible-corpus/archive/v1.2.1.tar.gz
  NepaliTaggedCorpus.zip:
    url: http://www.cle.org.pk/Downloads/ling_resources/parallelcorpus/NepaliTaggedCorpus.zip
  nepali-penn-treebank.en.patch:
    url: https://dl.fbaipublicfiles.com/fairseq/data/nepali-penn-treebank.en.patch
  nepali-penn-treebank.ne.patch:
    url: https://dl.fbaipublicfiles.com/fairseq/data/nepali-penn-treebank.ne.patch
  GNOME.en-si.txt.zip:
    url: https://object.pouta.csc.fi/OPUS-GNOME/v1/moses/en-si.txt.zip
  Ubuntu.en-si.txt.zip:
    url: https://object.pouta.csc.fi/OPUS-Ubuntu/v14.10/moses/en-si.txt.zip
  KDE4.en-si.txt.zip:
    url: https://object.pouta.csc.fi/OPUS-KDE4/v2/moses/en-si.txt.zip
  OpenSubtitles.en-si.txt.zip:
    url: https://object.pouta.csc.fi/OPUS-OpenSubtitles/v2018/moses/en-si.txt.zip
  Wikipedia.en.txt.gz:
    url: https://object.pouta.csc.fi/OPUS-Wikipedia/v1.0/mono/en.txt.gz
