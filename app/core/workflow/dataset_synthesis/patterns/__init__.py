"""Query patterns: tasks written by code from a sampled subgraph, on any schema."""
