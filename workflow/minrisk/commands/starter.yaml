# Laid over minrisk's own config, so `minrisk run demo` works here too.
# Put your text in data/, then: minrisk run mine

datasets:
  mine:
    source: de
    target: en
    train: data/train            # train.de and train.en, plain or .gz; a list joins several
    valid: data/valid            # or {hold_out: 1000}, to take it from the training text
    tests: {test: data/test}     # any number of named test sets
    subwords: {kind: sentencepiece, size: 4000}

runs:
  mine-mle: {dataset: mine, model: transformer-tiny, objective: mle, steps: 2000}
  mine-mrt: {init: mine-mle, objective: mrt, steps: 400}
  mine-more-mle: {like: mine-mrt, objective: mle}  # the control

studies:
  mine: {runs: [mine-mle, mine-mrt, mine-more-mle], seeds: [1]}
