# The study as published: one run of each variant. The function holds the full method's values.
entry: ../examples/newsgroups.py:score
call: keywords
cache: [~/scikit_learn_data] # the first trial downloads the posts, and the others read them
metric: accuracy
seeds: 1
components:
  bigrams: {without: {ngram_range: !tuple [1, 1]}}
  stopwords: {without: {stop_words: null}}
  lowercase: {without: false}
  sublinear_tf: {without: false}
  min_df: {without: 1}
pairs:
  - [stopwords, min_df]
design: leave_one_out
