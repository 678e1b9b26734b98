"""The model families that minrisk trains from scratch."""
