entry: ../examples/digits.py:evaluate
metric: {name: accuracy, margin: 0.01}
secondary: []
seeds: 5
config: {hidden: 256, epochs: 30, learning_rate: 0.02}
components:
  relu:
  centering:
  momentum: {with: 0.9, without: 0}
  dropout: {with: 0.2, without: 0}
design: leave_one_out
tune: {over: {learning_rate: {log: [0.01, 10.0]}}, by: val_accuracy, runs: 8}
