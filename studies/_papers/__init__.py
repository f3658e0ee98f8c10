"""Both papers, rerun: their tables and figures beside the published ones."""
