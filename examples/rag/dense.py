"""Search by embedding. `build_index` is the stage that writes the index which trials share."""

import json
import os
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel, AutoTokenizer

BATCH = 32


@torch.inference_mode()
def build_index(cfg: dict[str, Any]) -> None:
    passages = json.loads(Path(cfg["passages"]).read_bytes())
    vectors = Embedder(cfg["embedder"]).embed_in_batches(passages)
    torch.save(vectors, Path(os.environ["ABLATE_TRIAL_DIR"], "vectors.pt"))


class DenseIndex:
    def __init__(self, model_name: str, path: str) -> None:
        self.embedder = Embedder(model_name)
        self.vectors = torch.load(path, weights_only=True)

    def search(self, query: str, depth: int) -> list[int]:
        """The positions of the best passages, best first."""
        similarity = self.vectors @ self.embedder.embed([query])[0]
        return similarity.argsort(descending=True, stable=True)[:depth].tolist()


class Embedder:
    def __init__(self, model_name: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(model_name)
        self.model = AutoModel.from_pretrained(model_name)

    def embed_in_batches(self, texts: list[str]) -> torch.Tensor:
        by_length = torch.tensor([len(text) for text in texts]).argsort(stable=True)  # less padding
        vectors = [self.embed([texts[i] for i in batch]) for batch in by_length.split(BATCH)]
        return torch.cat(vectors)[by_length.argsort()]

    def embed(self, texts: list[str]) -> torch.Tensor:
        tokens = self.tokenizer(
            texts, padding=True, truncation=True, max_length=256, return_tensors="pt"
        )
        states = self.model(**tokens).last_hidden_state
        mask = tokens["attention_mask"].unsqueeze(-1)
        return torch.nn.functional.normalize((states * mask).sum(dim=1) / mask.sum(dim=1))
