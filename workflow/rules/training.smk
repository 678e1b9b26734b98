"""Binarised splits to models."""


rule backtranslate:
    """Monolingual text and a reverse model -> one shard of synthetic pairs."""
    input:
        inputs,
    output:
        touch(done("backtranslate")),
    resources:
        mem_mb=memory(4000),
        runtime=minutes(240),
        gpu=1,
    shell:
        step("backtranslate")


rule teacher_decode:
    """Training sources and a teacher -> the pairs of sequence-level distillation."""
    input:
        inputs,
    output:
        touch(done("teacher_decode")),
    threads: 64
    resources:
        mem_mb=memory(8000),
        runtime=minutes(240),
        gpu=1,
    shell:
        step("teacher_decode")


rule pretrain:
    """Binarised splits, and any synthetic pairs -> a model."""
    input:
        inputs,
    output:
        touch(done("pretrain")),
    threads: 64
    resources:
        mem_mb=memory(8000),
        runtime=240,
        gpu=pipeline.setting("pretrain", "gpus"),
        nodes=pipeline.setting("pretrain", "nodes"),
    shell:
        step("train", rule="pretrain")


rule finetune:
    """A model and binarised splits -> a model."""
    input:
        inputs,
    output:
        touch(done("finetune")),
    threads: 64
    resources:
        mem_mb=memory(8000),
        runtime=240,
        gpu=pipeline.setting("finetune", "gpus"),
        nodes=pipeline.setting("finetune", "nodes"),
        seconds_to_save=pipeline.seconds_to_save,
    shell:
        step("train", rule="finetune")


rule choose:
    """The models of a sweep's points -> the best of them."""
    input:
        inputs,
    output:
        touch(done("choose")),
    localrule: True
    resources:
        mem_mb=500,
        runtime=10,
    shell:
        step("choose")


rule copy_model:
    """A model -> that of a run which reuses it."""
    input:
        inputs,
    output:
        touch(done("copy_model")),
    localrule: True
    resources:
        mem_mb=500,
        runtime=10,
    shell:
        step("copy_model")
