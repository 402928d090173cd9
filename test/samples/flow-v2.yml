trellis_flow: 2
name: Orders
nodes:
- id: start
  type: start
  inputs:
    q: string
- id: find
  type: knowledge-retrieval
  query: start.q
  datasets: [manual]
  top_k: 8
- id: get
  type: http-request
  retries: 2
  url: https://shop.example/orders
- id: end
  type: end
  outputs:
    passages: find.result
    orders: get.body
edges:
- start -> find
- find -> get
- get -> end
