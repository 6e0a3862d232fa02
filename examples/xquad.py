"""Turn a file in SQuAD's format into the data of specs/prompt.yaml and specs/rag.yaml."""

import argparse
import json
import re
from pathlib import Path

DATA = Path(__file__).parent / "data"
# Two plain characters before the stop keep "St. Louis" and "J. Smith" in one piece.
SENTENCE_END = re.compile(r"(?<=[a-z0-9)\"]{2}[.!?])\s+(?=[A-Z\"])")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file", type=Path, help="such as xquad.en.json")
parser.add_argument("--per-paragraph", type=int, default=1, help="questions to take from each")
args = parser.parse_args()

questions, sentences = [], []
for number, article in enumerate(json.loads(args.file.read_bytes())["data"]):
    for paragraph in article["paragraphs"]:
        sentences += SENTENCE_END.split(paragraph["context"])
        questions += [
            {
                "id": qa["id"],
                "question": qa["question"],
                # SQuAD 2.0 lists no answers where the right one is to abstain.
                "answers": [answer["text"] for answer in qa["answers"]] or [""],
                "article": article.get("title") or number,
                "paragraph": paragraph["context"],
            }
            for qa in paragraph["qas"][: args.per_paragraph]
        ]

DATA.mkdir(exist_ok=True)
(DATA / "questions.jsonl").write_text("".join(json.dumps(row) + "\n" for row in questions))
(DATA / "passages.json").write_text(json.dumps(list(dict.fromkeys(sentences))))
print(f"{len(questions):,} questions and {len(set(sentences)):,} passages are in {DATA}")
