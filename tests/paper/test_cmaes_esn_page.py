import numpy as np

import studies
from studies._methods import _compare
from studies._papers.cmaes_esn import _page
from studies._papers.cmaes_esn._figures import predictions_figure
from studies._papers.cmaes_esn._page import Rerun, steps
from studies._papers.cmaes_esn._tables import HELD_OUT, tables


def test_tables_and_figures_show_each_protocols_own_results():
    with studies.Runner(workers=1, progress=False) as runner:
        compared = {
            protocol: studies.compare(
                runner, "penicillin", protocol=protocol, methods=methods, seeds=1
            )
            for protocol, methods in (("paper", ["fixed", "drawn"]), ("tuned", ["fixed", "mean"]))
        }
        results = Rerun(runner, quick=True, seeds=1).results(compared, ["fixed", "lstm"])
    table = tables(compared)["Table 6: penicillin, unseen MSE"].set_index(["output", "method"])
    assert table.loc["biomass", "Unoptimised ESN"].to_dict() == {
        "published": 0.1047,
        "paper": compared["paper"].errors("fixed", "biomass")[0],
        "tuned": compared["tuned"].errors("fixed", "biomass")[0],
    }
    assert np.isnan(table.loc["biomass", "Unoptimised ESN 2"]["tuned"])
    assert list(results) == ["Unoptimised ESN"]
    misses = np.array(predictions_figure(results, "").data[-1].y)
    assert np.isclose(np.mean(misses**2), table.loc["biomass", "Unoptimised ESN"]["paper"], 1e-3)


def test_a_quick_run_keeps_to_the_papers_three_cases():
    assert [len(steps(quick=quick)) for quick in (True, False)] == [3, 4]


def test_the_held_out_fitness_has_a_column_for_the_two_optimisers(monkeypatch):
    monkeypatch.setattr(_page, "_QUICK_TRIALS", {"paper": 8, "tuned": 2})
    monkeypatch.setattr(_compare, "unavailable", lambda name: name == "lstm" and "It is slow.")
    with studies.Runner(workers=1, progress=False) as runner:
        compared = Rerun(runner, quick=True, seeds=1).compared("conic-tank")
    errors, costs = (table.set_index("method") for table in tables(compared).values())
    assert errors[HELD_OUT].dropna().to_dict() == {
        label: compared[HELD_OUT].errors(method, "level")[0]
        for method, label in (("cmaes", "CMA-ES"), ("ga", "GA"))
    }
    assert costs.loc["CMA-ES", f"{HELD_OUT} evaluations"] == 8
    assert compared[HELD_OUT].studies["fnn"] == compared["paper"].studies["fnn"]
