# Snakemake applies this to every run of the workflow.
# The store knows which jobs are finished, and keeps two runs apart, so Snakemake need not.
rerun-triggers: [mtime]  # and every input is `ancient`
ignore-incomplete: true
nolock: true
