# The starting point of a search with no graph: question answering, maths and the like.
app:
  name: Trellis
  desc: Answers questions by reasoning.
  version: 0.0.1

plugin:
  workflow_platform: BUILTIN
  trellis_format: 1

reasoner:
  type: MONO

tools: []
actions: []
toolkit: []

operators:
  - &answer_operator
    instruction: |
      Solve the user's task. Where it takes reasoning or arithmetic, work through it in a few short steps and check the result.
    output_schema: 'End with one line, "Answer: <the answer alone>".'
    actions: []
    trellis:
      max_tokens: 1024

experts:
  - profile:
      name: Answer Expert
      desc: Answers any question.
    reasoner:
      actor_name: Answer Expert
      thinker_name: Answer Expert
    workflow:
      - [*answer_operator]

knowledgebase: {}
memory: {}
env: {}
