# Laid over minrisk's own config, so `minrisk run demo` works here too.
# Put your text in data/, then: minrisk check config.yaml && minrisk run mine

datasets:
  mine:
    source: de
    target: en
    train: data/train              # train.de and train.en; or a .tsv, .csv, .jsonl, .xlsx, .tmx ... file
    # valid: data/valid            # without these two, they are split off the training text
    # tests: {test: data/test}

runs:
  mine-mle: {dataset: mine, model: transformer-quick, objective: mle, steps: 1250}
  mine-mrt: {init: mine-mle, objective: mrt}

studies:
  mine: {runs: [mine-mle, mine-mrt], seeds: auto, controls: true}   # `seeds: [1]` for a first look
