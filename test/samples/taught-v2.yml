plugin: {workflow_platform: BUILTIN, trellis_format: 2}
reasoner: {type: MONO}
tools:
  - &cypher {name: CypherExecutor, module_path: app.plugin.neo4j.resource.graph_query}
actions:
  - &query {name: query, desc: Answer with one Cypher query., tools: [*cypher]}
toolkit:
  - [*query]
operators:
  - &answer
    instruction: Write Cypher.
    actions: [*query]
    trellis: {output: rows, link: true, talk: true}
experts:
  - profile: {name: Query Expert, desc: Answers questions about the clinic.}
    workflow:
      - [*answer]
trellis:
  confirmed:
    - question: Who is the boss of Omar Haddad?
      cypher: "MATCH (v:Vet)-[:SUPERVISES]->(:Vet {name: 'Omar Haddad'}) RETURN v.name"
