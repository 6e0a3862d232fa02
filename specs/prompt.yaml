# Which sections of a prompt earn their place? See docs/example-studies.md.
# Needs the `rag` extra, and the questions that examples/xquad.py writes.
entry: ../examples/prompt.py:answer
metric: {name: accuracy, margin: 0.05}
examples: {file: ../examples/data/questions.jsonl, group: article, min: 60}
deterministic: true # decoding is greedy

config:
  model: google/flan-t5-small
  sections:
    persona: You are a careful expert.
    brevity: Answer in as few words as you can.
    way_out: If you cannot tell, say "unanswerable".
    paragraph: "Context: {paragraph}"
  ask: "Question: {question}"

each_of: [sections]
design: [leave_one_out]
