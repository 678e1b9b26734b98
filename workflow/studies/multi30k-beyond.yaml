# `multi30k-published`, continued briefly with SimCut and Muon.

studies:
  multi30k-beyond:
    runs: [multi30k-published, multi30k-simcut]
    baseline: multi30k-published

runs:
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
