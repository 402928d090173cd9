"""How the names in a schema read in English."""
