"""Raw text to binarised splits."""


wildcard_constraints:
    name="[^/]+",
    dataset="[^/]+",
    split="[^/]+",


rule download:
    output:
        paths.download("{name}"),
    log:
        paths.log("download", "{name}"),
    localrule: True  # compute nodes often have no network
    conda:
        "../../envs/environment.yaml"
    resources:
        mem_mb=500,
        runtime=60,
    params:
        step=plan.step("download"),
        identity=plan.download_identity,
    shell:
        "exec {params.step:q} --output {output:q} --log {log:q}"


rule tokenize:
    input:
        plan.corpus_files,
    output:
        directory(paths.tokenized("{dataset}", "{split}")),
    log:
        paths.log("tokenize", "{dataset}", "{split}"),
    priority: 1  # find every faulty file before any training
    conda:
        "../../envs/environment.yaml"
    threads: plan.split_threads
    resources:
        mem_mb=plan.memory(2000),
        runtime=60,
    params:
        step=plan.step("tokenize"),
        identity=plan.tokenize_identity,
    shell:
        "exec {params.step:q} --output {output:q} --log {log:q}"


rule learn_subwords:
    input:
        paths.tokenized("{dataset}", "train"),
    output:
        directory(paths.subwords("{dataset}")),
    log:
        paths.log("learn_subwords", "{dataset}"),
    conda:
        "../../envs/environment.yaml"
    threads: 8
    resources:
        mem_mb=plan.memory(4000),
        runtime=60,
    params:
        step=plan.step("learn_subwords"),
        identity=plan.subwords_identity,
    shell:
        "exec {params.step:q} --tokenized {input:q} --output {output:q} --log {log:q}"


rule binarize:
    input:
        tokenized=paths.tokenized("{dataset}", "{split}"),
        subwords=paths.subwords("{dataset}"),
    output:
        directory(paths.binary("{dataset}", "{split}")),
    log:
        paths.log("binarize", "{dataset}", "{split}"),
    conda:
        "../../envs/environment.yaml"
    threads: plan.split_threads
    resources:
        mem_mb=plan.memory(1000),
        runtime=30,
    params:
        step=plan.step("binarize"),
    shell:
        "exec {params.step:q} --tokenized {input.tokenized:q} --subwords {input.subwords:q}"
        " --output {output:q} --log {log:q}"


rule backtranslate:
    input:
        unpack(plan.backtranslation_inputs),
    output:
        directory(paths.synthetic("{dataset}", "{shard}")),
    log:
        paths.log("backtranslate", "{dataset}", "shard-{shard}"),
    conda:
        "../../envs/environment.yaml"
    resources:
        mem_mb=plan.memory(4000),
        runtime=240,
        gpu=1,
    params:
        step=plan.step("backtranslate"),
        identity=plan.backtranslation_identity,
    shell:
        "exec {params.step:q} --shard {wildcards.shard} --model {input.model:q}"
        " --subwords {input.subwords:q} --tokenized {input.tokenized:q} --output {output:q}"
        " --log {log:q}"
