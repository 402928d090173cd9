"""A request for a support chatbot, and what a capable model might reply. Its first flow has an
error and lacks two settings, so that it takes a patch for the checker and one for the checklist."""

from support.writers import needs, writer

DATASET = "3f2b8c1e-1111-4222-8333-944455556666"
REQUEST = (
    "Build a customer support chatbot for our shop Acme (a Dify chatflow that remembers the last "
    "10 turns). Work out whether the customer asks about an order, asks a product or policy "
    "question, or something else. For orders: extract the order number; if there is none, ask for "
    "it; otherwise call GET https://api.acme.example/v1/orders/{order number} with the header "
    "Authorization: Bearer and the secret environment variable ACME_API_KEY, and explain the "
    "status. If that call fails, apologise and say a person will follow up. For product or policy "
    f"questions: search our knowledge base (dataset id {DATASET}, top 5) and answer only from it, "
    "with citations. Otherwise say politely that we only help with Acme. Use Anthropic "
    "claude-sonnet-4-5 at temperature 0.2."
)
REQUIREMENTS = needs(
    (1, "A chatflow", "chatflow", ""),
    (1, "Remembers 10 turns", "memory", "10", "everywhere"),
    (2, "Tells orders, questions and the rest apart", "other", ""),
    (3, "Asks for a missing order number", "other", ""),
    (3, "Uses GET", "method", "GET"),
    (3, "Calls the orders API", "url", "https://api.acme.example/v1/orders/{order number}"),
    (3, "Sends Authorization", "header", "Authorization"),
    (3, "The key is a secret", "secret", "ACME_API_KEY"),
    (4, "Apologises if the call fails", "fail branch", ""),
    (5, "Searches our knowledge base", "dataset", DATASET),
    (5, "Top 5", "top_k", "5"),
    (5, "Answers only from it, with citations", "other", ""),
    (7, "Anthropic", "provider", "Anthropic", "everywhere"),
    (7, "claude-sonnet-4-5", "model", "claude-sonnet-4-5", "everywhere"),
    (7, "Temperature 0.2", "temperature", "0.2", "everywhere"),
)
FIRST = """Here it is.
```yaml
name: Acme support
mode: chat
environment: {ACME_API_KEY: {type: secret, value: your-key-here}}
nodes:
- {id: start, type: start}
- id: route
  type: question-classifier
  model: &model
    provider: langgenius/anthropic/anthropic
    name: claude-sonnet-4-5
    parameters: {temperature: 0.2}
  memory: &memory {window: {enabled: true, size: 10}}
  query: sys.query
  classes: {order: About an order, question: About a product or policy, other: Anything else}
- id: find
  type: parameter-extractor
  model: {provider: langgenius/anthropic/anthropic, name: claude-sonnet-4-5}
  memory: *memory
  query: sys.query
  parameters: {number: {type: string, description: The order number, required: false}}
- id: given
  type: if-else
  cases: [{port: none, conditions: [{variable: find.number, operator: empty}]}]
- {id: ask, type: answer, text: "What is your order number?"}
- id: order
  type: http-request
  url: https://api.acme.example/v1/orders/{{#find.number#}}
  headers: "Authorization:Bearer {{#env.ACME_API_KEY#}}"
  on_error: fail-branch
- {id: sorry, type: answer, text: "Sorry, I cannot see your order. A person will follow up."}
- id: explain
  type: llm
  model: *model
  memory: *memory
  messages:
  - system: |
      Explain this order's status:
      ```
      {{#order.body#}}
      ```
- {id: status, type: answer, text: "{{#explain.text#}}"}
- {id: search, type: knowledge-retrieval, query: sys.query, datasets: [DATASET]}
- id: advise
  type: llm
  model: *model
  memory: *memory
  context: search.result
  messages: [system: "Answer only from these passages, and cite them: {{#context#}}"]
- {id: advice, type: answer, text: "{{#explain.text#}}"}
- {id: decline, type: answer, text: "Sorry, we can only help with Acme."}
edges: [start -> route, "route:order -> find", find -> given, "given:none -> ask",
  "given:false -> order", order -> explain, "order:fail-branch -> sorry", explain -> status,
  "route:question -> search", search -> advise, advise -> advice, "route:other -> decline"]
```""".replace("DATASET", DATASET)
PATCHES = [
    'nodes: [{id: advice, text: "{{#advise.text#}}"}]',
    "nodes: [{id: search, top_k: 5}, {id: find, model: {parameters: {temperature: 0.2}}}]",
]


def support_writer():
    verdicts = [{"number": n, "reason": "It is there.", "met": True} for n in range(1, 20)]
    return writer(
        requirements=REQUIREMENTS, form=[FIRST, *PATCHES], verdicts={"verdicts": verdicts}
    )
