# Retrieval-augmented question answering, scored question by question: see docs/per-example.md.
# Needs the `rag` extra, and xquad.en.json from https://github.com/google-deepmind/xquad.
entry: ../examples/rag/pipeline.py:evaluate
metric: {name: f1, per_example: true, margin: 0.02}
secondary: [exact_match, answered, wrong, latency_ms]
seeds: 1 # only the random reranker draws anything, and it draws afresh for each question

stages:
  index:
    entry: ../examples/rag/dense.py:build_index
    uses: [questions, articles, embedder]
    seeded: false

config:
  questions: ../examples/rag/xquad.en.json # any file in SQuAD's format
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

scales:
  standard: {articles: 48, questions_per_article: 6}
  short: {articles: 4, questions_per_article: 2}
