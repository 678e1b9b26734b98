# Peak memory of fine-tuning with 100 samples a sentence, against the MLE job that it starts from:
#   snakemake memory -c2 --configfile tests/benchmarks/memory.yaml
# Compare peak_megabytes in the models' provenance.json.

runs:
  memory-mle: {like: multi30k-mle, steps: 100}
  memory-mrt: {init: memory-mle, objective: {name: mrt, samples: 100}, steps: 3}

studies:
  memory: {runs: [memory-mle, memory-mrt], note: A few steps each. The scores mean nothing.}
