"""What quick fits tell of a plant, before any search."""
