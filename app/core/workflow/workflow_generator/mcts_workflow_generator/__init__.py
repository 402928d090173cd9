"""The tree search over agent systems: how one is edited, and how one is scored."""
