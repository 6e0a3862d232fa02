entry: answer.py:answer
metric: {name: correct, goal: maximize, margin: 0.05}
examples: {file: questions.jsonl, group: source}
seeds: 2
retries: 0
cost: {metric: cost}
components:
  hints:
  shots: {with: 4, without: 0}
table:
  labels: {shots: few-shot examples}
  columns: [{metric: correct, percent: true}, cost]
reported: {earlier work: {correct: 0.5}}
claims: [{component: hints, at_least: 0.1}]
