# The thesis's claim that MRT adds 1.5 BLEU to a bi-LSTM, from one start on part of IWSLT14.

studies:
  thesis-claim:
    runs: [talks-lstm, talks-lstm-thesis-mrt, talks-lstm-mrt]
    seeds: auto
    controls: {talks-lstm-mrt: auto}
    names: {talks-lstm: MLE, talks-lstm-thesis-mrt: The thesis's MRT, talks-lstm-mrt: The default MRT}
    note: "Scaled down: at most 60,000 pairs, a small bi-LSTM, and one epoch of the thesis's MRT."

runs:
  talks-lstm:
    dataset: iwslt14-small
    model: {name: small-bilstm, hidden: 256, input_dropout: 0.2, output_dropout: 0.2}
    epochs: 12
    lr: 4.0e-3
    validate_every: 1000
    seed: 1
  talks-lstm-thesis-mrt:
    {init: talks-lstm, objective: thesis-mrt, epochs: 1, validate_every: 100, valid_sentences: 1000}
  talks-lstm-mrt: {init: talks-lstm, objective: mrt, valid_sentences: 1000}
