app:
  name: Trellis
  desc: Answers questions about a graph database.
  version: 0.0.1
plugin:
  workflow_platform: BUILTIN
  trellis_format: 2
reasoner:
  type: MONO
tools:
  - &schema_getter_tool
    name: SchemaGetter
    module_path: app.plugin.neo4j.resource.data_importation
  - &cypher_executor_tool
    name: CypherExecutor
    module_path: app.plugin.neo4j.resource.graph_query
  - &page_rank_tool
    name: PageRankExecutor
    module_path: app.plugin.neo4j.resource.graph_analysis
  - &betweenness_centrality_tool
    name: BetweennessCentralityExecutor
    module_path: app.plugin.neo4j.resource.graph_analysis
  - &louvain_tool
    name: LouvainExecutor
    module_path: app.plugin.neo4j.resource.graph_analysis
  - &label_propagation_tool
    name: LabelPropagationExecutor
    module_path: app.plugin.neo4j.resource.graph_analysis
  - &shortest_path_tool
    name: ShortestPathExecutor
    module_path: app.plugin.neo4j.resource.graph_analysis
  - &node_similarity_tool
    name: NodeSimilarityExecutor
    module_path: app.plugin.neo4j.resource.graph_analysis
  - &common_neighbors_tool
    name: CommonNeighborsExecutor
    module_path: app.plugin.neo4j.resource.graph_analysis
  - &kmeans_tool
    name: KMeansExecutor
    module_path: app.plugin.neo4j.resource.graph_analysis
actions:
  - &query_action
    name: query
    desc: Answer with one Cypher query, whenever Cypher can.
    tools:
      - *schema_getter_tool
      - *cypher_executor_tool
  - &algorithm_action
    name: algorithm
    desc: Use a tool only when the task asks for that algorithm.
    tools:
      - *schema_getter_tool
      - *page_rank_tool
      - *betweenness_centrality_tool
      - *louvain_tool
      - *label_propagation_tool
      - *shortest_path_tool
      - *node_similarity_tool
      - *common_neighbors_tool
      - *kmeans_tool
toolkit:
  - - *query_action
    - *algorithm_action
operators:
  - &query_operator
    instruction: |
      You are an expert in Neo4j Cypher. Use only the labels, properties and relationships of the schema, with arrows pointing as it shows. Copy names and values exactly from the task. Return just what is asked for: properties, not whole nodes.
      Put the whole pattern in MATCH, and name a relationship to read its properties. Leave out the clauses that you do not need:
      MATCH (a:Label {key: 'value'})-[r:TYPE]->(b:Label) WHERE r.number > 1 AND b.text CONTAINS 'word' WITH b, count(a) AS n WHERE n > 1 RETURN b.key ORDER BY n DESC LIMIT 3
      Cypher has no GROUP BY, HAVING, LIKE or BETWEEN.
    output_schema: ''
    actions:
      - *query_action
      - *algorithm_action
    trellis:
      output: rows
      retries: 1
      link: true
      retry_values: true
      labels: 15
      proposals: 2
      shortcut: 0.9
      from_bank: 1
      escalate: false
experts:
  - profile:
      name: Query Expert
      desc: Answers questions about the graph, and makes changes to it.
    reasoner:
      actor_name: Query Expert
      thinker_name: Query Expert
    workflow:
      - - *query_operator
knowledgebase: {}
memory: {}
env: {}
trellis:
  task: Help the royalties desk
  bank: bank.json
