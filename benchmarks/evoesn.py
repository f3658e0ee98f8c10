"""Print the tables of docs/evoesn.md, and the `tuned` protocol's targets beside its results.

python benchmarks/evoesn.py [--storage optuna.db] [--seeds 3] [--paper-trials N]

The studies are stored, so the same command resumes.
"""

from argparse import ArgumentParser
from statistics import median

from cmaes_esn import markdown

from studies import Runner
from studies._papers.evoesn._forecasts import ERROR600, NRMSE84
from studies._papers.evoesn._page import LORENZ, MACKEY_GLASS, SECTIONS, Budget, scores

TARGETS = [(LORENZ, NRMSE84, -5.0), (LORENZ, ERROR600, -0.27), (MACKEY_GLASS, NRMSE84, -5.5)]


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--storage")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--paper-trials", type=int, help="a cap on the paper's 900")
    options = parser.parse_args()
    budget = Budget(options.seeds, {"paper": options.paper_trials})
    with Runner(options.storage) as runner:
        for title, make in SECTIONS.items():
            section = make(title, budget, runner)
            print(f"## {title}", *section.text, sep="\n\n")
            for caption, frame in section.tables.items():
                print(f"\n{caption}", markdown(frame), sep="\n\n")
            print()
        print("## Targets of `tuned`, on unseen starting points\n")
        for experiment, metric, target in TARGETS:
            comparison = budget.compare(runner, experiment, "tuned")
            runs = comparison.summaries["ga"]
            found = median(scores(runs, "unseen", metric))
            longest = max(run.seconds for run in runs)
            print(
                f"- {experiment} {metric}: {found:.2f}, at most {target}: "
                f"{'met' if found <= target else 'MISSED'}, in at most {longest:.0f} s a study"
            )


if __name__ == "__main__":
    main()
