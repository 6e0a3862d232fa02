"""Extract an answer from retrieved passages."""

import torch
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

LONGEST_ANSWER = 30  # tokens


class Reader:
    def __init__(self, model_name: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(model_name)
        self.model = AutoModelForQuestionAnswering.from_pretrained(model_name)

    def answer(self, question: str, passages: list[str], citable: list[bool] | None) -> str:
        """The likeliest span. With `citable` it lies inside one passage so marked, or is empty."""
        context = " ".join(passages)
        tokens = self.tokenizer(
            question,
            context,
            truncation="only_second",
            return_offsets_mapping=True,
            return_tensors="pt",
        )
        first, last = tokens["offset_mapping"][0].T
        in_context = torch.tensor([part == 1 for part in tokens.sequence_ids()])
        allowed = (in_context[:, None] & in_context).triu().tril(LONGEST_ANSWER - 1)
        if citable is not None:
            ends = torch.tensor([len(passage) + 1 for passage in passages]).cumsum(dim=0)
            source = torch.bucketize(first.contiguous(), ends, right=True).where(in_context, 0)
            allowed &= (source[:, None] == source) & torch.tensor(citable)[source]
        if not allowed.any():
            return ""

        output = self.model(**{name: tokens[name] for name in self.tokenizer.model_input_names})
        scores = output.start_logits[0][:, None] + output.end_logits[0]
        start, end = divmod(int(scores.where(allowed, -torch.inf).argmax()), len(scores))
        return context[first[start] : last[end]]
