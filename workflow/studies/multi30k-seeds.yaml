# `multi30k` with three seeds and every control.

studies:
  multi30k-seeds:
    runs: [multi30k-mle, multi30k-mrt, multi30k-more-mle]
    seeds: [1, 2, 3]
    controls: true
