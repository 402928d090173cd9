"""Models on the CPU, in this process: text through llama.cpp, and vision through transformers."""
