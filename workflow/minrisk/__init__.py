"""Sequence-level training of translation models.

The commands, the config and the outputs are the public surface. The modules here are not.
"""

__version__ = "0.1.0"
