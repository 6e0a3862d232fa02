"""Answer a question about a paragraph with a small local model. The entry of specs/prompt.yaml."""

import re
from functools import cache
from typing import Any

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer


@cache
def load(name: str) -> tuple[Any, Any]:
    return AutoTokenizer.from_pretrained(name), AutoModelForSeq2SeqLM.from_pretrained(name)


def words(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", text.lower()) if word not in ("a", "an", "the")]


def answer(cfg: dict[str, Any], example: dict[str, Any]) -> dict[str, Any]:
    tokenizer, model = load(cfg["model"])
    prompt = "\n\n".join([*cfg["sections"].values(), cfg["ask"]]).format(**example)
    tokens = model.generate(**tokenizer(prompt, return_tensors="pt"), max_new_tokens=20)
    output = tokenizer.decode(tokens[0], skip_special_tokens=True)
    return {"accuracy": words(output) in map(words, example["answers"]), "output": output}
