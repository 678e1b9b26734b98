# The built-in models and objectives. `defaults` holds settings for the runs that use a preset.
# docs/config.md describes every key, and docs/papers.md the origin of the papers' presets.

models:
  transformer-tiny:
    kind: transformer
    encoder_layers: 3
    decoder_layers: 3
    width: 128
    feed_forward: 512
    heads: 4
    defaults: {batch_tokens: 2048, lr: 5.0e-3, warmup: 300, clip: 1.0}

  # The same model, trained with Muon, which needs fewer steps.
  transformer-quick:
    name: transformer-tiny
    defaults: {optimizer: muon, steps: 1250, lr: 1.0e-2, warmup: 100, weight_decay: 0.1}

  # Gates add weights, so it is narrower, for the same size.
  gated-transformer-tiny: {name: transformer-tiny, gated: true, width: 96, feed_forward: 320}

  transformer-iwslt:
    kind: transformer
    feed_forward: 1024
    heads: 4
    norm: post
    tie: decoder
    dropout: 0.3
    defaults:
      <<: &fairseq
        schedule: inverse-sqrt
        warmup: 4000
        weight_decay: 1.0e-4
        select: loss
        save_every: 1000
        decode: {split: false}
      steps: 50000
      batch_tokens: 4096
      lr: 5.0e-4
      validate_every: 1000

  transformer-flores:
    kind: transformer
    encoder_layers: 5
    decoder_layers: 5
    heads: 2
    dropout: 0.4
    attention_dropout: 0.2
    activation_dropout: 0.2
    defaults:
      <<: *fairseq
      epochs: 100
      batch_tokens: 4000
      accumulate: 4
      lr: 1.0e-3
      decode: {alpha: 1.2, split: false}

  bilstm:
    kind: lstm
    layers: 4
    hidden: 768
    dropout: 0.2
    defaults:
      <<: &constant-adam
        lr: 1.0e-3
        betas: [0.9, 0.999]
        schedule: constant
        warmup: 0
        select: loss
        save_every: 1000
        decode: {split: false}
      epochs: 30
      batch_sentences: 128
      accumulate: 2
      max_length: 100
      decode: {length_penalty: gnmt, alpha: 1.2, split: false}
  bilstm-alt-de: {name: bilstm, hidden: 1024, defaults: {max_length: 50, clip: 5.0}}
  bilstm-alt-ne: {name: bilstm, hidden: 1024, dropout: 0.4, defaults: {clip: 5.0}}

  kim-512:
    kind: lstm
    layers: 2
    embedding: 512
    hidden: 512
    bidirectional: false
    attention: none
    defaults:
      <<: *constant-adam
      steps: 1000000
      batch_sentences: 16
      clip: 10.0
      validate_every: 10000
  kim-128: {name: kim-512, embedding: 128, hidden: 128}
  kim-attention:
    name: kim-512
    attention: general
    layer_norm: true
    input_dropout: 0.2
    output_dropout: 0.2
    defaults: {steps: 100000, validate_every: 5000}

objectives:
  mle: {kind: mle}
  rdrop: {kind: mle, rdrop: 5}
  simcut: {kind: mle, simcut: 3, cutoff: 0.05}
  self-training: {kind: mle, self_training: 5}
  mrt: {kind: mrt, samples: 8, epsilon: 0.02, reward: {name: corpus}}
  reinforce: {kind: reinforce}
  # Not `corpus`: GRPO scales each group alike, so the little that padding earns counts as much as a right word.
  grpo: {kind: grpo, samples: 6, epsilon: 0.02, reward: {name: gleu}}
  dpo: {kind: dpo, samples: 6, reward: {name: chrf}, beta: 0.7}
  cpo: {kind: cpo, samples: 6, reward: {name: chrf}, epsilon: 0.02}
  best-of-n: {kind: best-of-n, samples: 6, reward: {name: chrf}, epsilon: 0.02}
  distil: {kind: distil, epsilon: 0.02, forward_kl: 0.5}

  sac: {kind: sac, reward: {name: bleu}, defaults: {steps: 800}}
  diversity: {kind: diversity, defaults: {select: last, lr: 3.0e-4}}
  mle-entropy: {name: diversity, styles: 1}

  # What the thesis calls MRT: REINFORCE with one sample, less the reward of one more.
  thesis-mrt:
    kind: reinforce
    samples: 1
    baseline: samples
    reward: {name: gleu, order: 6, scale: 100}
    normalize: sentences
    dropout: true
    defaults:
      epochs: 10
      batch_sentences: 128
      sort_batches: 100
      max_length: 100
      optimizer: sgd
      lr: 0.01
      clip: 5.0
      schedule: constant
      warmup: 0
      select: reward
      guard: false
      valid_beam: 1

  mixer:
    kind: mixer
    samples: 1
    baseline: learned
    reward: {name: bleu, scale: 10}
    label_smoothing: 0.0
    dropout: true
    defaults: {select: bleu}

# Defaults for every run with `init` or `pretrained`.
finetuning:
  steps: 400
  batch_tokens: 512
  sort_batches: 1
  lr: 5.0e-5
  schedule: linear
  warmup: 10
  valid_beam: 5
  save_every: 100

# An objective's settings where it gives none of its own. A reward without references says nothing
# of most of a translation, so `kl` holds the rest. `epsilon` is for the built-in rewards beyond
# n-grams, which should rank translations and not accidents. A translation of another `length` cannot
# match its reference as well, so the guard allows it more. BLEU's slope pays for padding a short output,
# which only chrF shows, so there the guard allows less.
rewarding:
  without-references: {kl: 0.05}
  beyond-ngrams: {epsilon: 0.02}
  length: {guard_points: 8}
  corpus-bleu: {guard_points: 1}

# Laid over `finetuning`, where they apply: for `all` objectives, for `mle`, for training on `rewards`,
# or for one such preset. MLE goes as far as MRT, so that a control written with `like` is a fair one.
adapting:
  same-corpus:
    mrt: &bold {steps: 300, batch_tokens: 1024, sort_batches: 4, lr: 2.0e-4, validate_every: 100}
    grpo: *bold
    mle: *bold
  new-corpus:
    mrt: *bold
    grpo: *bold
    mle: {batch_tokens: 1024, sort_batches: 20, lr: 2.0e-3, warmup: 40, clip: 1.0}
  pretrained:
    all: {clip: 1.0, valid_beam: 1, valid_sentences: 300}
    mle: {batch_tokens: 384, sort_batches: 4, lr: 2.0e-4}
    rewards: {steps: 100, batch_tokens: 256, lr: 2.0e-5}
  lora:
    mle: {lr: 2.0e-3}
    rewards: {lr: 5.0e-4}
