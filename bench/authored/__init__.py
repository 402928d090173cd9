"""The parts of bench/authoring.py. Each has `add_arguments(parser)` and `run(args)`."""
