"""The files in logs/ are from Inspect 0.3.299, lm-evaluation-harness 0.4.13 and promptfoo 0.126.0,
on sums and mock models. Tracebacks, events and descriptions of the machine are taken out.
"""

import json
import shutil
from pathlib import Path

import pytest

from ablate.analysis.analyse import analyse
from ablate.errors import AblateError
from ablate.importers.evals.study import import_logs
from ablate.render.to_json import as_json
from ablate.store.choices import Choices

LOGS = Path(__file__).parent / "logs"
INSPECT = sorted(LOGS.glob("inspect/*.json"))


def read(paths, **choices):
    return import_logs(sorted(paths), Choices(**choices))[0]


def edited(path, to, edit):
    document = json.loads(path.read_text())
    edit(document)
    to.write_text(json.dumps(document))
    return to


def test_inspect_names_variants_by_task_arguments_and_scores_no_error():
    results = read(INSPECT)
    full, without = results.runs
    assert (full.variant, full.scores) == ("full", [1, 1, 1, 1])
    assert (without.variant, without.scores) == ("without_carry", [1, None, 0, 0])
    assert without.example_errors == {"RuntimeError('the server is overloaded')": 1}
    stated = json.loads(INSPECT[1].read_text())["results"]["scores"][0]["metrics"]["accuracy"]
    assert without.metrics["match"] == pytest.approx(stated["value"])
    assert results.example_sets[0].columns["size"] == ["small", "small", "large", "large"]
    flip = analyse(results).components[0].examples.fixes[0]
    assert flip.input["input"] == "What is 5 + 6?"
    assert flip.outputs == ({"output": "It is 11"}, {"output": "It is 1"})


@pytest.mark.parametrize(
    ("status", "scores"), [("success", [1, None, 0]), ("error", [1, None, 0, None])]
)
def test_samples_that_a_log_lacks_fail_only_if_it_is_unfinished(tmp_path, status, scores):
    def cut(log):
        log.update(status=status, samples=log["samples"][2::-1])

    results = read([INSPECT[0], edited(INSPECT[1], tmp_path / "cut.json", cut)])
    assert next(run for run in results.runs if run.variant != "full").scores == scores
    assert bool(results.notices) == (status == "success")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda log: log["samples"][0].update(target="9"), '"1" stands for different examples'),
        (lambda log: log["samples"][0].pop("input"), "is damaged"),
        (lambda log: log.pop("samples"), "has no samples"),
        (lambda log: log.pop("eval"), "holds no samples from Inspect"),
    ],
)
def test_refusals(tmp_path, edit, cause):
    with pytest.raises(AblateError, match=cause):
        read([INSPECT[0], edited(INSPECT[1], tmp_path / "odd.json", edit)])


def test_an_error_that_was_cut_in_the_middle_of_an_emoji(tmp_path):
    cut = tmp_path / "cut.json"
    cut.write_text(INSPECT[1].read_text().replace("is overloaded", r"is \ud83d"))
    report = json.loads(as_json(analyse(read([INSPECT[0], cut]))))
    assert any("the server is ?" in warning["message"] for warning in report["warnings"])


def test_repeated_logs_are_seeds_only_when_asked(tmp_path):
    paths = [Path(shutil.copy(p, tmp_path / f"{n}{p.name}")) for p in INSPECT for n in "ab"]
    with pytest.raises(AblateError, match=r"both are full.*apart: file"):
        read(paths)
    assert analyse(read(paths, seed=["file"])).components[0].examples.by_noise == 0


@pytest.mark.slow
def test_what_inspect_writes_by_default(tmp_path):
    inspect_ai = pytest.importorskip("inspect_ai")
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput
    from inspect_ai.scorer import match
    from inspect_ai.solver import solver

    @solver
    def say(text):
        async def solve(state, generate):
            state.output = ModelOutput.from_content("mockllm/model", text * state.epoch)
            return state

        return solve

    for name, text in (("full", "a"), ("no_hint", "b")):
        data = [Sample(input="?", target=target) for target in ("aa", "aa", "a")]
        task = inspect_ai.Task(data, solver=say(text), scorer=match("exact"), name=name)
        inspect_ai.eval(task, "mockllm/model", epochs=2, log_dir=str(tmp_path), display="none")
    results = read(tmp_path.glob("*.eval"))
    assert {run.variant: run.scores for run in results.runs} == {
        "full": [0.5] * 3,
        "no_hint": [0] * 3,
    }


@pytest.mark.parametrize("metric", ["acc", "exact_match,whole", "exact_match,first"])
def test_the_harness_gives_its_own_totals(metric):
    results = read(LOGS.glob("harness/*/*/samples_*"), metric=metric)
    assert [component.name for component in results.components] == ["examples"]
    assert results.datasets == (["likely", "sums"] if metric == "acc" else [])
    for run in results.runs:
        (summary,) = LOGS.glob(f"harness/{run.variant}/*/results_*")
        totals = json.loads(summary.read_text())["results"][run.dataset or "laughs"]
        assert run.metrics[metric] == pytest.approx(totals.get(metric, totals.get("acc,none")))


def test_what_the_harness_doesnt_average_is_no_score(tmp_path):
    with pytest.raises(AblateError, match="Left out perplexity: not a mean"):
        read(LOGS.glob("harness/*/*/samples_likely*"), metric="perplexity")
    for path in LOGS.glob("harness/*/*/samples_likely*"):
        shutil.copy(path, tmp_path / f"{path.parts[-3]}.jsonl")
    assert [*read(tmp_path.iterdir()).runs[0].metrics] == ["acc"]
    with (tmp_path / "full.jsonl").open("a") as file:
        file.write('{"doc_id": ')
    with pytest.raises(AblateError, match=r"full\.jsonl:7: is not JSON"):
        read(tmp_path.iterdir())


def test_promptfoo_scores_failed_assertions_but_not_errors():
    results = read([LOGS / "promptfoo/output.json"])
    full, without = results.runs
    assert (full.variant, full.metrics["pass"]) == ("full", 1)
    assert sorted(without.scores, key=str) == [0, 0, 1, None]
    assert without.example_errors == {"the server is overloaded": 1}


def test_promptfoo_repeats_are_one_example_and_a_graders_outage_is_no_score():
    results = read([LOGS / "promptfoo/repeated.jsonl"], metric="right")
    full = results.runs[0]
    assert (len(full.scores), full.metrics["right"]) == (4, 1)
    assert full.example_errors == {"the grader failed: the grader is down": 1}


def test_the_command_line(workspace):
    done = workspace.ablate("examples", "carry", *INSPECT)
    assert "Read 2 runs of Inspect as --variant carry --metric match" in done.stderr
    assert "output: It is 17" in done.stdout
