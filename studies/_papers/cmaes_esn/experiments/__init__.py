"""The paper's experiments. Each file here lists its own in `DECLARED`."""
