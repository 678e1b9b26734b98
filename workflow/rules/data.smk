"""Raw text to binarised splits."""


rule download:
    """An address, or the mirror -> a file."""
    input:
        inputs,
    output:
        touch(done("download")),
    localrule: True  # compute nodes often have no network
    resources:
        mem_mb=500,
        runtime=60,
    shell:
        step("download")


rule fetch_model:
    """The hub, the mirror or a folder -> a pretrained model."""
    input:
        inputs,
    output:
        touch(done("fetch_model")),
    localrule: True
    priority: 1
    resources:
        mem_mb=2000,
        runtime=120,
    shell:
        step("fetch_model")


rule tokenize:
    """A dataset's files -> one split, tokenised and cleaned."""
    input:
        inputs,
    output:
        touch(done("tokenize")),
    priority: 1  # find every faulty file before any training
    threads: pipeline.split_threads
    resources:
        mem_mb=memory(2000),
        runtime=60,
    shell:
        step("tokenize")


rule learn_subwords:
    """The tokenised training split -> a codec."""
    input:
        inputs,
    output:
        touch(done("learn_subwords")),
    threads: 8
    resources:
        mem_mb=memory(4000),
        runtime=60,
    shell:
        step("learn_subwords")


rule borrow_subwords:
    """Another dataset's codec, or a pretrained model -> this dataset's codec."""
    input:
        inputs,
    output:
        touch(done("borrow_subwords")),
    localrule: True
    priority: 1  # a language that the model lacks is found before any training
    resources:
        mem_mb=2000,
        runtime=10,
    shell:
        step("borrow_subwords")


rule binarize:
    """A tokenised split and a codec -> ids."""
    input:
        inputs,
    output:
        touch(done("binarize")),
    threads: pipeline.split_threads
    resources:
        mem_mb=memory(1000),
        runtime=30,
    shell:
        step("binarize")
