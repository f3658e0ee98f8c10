"""The built-in experiments. A new one is a file here with a `DECLARED` tuple."""
