"""Search by embedding, on an index that trials share."""

import hashlib
import json
import uuid
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

INDEX_FOLDER = Path(".rag-cache")  # declared under `cache` in the spec
BATCH = 32


class DenseIndex:
    def __init__(self, model_name: str, passages: list[str]) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(model_name)
        self.model = AutoModel.from_pretrained(model_name)
        self.vectors = self._load_or_build(passages)

    def search(self, query: str, depth: int) -> list[int]:
        """The positions of the best passages, best first."""
        similarity = self.vectors @ self._embed([query])[0]
        return similarity.argsort(descending=True, stable=True)[:depth].tolist()

    def _load_or_build(self, passages: list[str]) -> torch.Tensor:
        path = INDEX_FOLDER / f"{self._fingerprint(passages)}.pt"
        if not path.exists():
            vectors = self._embed_in_batches(passages)
            # A rename is atomic, so parallel or killed trials never expose half an index.
            INDEX_FOLDER.mkdir(exist_ok=True)
            draft = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
            torch.save(vectors, draft)
            draft.replace(path)
        return torch.load(path, weights_only=True)

    def _fingerprint(self, passages: list[str]) -> str:
        """A hash of what the vectors depend on: this code, the text, the tokens and the weights."""
        digest = hashlib.sha256(Path(__file__).read_bytes())
        digest.update(json.dumps([passages, self.tokenizer.get_vocab()], sort_keys=True).encode())
        for weights in self.model.state_dict().values():
            digest.update(weights.numpy().tobytes())
        return digest.hexdigest()

    def _embed_in_batches(self, texts: list[str]) -> torch.Tensor:
        by_length = torch.tensor([len(text) for text in texts]).argsort(stable=True)  # less padding
        vectors = [self._embed([texts[i] for i in batch]) for batch in by_length.split(BATCH)]
        return torch.cat(vectors)[by_length.argsort()]

    def _embed(self, texts: list[str]) -> torch.Tensor:
        tokens = self.tokenizer(
            texts, padding=True, truncation=True, max_length=256, return_tensors="pt"
        )
        states = self.model(**tokens).last_hidden_state
        mask = tokens["attention_mask"].unsqueeze(-1)
        return torch.nn.functional.normalize((states * mask).sum(dim=1) / mask.sum(dim=1))
