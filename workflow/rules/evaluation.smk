"""Models to translations, scores and each study's table."""

STUDY = paths.study_folder("{study}")


wildcard_constraints:
    test="[^/]+",
    study="[^/]+",


rule decode:
    input:
        model=plan.run_model,
        test=plan.test_split,
    output:
        text=f"{RUN}/{{test}}.txt",
        pieces=f"{RUN}/{{test}}.pieces",
    log:
        paths.log("decode", "{run}", "seed-{seed}", "{test}"),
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


rule try_beams:
    input:
        model=plan.run_model,
        valid=plan.valid_split,
    output:
        f"{RUN}/beams.json",
    log:
        paths.log("try_beams", "{run}", "seed-{seed}"),
    conda:
        "../../envs/environment.yaml"
    threads: 64
    resources:
        mem_mb=plan.memory(4000),
        runtime=30,
        gpu=1,
    params:
        step=plan.step("try_beams"),
        identity=plan.beams_identity,
        beams=lambda wildcards, threads: plan.beams,  # tracked through the identity
    shell:
        "exec {params.step:q} --model {input.model:q} --valid {input.valid:q}"
        " --beams {params.beams} --output {output:q} --log {log:q}"


rule score:
    input:
        text=f"{RUN}/{{test}}.txt",
        pieces=f"{RUN}/{{test}}.pieces",
        test=plan.test_split,
        subwords=plan.run_subwords,
    output:
        f"{RUN}/{{test}}.score.json",
    log:
        paths.log("score", "{run}", "seed-{seed}", "{test}"),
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
        report(f"{STUDY}/table.tsv", category="{study}"),
        report(f"{STUDY}/comparisons.tsv", category="{study}"),
        report(f"{STUDY}/report.html", category="{study}"),
        report(f"{STUDY}/curves.png", category="{study}"),
        multiext(f"{STUDY}/table", ".md", ".tex"),
        f"{STUDY}/curves.pdf",
        directory(f"{STUDY}/plots"),
        provenance=f"{STUDY}/provenance.json",
    log:
        paths.log("table", "{study}"),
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
