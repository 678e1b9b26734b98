# The trials behind the `mrt` preset. Each changes one thing, and is judged by the validation BLEU
# at its last step, which is in its training.log:
#   snakemake tuning -c1 --until finetune --configfile results/measured/tuning.yaml

runs:
  base: {init: multi30k-mle, objective: {name: mrt, reward: gleu}, steps: 200, lr: 1.0e-4}
  more-mle: {like: base, objective: mle}
  reinforce: {like: base, objective: reinforce}
  lr-low: {like: base, lr: 3.0e-5}
  lr-high: {like: base, lr: 3.0e-4}
  lr-highest: {like: base, lr: 1.0e-3}
  samples: {like: base, objective: {samples: 20}}
  batch: {like: base, batch_tokens: 2048}
  alpha: {like: base, objective: {alpha: 0.05}}
  mixed: {like: base, objective: {mle_weight: 3.0e-4}}
  dropout: {like: base, objective: {dropout: true}}
  bleu: {like: base, objective: {reward: bleu}}
  chrf: {like: base, objective: {reward: chrf}}
  bleu-lr-high: {like: bleu, lr: 3.0e-4}
  beam: {like: lr-high, objective: {candidates: beam}}
  long: {like: bleu, steps: 400, lr: 5.0e-5}
  long-dropout: {like: bleu, steps: 400, objective: {dropout: true}}

studies:
  tuning:
    runs:
      [base, more-mle, reinforce, lr-low, lr-high, lr-highest, samples, batch, alpha, mixed, dropout,
       bleu, chrf, bleu-lr-high, beam, long, long-dropout]
