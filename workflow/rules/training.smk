"""One training step serves both rules. Checkpoints are no output, so they outlive a failed job."""

RUN = paths.run_folder("{run}", "{seed}")


wildcard_constraints:
    run="[^/]+",
    seed=r"\d+",


rule pretrain:
    input:
        unpack(inputs.training),
    output:
        directory(f"{RUN}/model"),
    log:
        paths.log("pretrain", "{run}", "seed-{seed}"),
    wildcard_constraints:
        run=plan.run_pattern(finetuning=False),
    conda:
        "../../envs/environment.yaml"
    threads: 64
    resources:
        mem_mb=hooks.attempts.memory(8000),
        runtime=240,
        gpu=jobs.gpus,
    params:
        step=jobs.step("train"),
        identity=identities.training,
        folder=subpath(output[0], parent=True),
    shell:
        "exec {params.step:q} --train {input.train:q} --valid {input.valid:q}"
        " --synthetic {input.synthetic:q} --subwords {input.start:q} --seed {wildcards.seed}"
        " --output {params.folder:q} --log {log:q}"


rule finetune:
    input:
        unpack(inputs.training),
    output:
        directory(f"{RUN}/model"),
    log:
        paths.log("finetune", "{run}", "seed-{seed}"),
    wildcard_constraints:
        run=plan.run_pattern(finetuning=True),
    conda:
        "../../envs/environment.yaml"
    threads: 64
    resources:
        mem_mb=hooks.attempts.memory(8000),
        runtime=240,
        gpu=jobs.gpus,
    params:
        step=jobs.step("train"),
        identity=identities.training,
        folder=subpath(output[0], parent=True),
    shell:
        "exec {params.step:q} --train {input.train:q} --valid {input.valid:q}"
        " --init {input.start:q} --seed {wildcards.seed} --output {params.folder:q}"
        " --log {log:q}"


rule choose:
    input:
        inputs.sweep,
    output:
        directory(f"{RUN}/model"),
    log:
        paths.log("choose", "{run}", "seed-{seed}"),
    wildcard_constraints:
        run=plan.sweep_pattern(),
    localrule: True
    conda:
        "../../envs/environment.yaml"
    resources:
        mem_mb=500,
        runtime=10,
    params:
        step=jobs.step("choose"),
    shell:
        "exec {params.step:q} --seed {wildcards.seed} --output {output:q} --log {log:q}"
