# The same model as `multi30k`, trained in fewer steps with Muon.

studies:
  multi30k-quick:
    runs: [multi30k-mle, multi30k-quick, multi30k-quick-mrt]
    baseline: multi30k-mle

runs:
  multi30k-quick: {dataset: multi30k, model: transformer-quick}
  multi30k-quick-mrt: {init: multi30k-quick, objective: mrt}
