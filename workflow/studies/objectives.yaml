# Six objectives and MLE on the chat, at equal compute.

studies:
  objectives:
    runs:
      [chat-t5, chat-grpo, chat-mrt, chat-reinforce, chat-dpo, chat-cpo, chat-best-of-n, chat-mle]
    baseline: chat-grpo
    metrics: [chrf]
    note: "Scaled down: each run has the operations of 30 steps of GRPO. The reward is chrF."

runs:
  chat-grpo:
    init: chat-t5
    objective: {name: grpo, reward: chrf}
    lora: 16
    steps: 30
    batch_sentences: 8
    sort_batches: 4
    max_length: 40
    valid_sentences: 200
    validate_every: 15
    select: chrf
  chat-mrt: {like: chat-grpo, match_compute: chat-grpo, objective: {name: mrt, reward: chrf}}
  chat-reinforce: {like: chat-mrt, objective: {name: reinforce, reward: chrf}}
  chat-dpo: {like: chat-mrt, objective: dpo}
  chat-cpo: {like: chat-mrt, objective: cpo}
  chat-best-of-n: {like: chat-mrt, objective: best-of-n}
  chat-mle: {like: chat-mrt, objective: mle, validate_every: 100}
