# A small student of the best Multi30k model, German to English.

studies:
  student:
    runs: [multi30k-small, multi30k-student]
    seeds: auto
    controls: true
    names: {multi30k-small: Small model, multi30k-student: Distilled student}

runs:
  multi30k-small:
    dataset: multi30k
    model: {name: transformer-quick, encoder_layers: 2, decoder_layers: 1, width: 64, feed_forward: 256}
    steps: 2000
    seed: 1
  multi30k-student:
    init: multi30k-small
    objective: {name: distil, teacher: multi30k-converged-mrt}
    lr: 1.0e-3
