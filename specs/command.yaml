# Ablates a script through its command line. It could be in any language.
command: python ../examples/command.py --seed {seed} --schedule {schedule} {standardize?--standardize}
metric: accuracy
seeds: 5
components:
  standardize:
  schedule: {with: linear, without: constant}
