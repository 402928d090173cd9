trellis_flow: 1
name: doubler
nodes:
- id: start
  type: start
  title: Start start
  inputs:
    q: string
- id: find
  type: knowledge-retrieval
  title: Knowledge retrieval find
  query: start.q
  datasets:
  - manual
- id: get
  type: http-request
  title: Http request get
  url: https://shop.example/orders
- id: ask
  type: llm
  title: Llm ask
  model:
    provider: langgenius/openai/openai
    name: gpt-4o-mini
  messages:
  - system: Work it out.
  - user: '{{#start.q#}}'
- id: end
  type: end
  title: End end
  outputs:
    result: ask.text
edges:
- start -> find
- find -> get
- get -> ask
- ask -> end
carried:
  flow:
    dify:
      plugins:
      - langgenius/openai
  nodes:
    find:
      dify:
        data/:
          multiple_retrieval_config:
            reranking_enable: true
            score_threshold: 0.5
            top_k: 8
    get:
      dify:
        data/:
          retry_config:
            max_retries: 2
            retry_enabled: true
            retry_interval: 900
