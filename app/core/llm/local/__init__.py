"""A model on the CPU, in this process, through llama.cpp. Needs the `local` extra."""
