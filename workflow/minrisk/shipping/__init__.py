"""Trained models in use: model folders, devices, the Python API, and export."""
