"""Trained models in use: the Python API, and export to CTranslate2."""
