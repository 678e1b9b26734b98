# The default MRT against every control, from one Transformer on part of IWSLT14.

studies:
  iwslt14-small:
    runs: [talks-transformer, talks-transformer-mrt]
    seeds: auto
    controls: true
    names: {talks-transformer: MLE, talks-transformer-mrt: MRT on IWSLT14}
    note: "Scaled down: at most 60,000 pairs, and a Transformer of two million parameters."

runs:
  talks-transformer:
    {dataset: iwslt14-small, model: transformer-quick, steps: 4000, valid_sentences: 1000, seed: 1}
  talks-transformer-mrt: {init: talks-transformer, objective: mrt, valid_sentences: 1000}
