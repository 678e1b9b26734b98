"""Corpus scores, all computed by sacreBLEU."""

from typing import Any

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from minrisk.config.languages import UNSPACED_LANGUAGES, base_language
from minrisk.config.runs import PaperScale
from minrisk.data.subwords import SEGMENTERS
from minrisk.errors import UserError, suggestion

References = list[list[str]]  # one list of lines for each translator


def bleu_tokenizer(language: str) -> str:
    """sacreBLEU's own choice for a target language. Other unspaced scripts go by character."""
    code = base_language(language)
    chosen = {"zh": "zh", "yue": "zh", "ja": "ja-mecab", "ko": "ko-mecab"}
    return chosen.get(code, "char" if code in UNSPACED_LANGUAGES else "13a")


def check_tokenizer(name: str) -> None:
    if name not in BLEU.TOKENIZERS:
        raise UserError(f"unknown tokenizer '{name}'. {suggestion(name, BLEU.TOKENIZERS)}")
    try:
        BLEU(tokenize=name)
    except (RuntimeError, ImportError) as error:
        raise UserError(f"sacreBLEU's tokenizer {name}: {' '.join(str(error).split())}") from None


def bleu_metric(tokenize: str, references: References) -> BLEU:
    """BLEU with the references' statistics cached."""
    check_tokenizer(tokenize)
    return BLEU(tokenize=tokenize, force=True, references=references)


def score(hypotheses: list[str], references: References, tokenize: str) -> dict[str, Any]:
    bleu, chrf = bleu_metric(tokenize, references), CHRF()
    result = bleu.corpus_score(hypotheses, None)
    return {
        "bleu": result.score,
        "chrf": chrf.corpus_score(hypotheses, references).score,
        "length_ratio": result.ratio,
        "bleu_signature": str(bleu.get_signature()),
        "chrf_signature": str(chrf.get_signature()),
    }


def join_pieces(lines: list[str], kind: str) -> list[str]:
    return [SEGMENTERS[kind].join(line.split()) for line in lines]


def paper_bleu(
    scale: PaperScale, text: list[list[str]], pieces: list[list[str]], kind: str
) -> float:
    """BLEU as a paper computed it. `text` and `pieces` each hold hypotheses, then references."""
    hypotheses, references = text if scale in ("spaces", "sacrebleu") else pieces
    if scale == "words":
        hypotheses, references = join_pieces(hypotheses, kind), join_pieces(references, kind)
    metric = bleu_metric("13a" if scale == "sacrebleu" else "none", [references])
    return metric.corpus_score(hypotheses, None).score
