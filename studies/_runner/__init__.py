"""The runner: evaluates searches on a pool of workers, and keeps them in a database."""
