"""Run under COMET's Python: saves tiny checkpoints, and prints what `predict` gives on them."""

import json
import sys
from pathlib import Path

import pytorch_lightning as lightning
import torch
import transformers
import yaml
from comet import load_from_checkpoint
from comet.models import RegressionMetric, UnifiedMetric

folder, samples = Path(sys.argv[1]), json.loads(sys.argv[2])
tokenizer = transformers.AutoTokenizer.from_pretrained("FacebookAI/xlm-roberta-base")
sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
config = transformers.XLMRobertaConfig(
    vocab_size=len(tokenizer), max_position_embeddings=514, initializer_range=0.5, **sizes
)
for part in (tokenizer, config):
    part.save_pretrained(folder / "encoder")

common = {"pretrained_model": str(folder / "encoder"), "load_pretrained_weights": False}
common |= {"hidden_sizes": [8]}
torch.manual_seed(0)
models = {
    "tiny-comet": RegressionMetric(**common),
    "tiny-kiwi": UnifiedMetric(**common, input_segments=["mt", "src"]),
}
scores = {}
for name, model in models.items():
    (checkpoint := folder / name / "checkpoints/model.ckpt").parent.mkdir(parents=True)
    settings = dict(model.hparams)
    (folder / name / "hparams.yaml").write_text(yaml.safe_dump(settings))
    stored = {"state_dict": model.state_dict(), "hyper_parameters": settings}
    torch.save(stored | {"pytorch-lightning_version": lightning.__version__}, checkpoint)
    found = load_from_checkpoint(checkpoint).predict(
        samples, gpus=0, progress_bar=False, num_workers=0
    )
    scores[name] = found.scores
print(json.dumps(scores))
