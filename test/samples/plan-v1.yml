trellis_plan: 1
name: Garden letters
request: Answer a gardener's letter, with a tip for each plant if it asks for advice.
inputs: {letter: document, words: number}
steps:
- name: topic
  does: Decide what the letter wants
  type: question-classifier
  branches:
  - when: It asks for advice
    steps:
    - name: tips
      does: For each plant
      type: iteration
      steps:
      - {name: tip, does: Write a tip for this plant, type: llm}
    - {name: advice, does: Join the tips, type: template-transform}
  - when: Anything else
    steps:
    - {does: Thank the writer, type: llm}
outputs: {reply: text, printed: pdf}
