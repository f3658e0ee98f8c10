"""Adapting a saved model to later rows, without its log and without a search."""
