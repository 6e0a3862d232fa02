"""Keys reach the trial, and nothing that ablate writes."""

import pytest

from ablate.credentials import Redactor, in_tree

KEY = "q7Zp0madeUp41xW9secret"
LEAKS = """
    import os, sys, time
    def run(cfg, seed):
        key = {}
        for piece in (key[:9], key[9:] + "\\n"):
            sys.stdout.write(piece)
            time.sleep(0.01)
        open(os.environ["ABLATE_TRIAL_DIR"] + "/config.yaml", "w").write(key)
        if seed == 1:
            raise RuntimeError(f"401 for {{key}}")
        return {{"accuracy": len(key) + seed, "client": key}}
"""


def assert_kept_secret(study, planted=()):
    runs = study.results()["runs"]
    assert runs[0]["metrics"]["accuracy"] == len(KEY)
    assert "401 for [hidden]" in runs[-1]["error"]
    for command in ("plan", "report"):
        assert KEY not in study.ablate(command, "--format=json").stdout
    files = [path for path in study.folder.rglob("*") if path.is_file()]
    assert sorted(p.name for p in files if KEY.encode() in p.read_bytes()) == sorted(planted)


def run(study, source=None, **fields):
    study.define(source, seeds=2, design="leave_one_out", **fields)
    assert study.launch().wait() == 3


def test_in_the_config(anywhere):
    run(anywhere, LEAKS.format("cfg['llm']['api_key']"), config={"llm": {"api_key": KEY}})
    assert_kept_secret(anywhere, ["study.yaml"])


def test_in_the_environment(study, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", KEY)
    run(study, LEAKS.format("os.environ['SERVICE_TOKEN']"))
    assert_kept_secret(study)


def test_in_a_file_that_is_read_and_then_rotated(study):
    study.write("conf/.env", f"MODEL=big\nSERVICE_API_KEY={KEY}")
    run(study, LEAKS.format("open('conf/.env').read().split('=')[-1]"))
    assert_kept_secret(study, [".env"])
    for model, state in (("big", "ok"), ("small", "stale")):
        study.write("conf/.env", f"MODEL={model}\nSERVICE_API_KEY={KEY[::-1]}")
        assert study.look_up(study.trials({"a": True})[0]).state == state


def test_in_the_command(study):
    study.write("t.sh", f"[ $2 = 0 ] && echo '{{\"accuracy\": {len(KEY)}}}' || ! echo 401 for $4")
    run(study, command=f"sh t.sh {{a}} {{seed}} --api-key {KEY}")
    assert_kept_secret(study, ["study.yaml"])


@pytest.mark.parametrize(
    ("tree", "is_hidden"),
    [
        ({"password": KEY}, True),
        ({"url": f"postgres://me:{KEY}@db/runs"}, True),
        ({"headers": {"Authorization": f"Bearer {KEY}"}}, True),
        ({"api_key": {"with": KEY, "without": None}}, True),
        (["env", f"HF_TOKEN={KEY}", "python"], True),
        ({"secrets": {"wandb": KEY}}, True),
        ({"url": f"http://localhost/v1?key={KEY}"}, True),
        ({"url": f"mysql://root:p@/{KEY}@localhost/db"}, True),
        (["--db-pass", KEY], True),
        (["--options", f'{{"api_key": "{KEY}"}}'], True),
        ({"password": 84736251}, True),
        ({"model": KEY}, False),
        ({"eos_token": "<|endoftext|>", "key": "accuracy", "api_key_file": "keys.txt"}, False),
    ],
)
def test_what_counts_as_a_credential(tree, is_hidden):
    assert (Redactor(in_tree(tree)).tree(tree) != tree) == is_hidden
    assert not is_hidden or KEY not in str(Redactor(in_tree(tree)).tree(tree))


def test_a_password_of_digits_leaves_numbers_whole():
    redact = Redactor(in_tree({"password": "123456"}))
    assert redact("login 123456, loss 0.123456") == "login [hidden], loss 0.123456"


def test_a_placeholder_stays_an_ordinary_word():
    config = {"api_key": "ollama", "backend": "ollama"}
    assert Redactor(in_tree(config)).tree(config) == {"api_key": "[hidden]", "backend": "ollama"}


def test_a_level_and_an_error_in_the_spec(study):
    levels = [f"postgres://me:{KEY}@db/runs"]
    study.define(
        "def run(cfg): return 1",
        components={"db": {"with": "a", "without": None, "levels": levels}},
    )
    assert "db=postgres://me:[hidden]@db/runs" in study.ablate("plan").stdout
    study.write("study.yaml", f"metric: accuracy\ncomponents: [a]\nconfig: [{{api_key: {KEY}}}]")
    assert KEY not in study.ablate("plan", code=2).stderr
