"""One retriever for steps, tools, templates, tables, fields and passages."""
