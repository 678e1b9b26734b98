"""One module for each rule. Each also runs alone: `python -m minrisk.steps.NAME --help`."""
