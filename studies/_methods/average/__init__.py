"""From the candidates of all families to one model."""
