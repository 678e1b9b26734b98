"""The executor `minrisk-slurm`: it submits a job once, and sees every way in which it ends."""
