beams: []
datasets:
  toy:
    {source: de, target: en, train: data/train, valid: data/valid, tests: {news: data/news},
     subwords: {size: 40}}
runs:
  start:
    dataset: toy
    model:
      {name: transformer-tiny, encoder_layers: 1, decoder_layers: 1, width: 8, feed_forward: 16,
       heads: 2}
    steps: 150
    batch_tokens: 200
    lr: 0.03
    warmup: 20
    precision: float32
  lora:
    {init: start, objective: mle, lora: 2, steps: 20, batch_tokens: 100, lr: [1e-2, 1e-3],
     select: loss, precision: float32}
  half:
    {init: lora, objective: {name: mrt, reward: "reward:score", samples: 2}, lora: 2, steps: 60,
     batch_tokens: 40, save_every: 20, validate_every: 60, valid_beam: 1, precision: float32}
studies:
  toy: {runs: [start, lora, half]}
