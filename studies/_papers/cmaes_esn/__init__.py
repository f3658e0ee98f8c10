"""CMA-ES-ESN: its protocol, cases, tables and figures."""
