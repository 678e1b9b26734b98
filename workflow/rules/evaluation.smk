"""Models to translations, scores and each study's table."""

from minrisk.config import evaluation_paths
from minrisk.orchestration.evaluation import Evaluation

evaluation = Evaluation(plan)
STUDY = paths.study_folder("{study}")


wildcard_constraints:
    test="[^/]+",
    study="[^/]+",


rule tune_decoding:
    input:
        model=evaluation.models,
        valid=inputs.valid_split,
        rewards=evaluation.tuning_rewards,
    output:
        evaluation_paths.tuning("{run}", "{seed}"),
    log:
        paths.log("tune_decoding", "{run}", "seed-{seed}"),
    conda:
        "../../envs/environment.yaml"
    threads: 64
    resources:
        mem_mb=jobs.memory(4000),
        runtime=120,
        gpu=1,
    params:
        step=evaluation.tune_decoding,
        identity=evaluation.tuning_identity,
    shell:
        "exec {params.step:q} --model {input.model:q} --valid {input.valid:q}"
        " --output {output:q} --log {log:q}"


rule copy_model:
    input:
        model=inputs.model,
        tuned=evaluation.tuning,
    output:
        directory(f"{RUN}/model"),
    log:
        paths.log("copy_model", "{run}", "seed-{seed}"),
    wildcard_constraints:
        run=evaluation.reuse_pattern,
    localrule: True
    conda:
        "../../envs/environment.yaml"
    resources:
        mem_mb=500,
        runtime=10,
    params:
        step=evaluation.copy_model,
        identity=identities.decode,
    shell:
        "exec {params.step:q} --model {input.model:q} --output {output:q} --log {log:q}"


rule decode:
    input:
        model=evaluation.models,
        test=inputs.test_split,
        tuned=evaluation.tuning,
        rewards=evaluation.decoding_rewards,
    output:
        text=f"{RUN}/{{test}}.txt",
        pieces=f"{RUN}/{{test}}.pieces",
    log:
        paths.log("decode", "{run}", "seed-{seed}", "{test}"),
    conda:
        "../../envs/environment.yaml"
    threads: 64
    resources:
        mem_mb=jobs.memory(4000),
        runtime=60,
        gpu=1,
    params:
        step=evaluation.decode,
        identity=identities.decode,
    shell:
        "exec {params.step:q} --model {input.model:q} --test {input.test:q}"
        " --output {output.text:q} --log {log:q}"


rule try_beams:
    input:
        model=inputs.model,
        valid=inputs.valid_split,
    output:
        f"{RUN}/beams.json",
    log:
        paths.log("try_beams", "{run}", "seed-{seed}"),
    conda:
        "../../envs/environment.yaml"
    threads: 64
    resources:
        mem_mb=jobs.memory(4000),
        runtime=30,
        gpu=1,
    params:
        step=jobs.step("try_beams"),
        identity=identities.beams,
        beams=lambda wildcards, threads: plan.beams,  # tracked through the identity
    shell:
        "exec {params.step:q} --model {input.model:q} --valid {input.valid:q}"
        " --beams {params.beams} --output {output:q} --log {log:q}"


rule try_styles:
    input:
        model=inputs.model,
        test=inputs.test_split,
        rewards=evaluation.decoding_rewards,
    output:
        f"{RUN}/{{test}}.styles.json",
    log:
        paths.log("try_styles", "{run}", "seed-{seed}", "{test}"),
    conda:
        "../../envs/environment.yaml"
    threads: 64
    resources:
        mem_mb=jobs.memory(4000),
        runtime=120,
        gpu=1,
    params:
        step=jobs.step("try_styles"),
        identity=identities.decode,
    shell:
        "exec {params.step:q} --model {input.model:q} --test {input.test:q}"
        " --output {output:q} --log {log:q}"


rule score:
    input:
        text=f"{RUN}/{{test}}.txt",
        pieces=f"{RUN}/{{test}}.pieces",
        test=inputs.test_split,
        subwords=inputs.subwords,
    output:
        f"{RUN}/{{test}}.score.json",
    log:
        paths.log("score", "{run}", "seed-{seed}", "{test}"),
    conda:
        "../../envs/environment.yaml"
    resources:
        mem_mb=jobs.memory(1000),
        runtime=10,
    params:
        step=jobs.step("score"),
        identity=identities.score,
    shell:
        "exec {params.step:q} --translations {input.text:q} --test {input.test:q}"
        " --subwords {input.subwords:q} --output {output:q} --log {log:q}"


rule import_outside:
    input:
        unpack(evaluation.outside_inputs),
    output:
        evaluation_paths.outside("{study}", "{run}", "{test}"),
    log:
        paths.log("import_outside", "{study}", "{run}", "{test}"),
    priority: 1  # find a faulty file before any training
    localrule: True
    conda:
        "../../envs/environment.yaml"
    resources:
        mem_mb=500,
        runtime=10,
    params:
        step=evaluation.import_outside,
    shell:
        "exec {params.step:q} --translations {input.text:q} --test {input.test:q}"
        " --subwords {input.subwords:q} --output {output:q} --log {log:q}"


rule score_metrics:
    input:
        unpack(evaluation.metric_inputs),
        rewards=evaluation.metric_rewards,
    output:
        evaluation_paths.statistics("{study}", "{run}", "{seed}", "{test}"),
    log:
        paths.log("score_metrics", "{study}", "{run}", "seed-{seed}", "{test}"),
    conda:
        "../../envs/environment.yaml"
    resources:
        mem_mb=jobs.memory(4000),
        runtime=60,
    params:
        step=evaluation.score_metrics,
        identity=evaluation.metrics_identity,
    shell:
        "exec {params.step:q} --translations {input.text:q} --test {input.test:q}"
        " --subwords {input.subwords:q} --output {output:q} --log {log:q}"


rule table:
    input:
        inputs.study,
    output:
        report(f"{STUDY}/table.tsv", category="{study}"),
        report(f"{STUDY}/comparisons.tsv", category="{study}"),
        report(f"{STUDY}/report.html", category="{study}"),
        report(f"{STUDY}/curves.png", category="{study}"),
        multiext(f"{STUDY}/table", ".md", ".tex"),
        multiext(f"{STUDY}/paper", ".md", ".tex"),
        f"{STUDY}/sentences.tsv",
        f"{STUDY}/lengths.tsv",
        f"{STUDY}/curves.pdf",
        directory(f"{STUDY}/plots"),
        provenance=f"{STUDY}/provenance.json",
    log:
        paths.log("table", "{study}"),
    localrule: True
    conda:
        "../../envs/environment.yaml"
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        step=jobs.step("table"),
        identity=identities.table,
        folder=subpath(output.provenance, parent=True),
    shell:
        "exec {params.step:q} --output {params.folder:q} --log {log:q}"


for study in plan.studies:

    rule:
        name:
            study
        input:
            plan.table(study),
            f"{paths.study_folder(study)}/paper.md",  # so that a version 1 table is redone
