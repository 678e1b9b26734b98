"""Starts from elsewhere: a model is fetched, and a dataset borrows the subwords of its start."""


rule fetch_model:
    input:
        inputs.local_model,
    output:
        directory(paths.pretrained("{name}")),
    log:
        paths.log("fetch_model", "{name}"),
    localrule: True  # compute nodes often have no network
    priority: 1
    conda:
        "../../envs/environment.yaml"
    resources:
        mem_mb=2000,
        runtime=120,
    params:
        step=jobs.step("fetch_model"),
    shell:
        "exec {params.step:q} --output {output:q} --log {log:q}"


rule borrow_subwords:
    input:
        inputs.lender,
    output:
        directory(paths.subwords("{dataset}")),
    log:
        paths.log("borrow_subwords", "{dataset}"),
    wildcard_constraints:
        dataset="[^/]+@[^/]+",
    localrule: True
    priority: 1  # a language that the model lacks is found before any training
    conda:
        "../../envs/environment.yaml"
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        step=jobs.step("borrow_subwords"),
        identity=identities.borrowed_subwords,
    shell:
        "exec {params.step:q} --lender {input:q} --output {output:q} --log {log:q}"
