"""What was run: each run's languages, training and search."""

from pathlib import Path

from minrisk.config import paths
from minrisk.config.decoding import Decoding
from minrisk.metrics.eval_set import text_settings
from minrisk.report.markup import Row, Table
from minrisk.report.results import Result, Results

HEADINGS = {
    "run": "Run",
    "languages": "Languages",
    "start": "Start",
    "objective": "Objective",
    "seeds": "Seeds",
    "search": "Search",
    "folder": "Name in files",
}


def language_pair(dataset: str) -> str:
    text = text_settings(Path(paths.subwords(dataset)))
    return f"{text.source} → {text.target}"


def search_text(search: Decoding) -> str:
    if search.mbr:
        mbr = search.mbr
        parts = [f"MBR by {mbr.reward.name} over {mbr.samples} samples, epsilon {mbr.epsilon:g}"]
    elif search.beam == 1:
        parts = ["greedy"]
    else:
        parts = [f"beam {search.beam}, length penalty {search.alpha:g} ({search.length_penalty})"]
    if search.rerank:
        parts.append(f"reranked by {search.rerank.name}")
    if search.style:
        parts.append(f"style {search.style}")
    return ", ".join(parts)


def _search(result: Result) -> str | None:
    if result.tuning:
        return f"{search_text(Decoding.model_validate(result.tuning[0]['decode']))}, tuned"
    return search_text(result.request.decode) if result.request.decode else None


def _objective(result: Result) -> str:
    if not result.models:
        return "another system's translations"
    objective = result.models[0].provenance["settings"]["objective"]
    reward = objective.get("reward")
    return f"{objective['kind']}, reward {reward['name']}" if reward else objective["kind"]


def _row(results: Results, result: Result) -> Row:
    asked, name = result.request, results.name(result.request.run)
    start = asked.reuse or asked.init
    return {
        "run": name,
        "folder": None if name == asked.run else asked.run,
        "languages": language_pair(asked.dataset),
        "start": results.name(start) if start else None,
        "objective": "no further training" if asked.reuse else _objective(result),
        "search": _search(result),
    }


def methods_table(results: Results) -> Table:
    """A line for each run, or several if its seeds' searches were tuned to different values."""
    seeds: dict[tuple[tuple[str, str], ...], set[int]] = {}
    for result in results.rows:
        own = seeds.setdefault(tuple(_row(results, result).items()), set())
        own.update(model.seed for model in result.models)
    rows = [dict(row) | {"seeds": ", ".join(map(str, sorted(own)))} for row, own in seeds.items()]
    return Table.of(rows, HEADINGS, words=HEADINGS)
