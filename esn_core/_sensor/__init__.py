"""A model run live: a row at a time, with holes, false measurements, late values and restarts."""
