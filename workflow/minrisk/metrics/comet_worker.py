"""Serves a COMET checkpoint to `comet.py`. It runs in COMET's environment, without minrisk."""

import json
import signal
import sys

BATCH_SENTENCES = 32


def serve(checkpoint: str, device: str) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):  # the job finishes its step, and then ends this
        signal.signal(number, signal.SIG_IGN)
    answers, sys.stdout = sys.stdout, sys.stderr  # the libraries print too
    import torch
    from comet import load_from_checkpoint

    model = load_from_checkpoint(checkpoint).to(device).eval()
    print(json.dumps(bool(model.requires_references())), file=answers, flush=True)
    for line in sys.stdin:
        samples, scores = json.loads(line), []
        # `predict` would set up a Lightning trainer for every call.
        for start in range(0, len(samples), BATCH_SENTENCES):
            batch = model.prepare_for_inference(samples[start : start + BATCH_SENTENCES])
            with torch.no_grad():
                batch = model.transfer_batch_to_device(batch, model.device, 0)
                scores += model.predict_step(batch).scores.tolist()
        print(json.dumps(scores), file=answers, flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
