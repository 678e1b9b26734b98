# Every full-size preset takes a few steps at its real batch size, is fine-tuned, and decodes:
#   snakemake full-size -c2 --configfile tests/benchmarks/full-size.yaml
# Each model's provenance.json has its parameters, time and peak memory.
# The text is that of results/measured/prepared-data.yaml, with a few sentences held out.

datasets:
  few-de:
    <<: &german
      train: data/iwslt14-subset/train
      tokenizer: pretokenized
      valid: {hold_out: 4}
      tests: {test: {hold_out: 4}}
    like: iwslt14
  few-words: {<<: *german, like: iwslt14-words}
  few-long: {like: few-de, clean: {min_length: 55}}
  few-ne:
    like: flores-ne-en
    train: data/ubuntu-ne-en/train
    valid: {hold_out: 4}
    tests: {test: {hold_out: 4}}
  few-ne-separate: {like: few-ne, subwords: {shared_vocabulary: false}}

runs:
  few-de-transformer: {like: de-transformer, dataset: few-de, steps: 3}
  few-de-transformer-mrt: {like: de-transformer-mrt, init: few-de-transformer, steps: 2}
  few-de-lstm: {like: de-lstm, dataset: few-de, steps: 3}
  few-de-lstm-mrt: {like: de-lstm-mrt10, init: few-de-lstm, steps: 2}
  few-de-lstm-shen: {like: de-lstm-shen, init: few-de-lstm, steps: 1}
  few-de-lstm-alt: {like: de-lstm-alt, dataset: few-de, steps: 2}
  few-de-lstm-alt-mrt: {like: de-lstm-mrt10, init: few-de-lstm-alt, steps: 2}
  few-ne-transformer: {like: ne-transformer, dataset: few-ne, steps: 2}
  few-ne-transformer-mrt: {like: ne-transformer-mrt, init: few-ne-transformer, steps: 2}
  few-ne-lstm-alt: {like: ne-lstm-alt, dataset: few-ne-separate, steps: 2}
  few-ne-lstm-alt-mrt: {like: ne-lstm-alt-mrt40, init: few-ne-lstm-alt, steps: 2}
  few-kim-128: {like: kim-128, dataset: few-words, steps: 3}
  few-kim-512: {like: kim-512, dataset: few-words, steps: 3}
  few-kim-attention: {like: kim-attention, dataset: few-words, steps: 3}
  few-kim-mixer:
    {like: kim-mixer, dataset: few-words, objective: {start: 1, end: 3}, steps: 3}

  # The memory test: only sentences of 55 words to 100 pieces, and samples that run to their limit.
  few-long: {like: de-transformer, dataset: few-long, steps: 2, max_length: 100}
  few-long-shen: {init: few-long, objective: mrt, steps: 2, batch_tokens: 4096, max_length: 100}

studies:
  full-size:
    runs:
      [few-de-transformer, few-de-transformer-mrt, few-de-lstm, few-de-lstm-mrt, few-de-lstm-shen,
       few-de-lstm-alt, few-de-lstm-alt-mrt, few-ne-transformer, few-ne-transformer-mrt,
       few-ne-lstm-alt, few-ne-lstm-alt-mrt, few-kim-128, few-kim-512, few-kim-attention,
       few-kim-mixer, few-long, few-long-shen]
    note: A few steps each. The scores mean nothing.
