"""The genetic algorithm of EvoESN."""

from dataclasses import replace

from studies._search.samplers._settings import GA

PAPER_GA = GA(30, "tournament", tournament=5, crossover=0.5, mutation=0.1, step=0.2)
TUNED_GA = replace(PAPER_GA, population=20)
NOT_KEPT = "No evolved reservoir did better on selection data, so the tuned model was kept."
