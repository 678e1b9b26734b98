# The default MRT against every control, from one converged Transformer on Multi30k, German to English.

studies:
  multi30k-seeds:
    runs: [multi30k-converged, multi30k-converged-mrt]
    seeds: auto
    controls: true
    names: {multi30k-converged: MLE, multi30k-converged-mrt: MRT on Multi30k}

runs:
  multi30k-converged:
    {dataset: multi30k, model: {name: transformer-quick, dropout: 0.2}, steps: 3000, seed: 1}
  multi30k-converged-mrt: {init: multi30k-converged, objective: mrt}
