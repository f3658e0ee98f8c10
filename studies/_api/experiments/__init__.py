"""Built-in experiments that belong to no paper. Each file here lists its own in `DECLARED`."""
