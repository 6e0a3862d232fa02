"""Studies that have `examples`, through the command line."""

import json
import signal
import threading
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

import ablate

COUNTING = """
    import json
    def run(cfg, example, seed):
        with open("calls.txt", "a") as file:
            print(json.dumps([cfg["a"], example["id"], seed]), file=file)
        right = example["x"] % 10 < (8 if cfg["a"] else 4)
        return {"accuracy": right, "usd": 0.01 + 0.02 * cfg["a"], "answer": f"it is {right}"}
"""


def define(study, source=COUNTING, count=40, examples=(), **fields):
    write_rows(study, [{"id": i, "x": i, "topic": i // 4} for i in range(count)])
    study.define(source, examples={"file": "q.jsonl", **dict(examples)}, **fields)


def write_rows(study, rows):
    study.write("q.jsonl", "".join(f"{json.dumps(row)}\n" for row in rows))


def calls(study):
    """Those since it was last asked."""
    made = [tuple(json.loads(line)) for line in study.lines("calls.txt")]
    study.write("calls.txt", "")
    return made


def report(study):
    return json.loads(study.ablate("report", "--format", "json").stdout)


def rows(study):
    return {row["name"]: row for row in report(study)["variants"]}


def test_every_back_end_gives_what_run_inline_does(anywhere):
    define(anywhere, count=400, examples={"min": 40, "concurrency": 3, "group": "topic"})
    assert anywhere.launch().wait() == 0, anywhere.lines("driver0.txt")
    made, stored = calls(anywhere), report(anywhere)
    assert len(made) == len(set(made)) < 400
    assert stored["components"][0]["verdict"] == "helps"
    inline = ablate.run_inline(anywhere.folder / "study.yaml").to_dict()
    assert sorted(calls(anywhere)) == sorted(made)
    for field in ("verdict", "gain", "interval", "examples"):
        assert stored["components"][0][field] == inline["components"][0][field]


def test_a_new_or_edited_example_costs_only_itself(study):
    define(study)
    study.ablate("run")
    assert len(calls(study)) == 80
    assert (rows(study)["full"]["mean"], rows(study)["without_a"]["mean"]) == (0.8, 0.4)
    edited = [{"id": i, "x": 9 if i == 0 else i, "topic": i // 4} for i in range(41)]
    write_rows(study, edited[:0:-1] + edited[:1])
    assert "q.jsonl changed" in study.ablate("check", "--every-component", code=3).stdout
    study.ablate("run")
    assert Counter(id_ for _, id_, _ in calls(study)) == {0: 2, 40: 2}
    assert rows(study)["full"]["mean"] == pytest.approx(32 / 41)
    study.ablate("run")
    assert not calls(study)


def test_answers_go_stale_with_a_file_that_only_a_late_example_read(study):
    source = COUNTING.replace(
        "right = ", 'extra = example["x"] == 7 and int(open("late.txt").read())\n        right = '
    )
    study.write("late.txt", "1")
    define(study, source)
    study.ablate("run")
    study.write("late.txt", "2")
    calls(study)
    assert "late.txt changed" in study.ablate("run").stderr
    assert len(calls(study)) == 80
    study.write("late.txt", "3")
    assert "would have to call" in study.ablate("run", "--recheck", code=2).stderr
    assert "kept from an earlier version" in study.ablate("run", "--keep-stale").stdout
    assert not calls(study) and rows(study)["full"]["mean"] == 0.8


def test_another_metric_and_an_ignored_key_cost_nothing(study):
    define(study, config={"note": 1})
    study.ablate("run")
    calls(study)
    define(study, config={"note": 2}, ignore=["note"], metric={"name": "usd", "goal": "minimize"})
    study.ablate("run")
    assert not calls(study) and rows(study)["full"]["mean"] == pytest.approx(0.03)


def test_samples_get_their_own_seeds_and_are_averaged(study):
    source = COUNTING.replace("right = ", "right = seed == 5 and ")
    define(study, source, count=10, seeds=[5], examples={"samples": 2})
    study.ablate("run")
    assert len({seed for *_, seed in calls(study)}) == 2
    assert rows(study)["full"]["mean"] == 0.4
    define(study, source, count=10, seeds=[5], examples={"samples": 4})
    study.ablate("run")
    assert len(calls(study)) == 40 and rows(study)["full"]["mean"] == 0.2


def test_random_draws_dont_depend_on_which_examples_ran_together(study):
    source = "import random\ndef run(cfg, example): return random.random() + cfg['a']"
    define(study, source, count=20)
    study.ablate("run")
    define(study, source, count=40)
    study.ablate("run")
    scores = study.results()["runs"][0]["scores"]
    assert len(set(scores)) == 40
    inline = ablate.run_inline(study.folder / "study.yaml")
    assert rows(study)["full"]["mean"] == inline.variants[0].mean


def test_rerun_calls_each_example_once_more_and_says_so(study):
    define(study, count=400, examples={"min": 10})
    study.ablate("run")
    first = [call for call in calls(study) if call[0]]
    assert "run more than once" in study.ablate("run", "--rerun", "full").stdout
    assert sorted(calls(study)) == sorted(first) and len(first) > 10


FAILING = """
    import os
    def run(cfg, example):
        with open("calls.txt", "a") as file:
            print(f'[{int(cfg["a"])}, {example["id"]}, 0]', file=file)
        if cfg["a"] and example["x"] % 5 == 0 and not os.path.exists("go"):
            raise ValueError("too long")
        return cfg["a"] or example["x"] % 10 != 1
"""


def test_failed_examples_are_no_scores_and_are_tried_again(study):
    define(study, FAILING, count=200, retries=0)
    output = study.ablate("run", code=3).stdout
    assert "40 examples failed" in output and "ValueError: too long" in output
    assert report(study)["components"][0]["verdict"] == "inconclusive"
    assert study.results()["runs"][0]["scores"].count(None) == 40
    checks = study.ablate("check", "--every-component", code=3).stdout
    assert "2 ok, 0 failed, 0 missing, 1 with examples that failed" in checks
    calls(study)
    study.write("go", "")
    study.ablate("run")
    assert len(calls(study)) == 40
    assert report(study)["components"][0]["verdict"] == "helps"


@pytest.mark.parametrize("preamble", ["", "the service refused the request; " * 10])
def test_failures_are_all_counted_however_alike_their_errors(study, preamble):
    def answer(cfg, example):
        if example["id"] < 25:
            raise ValueError(f"{preamble}request {example['id']}")
        return cfg["a"]

    define(study, retries=0, count=400)
    warnings = ablate.run_inline(study.folder / "study.yaml", answer).warnings
    assert next(w.message for w in warnings if w.kind == "failed_examples").startswith("50 ex")


def test_a_call_that_hangs_costs_only_its_example(study):
    source = """
        import time
        def run(cfg, example):
            time.sleep(600 * (example["x"] == 3 and cfg["a"]))
            return example["x"] % 2
    """
    define(study, source, count=8, retries=0, timeout=2)
    assert "no answer in 2s" in study.ablate("run", code=3).stdout
    assert rows(study)["full"]["failed_examples"] == 1


def test_a_misnamed_metric_stops_early_and_loses_no_call(study):
    define(study, metric="val_accuracy")
    assert 'no "val_accuracy"' in study.ablate("run", code=3).stderr
    first = calls(study)
    define(study)
    study.ablate("run")
    assert len(first) == 16 and len(calls(study)) == 80 - 16


def test_a_function_that_takes_no_example_is_told_so(study):
    define(study, "def run(cfg): return 1")
    assert "run(cfg, example)" in study.ablate("run", code=3).stderr


def test_keys_in_answers_and_errors_are_never_stored(study):
    source = """
        import os
        def run(cfg, example):
            key = os.environ["SERVICE_API_KEY"]
            if example["x"] == 0:
                raise ValueError(f"bad key {key}")
            return {"accuracy": cfg["a"], "answer": f"line\\n{key}"}
    """
    define(study, source, count=5, retries=0)
    key = "f00d4cafe5babe6dead7"
    done = study.ablate("run", code=3, env={"SERVICE_API_KEY": key})
    files = [path for path in study.folder.rglob("*") if path.is_file()]
    assert not [path for path in files if key.encode() in path.read_bytes()]
    assert key not in done.stdout + done.stderr and "bad key [hidden]" in done.stdout


def test_money_is_totalled_forecast_and_capped(study):
    define(study, count=200, cost={"metric": "usd"})
    study.ablate("run", "--pilot")
    assert len(calls(study)) == 20
    plan = json.loads(study.ablate("plan", "--format", "json").stdout)
    assert (plan["runs"]["calls"], plan["runs"]["money"]) == (380, pytest.approx(7.6))
    assert "Stopped at the cap" in study.ablate("run", "--max-cost", "1").stderr
    assert Counter(a for a, *_ in calls(study)) == {True: 25, False: 25}
    assert report(study)["cost"] == pytest.approx(1.4)
    study.ablate("run", "--max-runs", "31")
    assert len(calls(study)) == 30
    study.ablate("run", "--max-cost", "6.01")
    assert report(study)["cost"] == pytest.approx(8) and rows(study)["full"]["examples"] == 200


def test_a_pilot_keeps_to_the_cap(study):
    define(study)
    study.ablate("run", "--pilot", "--max-runs", "6")
    assert len(calls(study)) == 6


def test_a_cap_needs_the_price_to_be_reported(study):
    define(study, cost={"metric": "dollars"})
    assert 'no "dollars"' in study.ablate("run", "--max-cost", "1", code=2).stderr
    assert len(calls(study)) == 2


def test_whole_trials_are_held_to_the_money_that_they_report(study):
    source = "def run(cfg, seed): return {'accuracy': seed, 'usd': 1 if cfg['a'] else 3}"
    study.define(source, seeds=6, cost={"metric": "usd"})
    study.ablate("run", "--max-cost", "14")
    assert 8 <= report(study)["cost"] <= 14
    plan = json.loads(study.ablate("plan", "--format", "json").stdout)
    assert plan["runs"]["money"] == 24 - report(study)["cost"]


def test_each_data_set_can_have_its_own_file(study):
    study.write("other.csv", "id,x\n" + "".join(f"q{i},{i}\n" for i in range(12)))
    datasets = {"one": {"file": "q.jsonl"}, "two": {"file": "other.csv"}}
    source = "def run(cfg, example): return int(example['x']) + cfg['a']"
    define(study, source, examples={"file": "{file}"}, datasets=datasets)
    study.ablate("run")
    full = [row for row in report(study)["variants"] if row["name"] == "full"]
    assert [(row["examples"], row["mean"]) for row in full] == [(40, 20.5), (12, 6.5)]


def test_prune_and_shards_work_on_examples(study):
    source = "def run(cfg, example): return example['x'] % 10 < (8 if cfg['a'] else 4)"
    define(study, source, count=200, components=["a", "b"], design="leave_one_out")
    for shard in "12":
        study.ablate("run", "--shard", f"{shard}/2", "--out", f"{shard}.json")
    merged = json.loads(study.ablate("report", "1.json", "2.json", "--format", "json").stdout)
    assert [c["verdict"] for c in merged["components"]] == ["helps", "identical"]
    assert "a" in json.loads(study.ablate("prune", "--format", "json").stdout)["kept"]


class Service(ThreadingHTTPServer):
    """Speaks enough of OpenAI's protocol. `status` decides each request's fate by its number."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Completions)
        self.status = lambda number: 200
        self.requests, self.answered, self.lock = 0, [], threading.Lock()
        self.at_once = self.most_at_once = 0

    def handle_error(self, *_):
        """A client that was killed."""


class Completions(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = request["messages"][0]["content"]
        with server.lock:
            server.requests += 1
            server.at_once += 1
            number, server.most_at_once = server.requests, max(server.most_at_once, server.at_once)
        status = server.status(number)
        with server.lock:
            server.at_once -= 1
            server.answered += [prompt] * (status == 200)
        has_part, x = prompt.split()
        answer = "yes" if int(x) % 10 < (8 if has_part == "True" else 4) else "no"
        body = {"choices": [{"index": 0, "message": {"role": "assistant", "content": answer}}]}
        content = json.dumps(body if status == 200 else {"error": {"message": "not now"}}).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def service(monkeypatch):
    pytest.importorskip("openai", reason="openai is not installed")
    with Service() as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield server
        server.shutdown()


CLIENT = """
    from openai import AsyncOpenAI
    client = AsyncOpenAI(max_retries=0)
    async def run(cfg, example):
        messages = [{"role": "user", "content": f"{cfg['a']} {example['x']}"}]
        reply = await client.chat.completions.create(model="m", messages=messages)
        return reply.choices[0].message.content == "yes"
"""
PLAIN_CLIENT = CLIENT.replace("Async", "").replace("async ", "").replace("await ", "")


@pytest.mark.parametrize("source", [CLIENT, PLAIN_CLIENT], ids=["async", "plain"])
def test_rate_limits_are_waited_out(study, service, source):
    together = threading.Barrier(4)
    service.status = lambda n: together.wait(60) * 0 + 429 if n <= 4 else 429 if n < 12 else 200
    define(study, source, examples={"concurrency": 4})
    study.ablate("run")
    assert service.most_at_once == 4
    assert len(service.answered) == len(set(service.answered)) == 80
    assert (rows(study)["full"]["mean"], rows(study)["without_a"]["mean"]) == (0.8, 0.4)


@pytest.mark.slow
@pytest.mark.versions
def test_an_outage_stops_the_run_and_is_no_verdict(study, service):
    service.status = lambda number: 200 if number <= 110 else 503
    define(study, CLIENT, count=100, examples={"concurrency": 4}, retries=1)
    assert "calls in a row failed" in study.ablate("run", code=3).stderr
    assert service.requests < 160
    assert report(study)["components"][0]["verdict"] == "inconclusive"
    service.status = lambda number: 200
    study.ablate("run")
    assert len(service.answered) == len(set(service.answered)) == 200
    assert report(study)["components"][0]["verdict"] == "helps"


@pytest.mark.slow
@pytest.mark.versions
def test_killing_every_process_repeats_only_the_calls_in_flight(study, service):
    define(study, CLIENT, count=100, examples={"concurrency": 4})
    reached, killed = threading.Event(), threading.Event()
    service.status = lambda n: (reached.set(), killed.wait(60), 200)[-1] if n == 150 else 200
    driver = study.launch()
    assert reached.wait(90)
    everyone = [psutil.Process(driver.pid), *psutil.Process(driver.pid).children(recursive=True)]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in everyone:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
    killed.set()
    psutil.wait_procs(everyone, timeout=5)
    study.ablate("run")
    assert 200 <= len(service.answered) <= 204
    assert (rows(study)["full"]["mean"], rows(study)["without_a"]["mean"]) == (0.8, 0.4)


def test_a_limit_on_a_metric_is_judged_on_the_examples_that_both_sides_have(study):
    source = """
        def run(cfg, example):
            right = example["x"] % 10 < 2 + 6 * cfg["a"]
            return {"accuracy": right, "tokens": example["x"] + cfg["a"] * (9 + example["x"] % 3)}
    """
    claims = [{"component": "a", "metric": "tokens", "at_least": 9, "at_most": 11}]
    metric = {"name": "accuracy", "margin": 0.02}
    fields = {"components": ["a", "b"], "claims": claims, "metric": metric}
    define(study, source, count=1000, examples={"min": 50}, **fields)
    study.ablate("run")
    assert rows(study)["without_a"]["examples"] < rows(study)["full"]["examples"]
    study.ablate("check")


def test_keys_in_the_fields_of_per_example_records_are_never_stored(study):
    source = """
        import os
        def run(cfg):
            return [{"id": 1, "score": 1, "answer": os.environ["SERVICE_API_KEY"]}]
    """
    study.define(source, seeds=1, metric={"name": "accuracy", "per_example": True})
    study.ablate("run", env={"SERVICE_API_KEY": "f00d4cafe5babe6dead7"})
    assert not [p for p in study.folder.rglob("*.json") if "f00d4cafe" in p.read_text()]


def test_a_pilot_has_logs_and_without_a_price_forecasts_no_money(study):
    define(study, "def run(cfg, example): return print('asked') or 1")
    study.ablate("run", "--pilot")
    assert "asked" in study.ablate("logs", "full").stdout
    assert json.loads(study.ablate("plan", "--format", "json").stdout)["runs"]["money"] is None


@pytest.mark.parametrize(
    ("change", "examples"),
    [
        ('"usd": 1', {"group": "half"}),
        ('"usd": 1 if example["x"] % 2 or calls < 3 else None', {}),
        ('"usd": 1 / (calls % 2)', {}),
    ],
    ids=["groups", "unreported", "raised"],
)
def test_the_cap_holds_after_an_edit_raises_the_price(study, change, examples):
    source = """
        def run(cfg, example):
            with open("calls.txt", "a") as file:
                print("[]", file=file)
            calls = len(open("calls.txt").readlines())
            return {"accuracy": 1, "usd": 0.001}
    """
    fields = {"examples": {"file": "q.jsonl", **examples}, "cost": {"metric": "usd"}}
    write_rows(study, [{"id": i, "x": i, "half": i % 2} for i in range(60)])
    study.define(source, **fields)
    study.ablate("run")
    calls(study)
    study.define(source.replace('"usd": 0.001', change), **fields)
    study.launch("--max-cost", "20").wait()
    assert 10 <= len(calls(study)) <= 20
    assert "went stale" not in "".join(study.lines("driver0.txt"))


def test_an_outage_is_noticed_across_small_trials_and_leaves_no_copy_of_the_examples(study):
    source = COUNTING.replace("right = ", 'right = (not cfg["a"] and 1 / 0) or ')
    source = source.replace('not cfg["a"]', "not all(cfg.values())")
    define(study, source, count=6, retries=0, components=list("abcdefg"))
    assert "16 calls in a row" in study.ablate("run", code=3).stderr
    assert len(calls(study)) == 6 + 16
    assert not [*(study.folder / ".ablate/examples").iterdir()]
    assert "division" not in study.ablate("report", "--format", "comment").stdout


def test_a_few_right_answers_dont_establish_a_limit(study):
    claims = [{"metric": "accuracy", "at_least": 0.99}]
    for count, code in ((20, 4), (400, 0)):
        define(study, "def run(cfg, example): return cfg['a']", count=count, claims=claims)
        study.ablate("run")
        study.ablate("check", code=code)


def test_tuning_counts_in_the_total_cost(study):
    source = "def run(cfg, seed): return {'accuracy': seed, 'val_accuracy': cfg['lr'], 'usd': 1}"
    tune = {"over": {"lr": [1, 2, 3]}, "by": "val_accuracy"}
    study.define(source, seeds=2, tune=tune, cost={"metric": "usd"})
    study.ablate("run")
    assert report(study)["cost"] == 2 * (3 + 2)


def test_no_part_of_a_key_shows_where_a_score_is_text(study):
    source = "import os\ndef run(cfg, example): return 'x ' * 14 + os.environ['SERVICE_API_KEY']"
    define(study, source)
    done = study.ablate("run", code=3, env={"SERVICE_API_KEY": "f00d4cafe5babe6dead7"})
    assert "calls in a row" in done.stderr and "f00d4" not in done.stdout + done.stderr
