trellis_catalog: 1
tools:
- provider: acme/post/post
  tool: track_parcel
  description: Gives the latest scan of a shipment. 查询快递的最新位置。
  parameters: {number: The tracking number.}
  outputs: {status: string}
  examples: [where is my package]
- {provider: acme/pay/pay, tool: createRefund}
tables:
- name: handbook
  id: kb-17
  description: Rules for staff on holidays and expenses.
- name: orders
  description: One row for each purchase.
  examples: [what customers bought]
  fields:
    ship_address: Where to deliver.
    totalAmount: {type: number, description: The price with tax., examples: [what did it cost]}
steps:
  http-request: [ping the mainframe]
