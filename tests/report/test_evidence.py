"""A verdict is worked out again from stored statistics, and the docs' tables are those."""

import runpy
from pathlib import Path

import pytest

from made_up import write_study
from minrisk.config.base import parse
from minrisk.report.evidence import read_evidence, write_evidence
from minrisk.report.request import TableRequest
from minrisk.report.study import StudyReport

REBUILD = runpy.run_path(str(Path(__file__).parents[2] / "results/measured/rebuild.py"))


@pytest.mark.parametrize("primary", ["bleu", "chrf", "length"])
def test_the_statistics_alone_give_every_interval_and_the_verdict(tmp_path, monkeypatch, primary):
    monkeypatch.chdir(tmp_path)
    study = f"studies: {{toy: {{seeds: [1, 2], primary: {primary}, controls: true}}}}"
    slips = {"toy-mrt": 0.2, "toy-mrt.constant": 0.27}
    request = write_study(f"{study}\nruns: {{toy_mle: {{seed: 1}}}}", slips)
    (judgement,) = StudyReport(parse(TableRequest, request, "")).judgements
    write_evidence(Path("kept"), [judgement])
    (evidence,) = read_evidence(Path("kept"))
    figures = [(x.difference.mean, x.difference.low, x.difference.high) for x in judgement.rivals]
    assert [(x.mean, x.low, x.high) for x in evidence.differences] == figures
    assert (len(figures), evidence.decision[0]) == (5, judgement.verdict)
    table = REBUILD["against_rivals"](evidence)
    assert all(x.difference.interval in table for x in judgement.rivals)


@pytest.mark.parametrize("page", REBUILD["PAGES"], ids=lambda page: page.name)
def test_the_docs_show_what_the_measured_statistics_give(page):
    text = page.read_text(encoding="utf-8")
    assert REBUILD["BLOCK"].search(text)
    assert REBUILD["rewritten"](text) == text
