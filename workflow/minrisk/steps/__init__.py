"""One module for each rule. Each also runs alone: `python -m minrisk.steps.NAME --help`."""

import atexit
import gc
import os

# Importing torch makes very many objects that never die. Python's full collections of them, as
# they come and again at exit, would take over a quarter of a short job's time.
gc.set_threshold(*gc.get_threshold()[:2], 1000)
atexit.register(gc.freeze)

# OpenMP's threads spin for some milliseconds while they wait for each other. On busy cores they
# spin away the very time that the awaited thread needs. torch reads this once, as it is imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
