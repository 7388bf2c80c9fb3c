import numpy as np
import pytest

import primcheck as pc


def with_poles(n, value):
    def polygamma(x):
        y = pc.ops.polygamma(x, n=n)
        y[(x < 0) & (x > -100) & (x == np.floor(x))] = value
        return y

    return pc.check(polygamma, "polygamma", framework="numpy", attrs={"n": n}, quick=True)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_at_a_pole_of_both_signs_any_infinity_or_nan_is_right(value):
    assert with_poles(2, value).ok


@pytest.mark.parametrize(("n", "value"), [(2, 0.0), (1, np.nan), (1, -np.inf)])
def test_a_number_is_wrong_at_any_pole_and_a_pole_of_one_sign_keeps_it(n, value):
    assert not with_poles(n, value).ok
