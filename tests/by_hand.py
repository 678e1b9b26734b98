"""Runs a step in this process, as `python -m minrisk.steps.NAME` would."""

from importlib import import_module

from minrisk.jobs.stored import request_class


def step(name, **options):
    """Options that the step does not take are left out."""
    kind = request_class(name)
    request = kind.from_options({k: x for k, x in options.items() if k in kind.model_fields})
    getattr(import_module(f"minrisk.steps.{name}"), name)(request)
