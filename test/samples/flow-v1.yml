# Version 1 of the flow form, with every type of node. Later versions must still read it.
trellis_flow: 1
name: Help desk
description: Answers a question from a manual, the web or a tool.
mode: chat
environment:
  token: {type: secret, value: ''}
conversation:
  topic: {type: string, value: ''}
nodes:
- id: start
  type: start
  inputs:
    manuals: {type: 'array[file]', accepts: [document]}
    tone: {type: string, required: false, default: plain, options: [plain, warm]}
- id: pdfs
  type: list-operator
  items: start.manuals
  filters:
  - {key: extension, operator: is, value: .pdf}
  limit: 3
- {id: read, type: document-extractor, file: pdfs.result}
- {id: each, type: iteration, items: read.text, collect: sum.text}
- {id: first, type: iteration-start, parent: each}
- id: sum
  type: llm
  title: Summarise
  parent: each
  model: &model {provider: langgenius/openai/openai, name: gpt-4o-mini, parameters: {temperature: 0}}
  messages:
  - system: 'Summarise in a {{#start.tone#}} tone.'
  - user: '{{#each.item#}}'
- id: facts
  type: parameter-extractor
  model: *model
  query: sys.query
  parameters:
    topic: {type: string, description: What the question is about}
- id: keep
  type: assigner
  assignments:
  - {target: conversation.topic, source: facts.topic}
- id: route
  type: question-classifier
  model: *model
  query: sys.query
  classes: {known: In the manuals, unknown: Anything else}
- {id: lookup, type: knowledge-retrieval, query: sys.query, datasets: [manuals]}
- id: quote
  type: template-transform
  variables: {hits: lookup.result, notes: each.output}
  template: |
    {% for hit in hits %}{{ hit.content }}{% endfor %}
    {{ notes | join }}
- {id: web, type: google-search, query: '{{#facts.topic#}}'}
- id: helper
  type: agent
  provider: langgenius/agent/agent
  strategy: ReAct
  arguments: {query: '{{#web.text#}}'}
- {id: either, type: variable-aggregator, variables: [quote.output, helper.text]}
- id: poll
  type: loop
  count: 3
  variables:
    status: {type: number, value: 0}
  until:
  - {variable: poll.status, operator: '=', value: '200'}
- {id: again, type: loop-start, parent: poll}
- id: ping
  type: http-request
  parent: poll
  url: https://example.com/status
  headers: 'Authorization:Bearer {{#env.token#}}'
  on_error: fail-branch
- id: note
  type: assigner
  parent: poll
  assignments:
  - {target: poll.status, source: ping.status_code}
- {id: give_up, type: loop-end, parent: poll}
- id: count
  type: code
  variables: {text: either.output}
  code: |
    def main(text):
        return {"words": len(text.split())}
  outputs: {words: number}
- id: long
  type: if-else
  cases:
  - port: true
    conditions:
    - {variable: count.words, operator: '>', value: '200'}
- {id: pdf, type: markdown-exporter, markdown: '{{#either.output#}}', format: pdf}
- {id: chart, type: echarts, chart: bar, heading: Length, data: '{{#count.words#}}', labels: words}
- {id: diagram, type: mermaid-converter, diagram: 'graph LR; question --> answer'}
- {id: picture, type: text2image, prompt: '{{#facts.topic#}}'}
- {id: attach, type: answer, text: '{{#pdf.files#}} {{#chart.text#}} {{#picture.files#}}'}
- {id: clock, type: tool, provider: time, tool: current_time, options: {timezone: UTC}}
- {id: speak, type: tts, text: '{{#either.output#}}'}
- {id: say, type: answer, text: '{{#clock.text#}} {{#speak.files#}}'}
- {id: done, type: end, outputs: {words: count.words}}
edges:
- start -> pdfs
- pdfs -> read
- read -> each
- first -> sum
- each -> facts
- facts -> keep
- keep -> route
- route:known -> lookup
- lookup -> quote
- quote -> either
- route:unknown -> web
- web -> helper
- helper -> either
- either -> poll
- again -> ping
- ping -> note
- ping:fail-branch -> give_up
- poll -> count
- count -> long
- long:true -> pdf
- pdf -> chart
- chart -> diagram
- diagram -> picture
- picture -> attach
- long:false -> clock
- clock -> speak
- speak -> say
- say -> done
