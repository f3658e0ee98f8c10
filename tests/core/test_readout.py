import numpy as np
import pytest

from esn_core._lapack import add_gram, solve_positive
from esn_core._readout import Rows, needs_qr, solve


def fit(x, y, ridge, block=700):
    ridges = np.full(x.shape[1], ridge)
    rows = Rows(x.shape[1] + y.shape[1], exact=needs_qr(ridges, len(x)))
    for begin in range(0, len(x), block):
        rows.add(np.hstack([x, y])[begin : begin + block])
    return solve([rows], ridges)


@pytest.mark.parametrize("n_rows", [25, 300, 5000])
@pytest.mark.parametrize("ridge", [1.0, 1e-6, 1e-12, 1e-18, 1e-22])
def test_matches_the_closed_form_on_an_ill_conditioned_problem(n_rows, ridge):
    rng = np.random.default_rng(0)
    rank = min(n_rows, 40)
    left, right = (np.linalg.qr(rng.normal(size=(n, rank)))[0] for n in (n_rows, 40))
    singular, parts = np.geomspace(10, 1e-13, rank), rng.normal(size=(rank, 2))
    x, y = left * singular @ right.T, left * singular @ parts
    expected = right @ (parts * (singular**2 / (singular**2 + ridge))[:, None])
    np.testing.assert_allclose(fit(x, y, ridge), expected, atol=2e-3 if ridge < 1e-20 else 1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (5, 1), (7, 4)])
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_gram_matrix_is_right_for_any_part_of_an_array(shape, order):
    whole = np.asarray(np.random.default_rng(0).normal(size=(9, 8)), order=order)
    for rows in (part := whole[: shape[0], : shape[1]], part.copy(order)):
        add_gram(gram := np.ones((shape[1],) * 2, order="F"), rows)
        np.testing.assert_allclose(np.tril(gram), np.tril(1 + rows.T @ rows))


@pytest.mark.parametrize("square", [np.eye(3), np.eye(4).T, np.eye(3, dtype="f4").T])
def test_lapack_is_not_handed_an_array_that_it_would_overrun(square):
    with pytest.raises(ValueError, match="LAPACK needs"):
        solve_positive(square, np.ones(3))


def test_memory_does_not_grow_with_the_rows():
    rows = Rows(11, exact=False)
    for _ in range(100):
        rows.add(np.ones((1000, 11)))
        assert sum(map(len, rows.waiting)) < 3000
