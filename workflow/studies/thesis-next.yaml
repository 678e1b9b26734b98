# What the thesis left: a gated Transformer, soft actor-critic, styles and MIXER's shapes.

studies:
  thesis-next:
    runs:
      - multi30k-mle
      - multi30k-gentle-mle
      - multi30k-sentence-mrt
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
    controls: {multi30k-mixer: multi30k-gentle-mle, multi30k-sac: multi30k-gentle-mle}
    note: The hot runs keep their last weights, to show what a high rate does to each model.

runs:
  # MRT with the settings that REINFORCE and MIXER have by default.
  multi30k-sentence-mrt:
    init: multi30k-mle
    objective: {name: mrt, reward: bleu, samples: 5, epsilon: 0}
    steps: 400
    batch_tokens: 512
    sort_batches: 1
    lr: 5.0e-5
    validate_every: null
  multi30k-gentle-mle: {like: multi30k-sentence-mrt, objective: mle}
  multi30k-mrt-hot: {like: multi30k-sentence-mrt, lr: 1.0e-3, steps: 200, select: last, guard: false}
  multi30k-mrt-hotter: {like: multi30k-mrt-hot, lr: 5.0e-3}
  multi30k-gated: {like: multi30k-mle, model: gated-transformer-tiny}
  multi30k-gated-mrt: {like: multi30k-sentence-mrt, init: multi30k-gated}
  multi30k-gated-mrt-hot: {like: multi30k-mrt-hot, init: multi30k-gated}
  multi30k-gated-mrt-hotter: {like: multi30k-mrt-hotter, init: multi30k-gated}
  multi30k-reinforce: {like: multi30k-sentence-mrt, objective: reinforce}
  multi30k-constant:
    like: multi30k-sentence-mrt
    objective: {name: reinforce, reward: constant, baseline: none, normalize: sentences}
  multi30k-mixer:
    like: multi30k-sentence-mrt
    objective: {name: mixer, start: 0, end: 300, shape: [linear, early, late, stairs]}
  multi30k-sac: {init: multi30k-mle, objective: sac}
  multi30k-diversity: {init: multi30k-mle, objective: diversity}
  multi30k-entropy: {init: multi30k-mle, objective: mle-entropy}
