"""What `minrisk doctor` does: a rehearsal of a study, and the estimates that follow from it."""
