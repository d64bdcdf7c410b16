import os

import numpy as np
import pytest
from hypothesis import settings

from nmf_nb import datasets

os.environ.setdefault("MPLBACKEND", "agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=15, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """A test that needs an absent download is skipped, except in CI."""
    try:
        return (yield)
    except datasets.DataUnavailable as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture
def X():
    """A small noisy matrix of rank 3, read-only."""
    X = datasets.make_factors(60, 25, 3, noise=0.1, random_state=0)[0]
    X.flags.writeable = False
    return X


@pytest.fixture
def rng():
    return np.random.default_rng(0)
