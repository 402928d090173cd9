# Labels each line of some reviews with a model, and counts the labels.
#   trellis flow run examples/reviews.flow.yml --input reviews='Broke in a day. | Love it!'
trellis_flow: 1
name: Review tally
nodes:
- id: start
  type: start
  inputs: {reviews: string}
- id: split
  type: code
  title: Split into reviews
  variables: {text: start.reviews}
  code: |
    def main(text):
        parts = [part.strip() for part in text.replace("\n", "|").split("|")]
        return {"reviews": [part for part in parts if part]}
  outputs: {reviews: "array[string]"}
- id: any
  type: if-else
  title: Any reviews?
  cases:
  - port: some
    conditions:
    - {variable: split.reviews, operator: not empty}
- id: each
  type: iteration
  title: For each review
  items: split.reviews
  collect: label.text
- {id: begin, type: iteration-start, parent: each}
- id: label
  type: llm
  title: Label it
  parent: each
  messages:
  - system: "Label the review with one word: positive or negative."
  - user: "{{#each.item#}}"
- id: tally
  type: code
  title: Count the labels
  variables: {labels: each.output}
  code: |
    def main(labels):
        good = sum("positive" in label.lower() for label in labels)
        return {"summary": f"{good} of {len(labels)} positive"}
  outputs: {summary: string}
- id: done
  type: end
  outputs: {summary: tally.summary, labels: each.output}
- id: apology
  type: template-transform
  title: Say so
  template: There are no reviews to count.
- id: nothing
  type: end
  outputs: {message: apology.output}
edges:
- start -> split
- split -> any
- any:some -> each
- begin -> label
- each -> tally
- tally -> done
- any:false -> apology
- apology -> nothing
