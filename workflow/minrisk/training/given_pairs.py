"""Encodes a batch's rejected translations for a native model, which trains on whole lines."""

from dataclasses import replace

from minrisk.data.batching import Batch
from minrisk.data.reading import Reader


def with_rejected_ids(reader: Reader, batch: Batch) -> Batch:
    texts = {
        line: replace(text, rejected_ids=reader.target_ids(text.rejected))
        for line in batch.lines.tolist()
        if (text := batch.texts.get(line)) and text.rejected
    }
    return replace(batch, texts=texts)
