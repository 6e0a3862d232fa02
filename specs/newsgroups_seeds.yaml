# The same study with shuffled folds, so that each Δ has an estimate of its noise. That is the noise
# on these posts only. For verdicts that carry over to others, score rows: see docs/per-example.md.
entry: ../examples/newsgroups.py:score_shuffled
call: keywords
cache: [~/scikit_learn_data] # the first trial downloads the posts, and the others read them
metric: accuracy
seeds: 5
components:
  bigrams: {without: {ngram_range: !tuple [1, 1]}}
  stopwords: {without: {stop_words: null}}
  lowercase: {without: false}
  sublinear_tf: {without: false}
  min_df: {without: 1}
pairs:
  - components: [stopwords, min_df]
    expect: redundant
    because: both trim the vocabulary
design: leave_one_out
