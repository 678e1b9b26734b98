"""Models to translations, scores and each study's table."""

STUDY = paths.study_folder("{study}")


wildcard_constraints:
    test="[^/]+",
    study="[^/]+",


rule decode:
    input:
        model=f"{RUN}/model",
        test=plan.test_split,
    output:
        text=f"{RUN}/{{test}}.txt",
        pieces=f"{RUN}/{{test}}.pieces",
    log:
        "results/logs/decode/{run}/seed-{seed}/{test}.log",
    conda:
        "../../envs/environment.yaml"
    threads: 64
    resources:
        mem_mb=plan.memory(4000),
        runtime=60,
        gpu=1,
    params:
        step=plan.step("decode"),
        identity=plan.decode_identity,
    shell:
        "exec {params.step:q} --model {input.model:q} --test {input.test:q}"
        " --output {output.text:q} --log {log:q}"


rule score:
    input:
        text=f"{RUN}/{{test}}.txt",
        pieces=f"{RUN}/{{test}}.pieces",
        test=plan.test_split,
        subwords=plan.run_subwords,
    output:
        f"{RUN}/{{test}}.score.json",
    log:
        "results/logs/score/{run}/seed-{seed}/{test}.log",
    conda:
        "../../envs/environment.yaml"
    resources:
        mem_mb=plan.memory(1000),
        runtime=10,
    params:
        step=plan.step("score"),
        identity=plan.score_settings,
    shell:
        "exec {params.step:q} --translations {input.text:q} --test {input.test:q}"
        " --subwords {input.subwords:q} --output {output:q} --log {log:q}"


rule table:
    input:
        plan.study_inputs,
    output:
        multiext(f"{STUDY}/table", ".tsv", ".md", ".tex"),
        multiext(f"{STUDY}/curves", ".png", ".pdf"),
        provenance=f"{STUDY}/provenance.json",
    log:
        "results/logs/table/{study}.log",
    localrule: True
    conda:
        "../../envs/environment.yaml"
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        step=plan.step("table"),
        identity=plan.table_settings,
        folder=subpath(output.provenance, parent=True),
    shell:
        "exec {params.step:q} --output {params.folder:q} --log {log:q}"


for study in plan.studies:

    rule:
        name:
            study
        input:
            plan.table(study),
