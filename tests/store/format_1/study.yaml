entry: train.py:evaluate
metric: {name: accuracy, margin: 0.01}
config: {shape: !tuple [1, 2], weights: {0: .inf}}
components:
  a:
  b: {with: 1, without: 0, levels: [2]}
pairs: [{components: [a, b], expect: redundant}]
design: leave_one_out
claims: [{component: a, at_least: 0.1}]
