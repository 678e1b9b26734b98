# Snakemake applies this to every run of the workflow.

# Settings and data decide what reruns. Code and software do not, so an upgrade retrains nothing.
rerun-triggers: [mtime, params, input]
# A job that was killed is simply run again, and training resumes from its checkpoint.
rerun-incomplete: true
