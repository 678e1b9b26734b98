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
        step=jobs.step("download"),
        identity=identities.download,
    shell:
        "exec {params.step:q} --output {output:q} --log {log:q}"


rule tokenize:
    input:
        inputs.corpora,
    output:
        directory(paths.tokenized("{dataset}", "{split}")),
    log:
        paths.log("tokenize", "{dataset}", "{split}"),
    priority: 1  # find every faulty file before any training
    conda:
        "../../envs/environment.yaml"
    threads: jobs.split_threads
    resources:
        mem_mb=jobs.memory(2000),
        runtime=60,
    params:
        step=jobs.step("tokenize"),
        identity=identities.tokenize,
    shell:
        "exec {params.step:q} --output {output:q} --log {log:q}"


rule learn_subwords:
    input:
        paths.tokenized("{dataset}", "train"),
    output:
        directory(paths.subwords("{dataset}")),
    log:
        paths.log("learn_subwords", "{dataset}"),
    wildcard_constraints:
        dataset="[^/@]+",
    conda:
        "../../envs/environment.yaml"
    threads: 8
    resources:
        mem_mb=jobs.memory(4000),
        runtime=60,
    params:
        step=jobs.step("learn_subwords"),
        identity=identities.subwords,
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
    threads: jobs.split_threads
    resources:
        mem_mb=jobs.memory(1000),
        runtime=30,
    params:
        step=jobs.step("binarize"),
    shell:
        "exec {params.step:q} --tokenized {input.tokenized:q} --subwords {input.subwords:q}"
        " --output {output:q} --log {log:q}"


rule backtranslate:
    input:
        unpack(inputs.backtranslation),
    output:
        directory(paths.synthetic("{dataset}", "{shard}")),
    log:
        paths.log("backtranslate", "{dataset}", "shard-{shard}"),
    conda:
        "../../envs/environment.yaml"
    resources:
        mem_mb=jobs.memory(4000),
        runtime=240,
        gpu=1,
    params:
        step=jobs.step("backtranslate"),
        identity=identities.backtranslation,
    shell:
        "exec {params.step:q} --shard {wildcards.shard} --model {input.model:q}"
        " --subwords {input.subwords:q} --tokenized {input.tokenized:q} --output {output:q}"
        " --log {log:q}"


include: "pretrained.smk"
