"""The executor `minrisk-slurm`. Snakemake finds its plugins by their packages' names."""

from snakemake_interface_executor_plugins.settings import CommonSettings

from minrisk.slurm.executor import Executor

__all__ = ["Executor", "common_settings"]

common_settings = CommonSettings(
    non_local_exec=True, implies_no_shared_fs=False, job_deploy_sources=False
)
