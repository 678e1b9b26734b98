"""One training step serves both rules. Checkpoints are no output, so they outlive a failed job."""

from minrisk.orchestration.attempts import Attempts

RUN = paths.run_folder("{run}", "{seed}")


wildcard_constraints:
    run="[^/]+",
    seed=r"\d+",


rule pretrain:
    input:
        unpack(plan.training_inputs),
    output:
        directory(f"{RUN}/model"),
    log:
        "results/logs/pretrain/{run}/seed-{seed}.log",
    wildcard_constraints:
        run=plan.run_pattern(finetuning=False),
    conda:
        "../../envs/environment.yaml"
    threads: 64
    resources:
        mem_mb=Attempts(workflow, "pretrain", megabytes=8000).memory,
        runtime=240,
        gpu=plan.gpus,
    params:
        step=plan.step("train"),
        identity=plan.training_identity,
        folder=subpath(output[0], parent=True),
    shell:
        "exec {params.step:q} --train {input.train:q} --valid {input.valid:q}"
        " --subwords {input.start:q} --seed {wildcards.seed} --output {params.folder:q}"
        " --log {log:q}"


rule finetune:
    input:
        unpack(plan.training_inputs),
    output:
        directory(f"{RUN}/model"),
    log:
        "results/logs/finetune/{run}/seed-{seed}.log",
    wildcard_constraints:
        run=plan.run_pattern(finetuning=True),
    conda:
        "../../envs/environment.yaml"
    threads: 64
    resources:
        mem_mb=Attempts(workflow, "finetune", megabytes=8000).memory,
        runtime=240,
        gpu=plan.gpus,
    params:
        step=plan.step("train"),
        identity=plan.training_identity,
        folder=subpath(output[0], parent=True),
    shell:
        "exec {params.step:q} --train {input.train:q} --valid {input.valid:q}"
        " --init {input.start:q} --seed {wildcards.seed} --output {params.folder:q}"
        " --log {log:q}"
