"""What nvidia-smi says of this machine's GPUs. It needs no torch."""

import shutil
import subprocess


def ask_cards(*fields: str) -> list[list[str]]:
    """Each card's values of these fields, without units. Without a driver there are no cards."""
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", f"--query-gpu={','.join(fields)}", "--format=csv,noheader,nounits"]
    answer = subprocess.run(query, capture_output=True, text=True, check=False)
    return [] if answer.returncode else [x.split(", ") for x in answer.stdout.splitlines()]
