import pytest
from planted import AWKWARD_NAMES, noisy, report_of


def awkward_study(**fields):
    first, second, third, *_ = AWKWARD_NAMES
    components = dict.fromkeys([*AWKWARD_NAMES, "$x^2$ 字 λ"])
    components["dropout"] = {"with": 0.2, "without": 0, "levels": [0.1, 0.5]}

    def truth(cfg):
        return 0.7 + 0.05 * (cfg[first] or cfg[second]) - 0.02 * cfg[third] + 0.1 * cfg["dropout"]

    return report_of(components, noisy(truth), pairs=[[first, second]], name="<b>&_", **fields)


@pytest.fixture(scope="package")
def report():
    return awkward_study()


@pytest.fixture(scope="package")
def report_on_datasets():
    return awkward_study(
        design=[], datasets={name: {"corpus": name} for name in ("=wiki", "_news")}
    )
