"""From a graph and one sentence to rows whose answers the database confirmed."""
