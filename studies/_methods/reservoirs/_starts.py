"""Where the populations of a plant's search begin."""
