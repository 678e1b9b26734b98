# `multi30k-published`, continued for longer, in both directions and with MRT.

studies:
  multi30k-longer:
    runs: [multi30k-published, multi30k-simcut-long, multi30k-bi-simcut, multi30k-simcut-mrt]
    baseline: multi30k-published
    controls: true

runs:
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
