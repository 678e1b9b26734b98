# The default MRT and its controls, on part of IWSLT14.

studies:
  iwslt14-small:
    runs: [small-de-transformer, small-de-mrt]
    controls: true
    note: "Scaled down: at most 60,000 pairs, and a Transformer of two layers a side."

runs:
  small-de-mrt: {init: small-de-transformer, objective: mrt, valid_sentences: 1000}
