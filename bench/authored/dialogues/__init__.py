"""The Chat2Workflow protocol: its tasks, the two methods, and the stages that score a round."""
