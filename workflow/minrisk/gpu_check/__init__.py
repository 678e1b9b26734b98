"""`minrisk doctor --gpu-check`: all that runs on a card, against the CPU, on made-up text."""
