"""EvoESN: its protocol, cases, tables and figures."""
