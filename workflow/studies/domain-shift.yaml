# A model of talks, with and without MRT, on chat and news.

studies:
  domain-shift:
    runs: [talks-mle, talks-mrt, talks-more-mle]
    controls: {talks-mrt: talks-more-mle}
    tests: [chat, ntrex]
    pool: false
    note: "Scaled down: a small Transformer on at most 60,000 pairs of talks. All text is lowercased."

runs:
  talks-mle:
    {dataset: iwslt14-en-de-small, model: transformer-tiny, steps: 3000, valid_sentences: 1000}
  talks-more-mle: {init: talks-mle, objective: mle, valid_sentences: 1000, validate_every: 100}

  # Its own domain must not veto it, so it keeps its last weights.
  talks-mrt: {init: talks-mle, objective: mrt, valid_sentences: 300, validate_every: 400, select: last}

datasets:
  iwslt14-en-de-small: {like: iwslt14-small, source: en, target: de}
