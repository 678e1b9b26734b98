"""Models to translations, scores and each study's table."""


rule tune_decoding:
    """A model and the validation set -> the best of its `decode` lists."""
    input:
        inputs,
    output:
        touch(done("tune_decoding")),
    threads: 64
    resources:
        mem_mb=memory(4000),
        runtime=minutes(120),
        gpu=1,
    shell:
        step("tune_decoding")


rule decode:
    """A model and a test set -> translations."""
    input:
        inputs,
    output:
        touch(done("decode")),
    threads: 64
    resources:
        mem_mb=memory(4000),
        runtime=minutes(120),
        gpu=1,
    shell:
        step("decode")


rule try_beams:
    """A model and the validation set -> BLEU at each beam size."""
    input:
        inputs,
    output:
        touch(done("try_beams")),
    threads: 64
    resources:
        mem_mb=memory(4000),
        runtime=minutes(60),
        gpu=1,
    shell:
        step("try_beams")


rule try_styles:
    """A model and a test set -> how its styles and samples differ."""
    input:
        inputs,
    output:
        touch(done("try_styles")),
    threads: 64
    resources:
        mem_mb=memory(4000),
        runtime=minutes(120),
        gpu=1,
    shell:
        step("try_styles")


rule import_outside:
    """Another system's file -> translations."""
    input:
        inputs,
    output:
        touch(done("import_outside")),
    localrule: True
    priority: 1  # find a faulty file before any training
    resources:
        mem_mb=500,
        runtime=10,
    shell:
        step("import_outside")


rule score:
    """Translations and references -> BLEU and chrF."""
    input:
        inputs,
    output:
        touch(done("score")),
    resources:
        mem_mb=memory(1000),
        runtime=10,
    shell:
        step("score")


rule score_metrics:
    """Translations -> each sentence's statistics under the study's slower metrics."""
    input:
        inputs,
    output:
        touch(done("score_metrics")),
    resources:
        mem_mb=memory(4000),
        runtime=60,
        gpu=pipeline.gpus_to_score,
    shell:
        step("score_metrics")


checkpoint table:
    """All of a study's results -> its tables, plots and report, and whether to add seeds."""
    input:
        inputs,
    output:
        touch(done("table")),
    localrule: True
    resources:
        mem_mb=2000,
        runtime=30,
    shell:
        step("table")
