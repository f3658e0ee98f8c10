"""What earlier releases stored still opens, whole. The samples here are never regenerated."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import esn_core
import studies
from studies._cli import main


@pytest.fixture(autouse=True, params=["v1", "v2"])
def sample(request):
    shutil.copytree(Path(__file__).parent / request.param, ".", dirs_exist_ok=True)
    return request.param


@pytest.mark.parametrize("sample", ["v2"], indirect=True)
def test_each_family_and_its_study_is_read(sample):
    model = esn_core.load("model.esn")
    assert [member.family for member in model.members] == ["reservoir", "trained", "linear"]
    with studies.Storage("studies.db") as storage:
        first, second = (
            studies.Result.find(storage, model.info["study"]).summary["studies"].values()
        )
        assert len(storage.outcome(second).trials) == 2
        assert storage.delete(first) == [first, second]


def test_a_model_file_predicts_what_it_did():
    assert main(["predict", "model.esn", "log.csv", "--out", "now.csv"]) == 0
    then = pd.read_csv("predictions.csv")
    pd.testing.assert_frame_equal(pd.read_csv("now.csv")[then.columns], then, rtol=1e-7)


def test_studies_open_with_their_trials_results_and_comparison():
    log, model = pd.read_csv("log.csv"), esn_core.load("model.esn")
    with studies.Storage("studies.db") as storage:
        name = model.info["study"]
        result = studies.Result.find(storage, name)
        assert len(storage.outcome(name).trials) == len(result.study.trials) == 6
        assert result.summary["unseen"] == model.info["unseen"]
        np.testing.assert_allclose(result.predictions["measured"][:, 0], log.level[120:])
        np.testing.assert_array_equal(result.model.predict(log), model.predict(log))
        (comparison,) = studies.Comparison.names(storage)
        assert list(studies.Comparison.find(storage, comparison).methods) == ["cmaes", "linear"]
    for subject in (name, comparison):
        assert main(["report", subject, "--storage", "studies.db", "--out", "report.html"]) == 0
