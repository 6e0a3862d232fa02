# Retrieval-augmented question answering: see docs/example-studies.md.
# Needs the `rag` extra, and the questions and passages that examples/xquad.py writes.
entry: ../examples/rag/pipeline.py:answer
metric: {name: f1, margin: 0.02}
secondary: [exact_match, answered, wrong]
examples: {file: ../examples/data/questions.jsonl, group: article}

stages:
  index:
    entry: ../examples/rag/dense.py:build_index
    uses: [passages, embedder]
    seeded: false

config:
  passages: ../examples/data/passages.json # a list of texts
  embedder: sentence-transformers/all-MiniLM-L6-v2
  reader: distilbert/distilbert-base-cased-distilled-squad
  candidates: 8 # passages retrieved; a passage is one sentence
  passages_read: 2
  support: 0.3 # the share of a question's words, weighted by rarity, that a cited passage holds

components:
  hybrid_retrieval: # BM25 fused with dense retrieval, against BM25 alone
    with: {index: "{stages.index}/vectors.pt"}
    without: {index: null}
  reranking:
    with: {reranker: cross-encoder/ms-marco-MiniLM-L6-v2}
    without: {reranker: null}
    substitutes:
      random: {reranker: random}
  citation_requirement: # answer from a passage that supports the question, or abstain

design: [leave_one_out]
