entry: ../examples/digits.py:evaluate
metric: {name: accuracy, margin: 0.01}
seeds: 3
config: {hidden: 256, epochs: 60, learning_rate: 0.02}
components:
  centering:
  momentum: {with: 0.9, without: 0}
  smoothing: {with: 0.1, without: 0} # of the labels
  dropout: {with: 0.2, without: 0, levels: [0, 0.2, 0.5]}
design: leave_one_out
tune: {over: {learning_rate: {log: [0.01, 3.0]}}, by: val_accuracy, runs: 8}
secondary: []
