# Explore on a subsample of two sets of newsgroups; `ablate confirm` then uses all the posts.
entry: ../examples/newsgroups.py:score_shuffled
call: keywords
cache: [~/scikit_learn_data] # the first trial downloads the posts, and the others read them
metric: {name: accuracy, margin: 0.005}
seeds: 3
components:
  bigrams: {without: {ngram_range: !tuple [1, 1]}}
  stopwords: {without: {stop_words: null}}
  lowercase: {without: false}
  sublinear_tf: {without: false}
  min_df: {without: 1}
design: leave_one_out
datasets:
  A: {categories: [sci.med, sci.space, rec.autos, talk.politics.guns]}
  B: {categories: [comp.graphics, rec.sport.hockey, sci.crypt, soc.religion.christian]}
scales:
  small: {posts: 600}
  full: {posts: null}
