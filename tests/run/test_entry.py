from functools import partial, wraps

import pytest

from ablate.run.worker.entry import Entry


def seeded(cfg, seed=0):
    return seed


def seedless(cfg):
    return "none"


def hidden(function):
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


def declared(function):
    return wraps(function)(hidden(function))


def naming_the_config(function):
    return lambda cfg, **rest: function(cfg, **rest)


class Timed:
    def __init__(self, function):
        self.function = function

    def __call__(self, *args, **kwargs):
        return self.function(*args, **kwargs)


DECORATORS = [hidden, declared, naming_the_config, Timed, partial]


@pytest.mark.parametrize("outer", DECORATORS)
@pytest.mark.parametrize("inner", DECORATORS)
def test_decorators_neither_hide_the_seed_nor_force_it(outer, inner):
    assert Entry(outer(inner(seeded)), keywords=False).call({}, 7) == 7
    assert Entry(outer(inner(seedless)), keywords=False).call({}, 7) == "none"


def test_a_decorator_may_take_the_seed_for_itself():
    @wraps(seedless)
    def wrapper(cfg, seed=0):
        return seed

    assert Entry(wrapper, keywords=False).call({}, 7) == 7


@pytest.mark.parametrize("outer", DECORATORS)
def test_a_decorator_that_pops_the_seed_gets_it(outer):
    @wraps(seedless)
    def popping(cfg, **rest):
        seed = rest.pop("seed", 0)
        return seed, seedless(cfg, **rest)

    @wraps(seedless)
    def passing_on(cfg, **rest):
        return cfg.pop("seed", 0), rest.get("seed"), seedless(cfg, **rest)

    assert Entry(outer(popping), keywords=False).call({}, 7) == (7, "none")
    assert Entry(outer(passing_on), keywords=False).call({}, 7) == (0, None, "none")


def test_a_decorator_that_cannot_pass_the_seed_on_is_an_error():
    def positional(function):
        return lambda *args: function(*args)

    entry = Entry(positional(seeded), keywords=False)
    with pytest.raises(TypeError):
        entry.call({}, 7)
    assert "seed" in entry.mismatch({}, 7)


def test_any_keywords_take_the_seed_unless_they_are_the_config():
    assert Entry(lambda cfg, **rest: rest, keywords=False).call({}, 7) == {"seed": 7}
    assert Entry(lambda **cfg: cfg, keywords=True).call({"a": 1}, 7) == {"a": 1}
    assert Entry(hidden(lambda **cfg: cfg), keywords=True).call({"a": 1}, 7) == {"a": 1}
    assert Entry(hidden(lambda a, seed=0: seed), keywords=True).call({"a": 1}, 7) == 7
