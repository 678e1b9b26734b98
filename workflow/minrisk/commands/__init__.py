"""One module for each subcommand of `minrisk`."""
