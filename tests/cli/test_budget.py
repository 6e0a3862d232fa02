def seeds_run(workspace):
    return {v["name"]: v["n"] for v in workspace.json("report")["variants"] if v["n"]}


SINGLES = ["full", "without_a", "without_b", "without_c"]


def test_replication_comes_before_breadth(workspace, study):
    study("seeds: 5", "pairs: [[a, b]]")
    assert "12 runs" in workspace.ablate("run", "--max-runs", 11, code=2).stderr
    assert "baseline" in workspace.ablate("run", "--max-runs", 18).stderr
    assert seeds_run(workspace) == dict.fromkeys(SINGLES, 4)
    workspace.ablate("run", "--max-runs", 14)
    assert seeds_run(workspace) == dict.fromkeys([*SINGLES, "baseline", "only_a"], 5)


def test_a_plan_is_priced_by_tier_from_the_declared_cost(workspace, study):
    study("cost: {per_run: 10m, per_hour: 3}")
    plan = workspace.json("plan", "--jobs", 2)
    assert [(t["name"], t["seconds"], t["money"]) for t in plan["tiers"]] == [
        ("singles", 3600, 6),
        ("add-one", 3600, 6),
    ]
    capped = workspace.json("plan", "--max-cost", 7)
    assert (capped["runs"]["to_run"], capped["left_out"][0]) == (12, "baseline")
    assert (
        "about 2h 00m at 1 job, costing 6.00"
        in workspace.ablate("plan", "--max-time", "1h", code=2).stderr
    )


def test_a_pilot_is_kept_and_gives_times(workspace, study):
    study()
    assert "Times come from stored trials" in workspace.ablate("run", "--pilot").stdout
    runs = workspace.json("plan")["runs"]
    assert (runs["cached"], runs["to_run"]) == (4, 20)
    assert runs["seconds"] > 0


def test_a_run_stops_at_the_cap_when_the_estimate_was_wrong(workspace, study):
    study("cost: {per_run: 1ms}")
    workspace.write("train.py", "import time\ndef evaluate(cfg, seed):\n    time.sleep(600)")
    assert "Stopped at the cap" in workspace.ablate("run", "--max-time", "1s").stderr
    assert {run["status"] for run in workspace.results()["runs"]} == {"left_out"}


def test_run_accepts_just_the_budgets_that_plan_does(workspace, study):
    study("cost: {per_run: 1h, per_hour: 2}")
    workspace.ablate("plan", "--max-time", "90m", "--jobs", 8, code=2)
    workspace.ablate("run", "--max-time", "12h", "--max-cost", 24)
    assert seeds_run(workspace) == dict.fromkeys(SINGLES, 3)


def test_a_single_gets_both_sides_where_a_later_tier_owns_one(workspace, study):
    study("design: []", "pairs: [[b, c]]", components="{a: , b: {requires: a}, c: {requires: a}}")
    both_sides = [*SINGLES, "without_b+c"]  # the pair's variant is the one with a alone
    workspace.ablate("run", "--pilot")
    assert seeds_run(workspace) == dict.fromkeys(both_sides, 1)
    assert "10 runs" in workspace.ablate("run", "--max-runs", 9, code=2).stderr
    workspace.ablate("run", "--max-runs", 10)
    assert seeds_run(workspace) == dict.fromkeys(both_sides, 3)
    assert workspace.json("report")["components"][0]["verdict"] == "helps"


def test_prune_keeps_enough_of_its_budget_to_verify(workspace, study):
    study(components="[a, x, y]")
    assert workspace.json("prune", "--max-runs", 17)["steps"] == []
    capped = workspace.json("prune", "--max-runs", 18)
    assert (len(capped["dropped"]), capped["is_cut_short"]) == (1, True)
    assert capped["verification"]["standing"] == "as_good"
    assert len([*workspace.folder.glob(".ablate/trials/*/*.json")]) == 18
    assert workspace.json("prune", "--max-runs", 12)["dropped"] == ["x", "y"]


def test_together_is_priced_and_obeys_the_budget(workspace, study):
    study("design: []", "cost: {per_run: 1m}", components="[a, x, y]")
    assert "together adds 3 runs, about 3m" in workspace.ablate("plan").stdout
    assert "has not been tried" in workspace.ablate("run", "--max-runs", 12).stdout
    tier = workspace.json("plan")["tiers"][-1]
    assert (tier["name"], tier["to_run"]) == ("together", 3)
    assert "x and y are not earning their place" in workspace.ablate("run").stdout
