"""One module for each rule. Each also runs alone: `python -m minrisk.steps.NAME --help`."""

import atexit
import gc

# Importing torch makes very many objects that never die. Python's full collections of them, as
# they come and again at exit, would take over a quarter of a short job's time.
gc.set_threshold(*gc.get_threshold()[:2], 1000)
atexit.register(gc.freeze)
