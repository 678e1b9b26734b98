# snakemake STUDY --profile slurm
#
# This works as it is on a cluster's default partition. The rules set their own time and memory.
# Try it first with: minrisk doctor STUDY --profile slurm
executor: minrisk-slurm
jobs: 32

# Each retry is a new Slurm job, with more memory after a crash.
# A job that saved new progress or was preempted does not use one up, so a run may take as many
# jobs as it needs. A fault that you have to mend gets none.
retries: 2
keep-going: true
latency-wait: 30

default-resources:
  mem_mb: 2000
  runtime: 30
  disk_mb: 2000
  # slurm_partition: my-partition
  # slurm_account: my-account

# CPUs for each job. The rules would otherwise ask for a whole large machine.
# A run with several `gpus` gets at least two for each.
set-threads:
  tokenize: 2
  learn_subwords: 2
  binarize: 1  # two share a job
  pretrain: 2
  finetune: 2
  decode: 2
  try_beams: 2
  try_styles: 2
  tune_decoding: 2
  teacher_decode: 2

set-resources:
  decode: &gpu-job
    # SIGTERM shortly before the limit: training saves, and goes on in the next job.
    slurm_extra: "'--signal=TERM@30'"
    # slurm_partition: my-gpu-partition
    # gpu_model: a100
    # gpu: 0  # on a cluster without GPUs
  try_beams: *gpu-job
  try_styles: *gpu-job
  tune_decoding: *gpu-job
  backtranslate: *gpu-job
  teacher_decode: *gpu-job
  pretrain: &training-job
    <<: *gpu-job
    runtime: 240  # minutes; keep it within your partition's limit
  finetune: *training-job
  # score_metrics: *gpu-job  # if a study's metrics include comet, which asks for a GPU

# Jobs of a few seconds share a Slurm job.
groups:
  binarize: binarize-group
  score: score-group
group-components:
  binarize-group: 2
  score-group: 2
