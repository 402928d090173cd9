"""Runs rows on a Ray cluster. Model calls, the budget and the journal stay with the driver."""
