"""Non-negative matrix factorization: fast plain NMF, PNNMF clustering and fixed-norm NMF."""

__version__ = "0.1.0"

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from . import stages
from .models.fixed_norm import FixedNormNMF
from .models.gnmf import GNMF
from .models.nmf import NMF
from .models.pnnmf import PNNMF
from .rank import RankSelection, select_rank
from .stability import Consensus, consensus
from .unmixing import Unmixing, unmix

if TYPE_CHECKING:
    from . import datasets, metrics, plots

__all__ = [
    "GNMF",
    "NMF",
    "PNNMF",
    "Consensus",
    "FixedNormNMF",
    "RankSelection",
    "Unmixing",
    "consensus",
    "datasets",
    "metrics",
    "plots",
    "select_rank",
    "stages",
    "unmix",
]


def __getattr__(name: str) -> ModuleType:
    """Import these on first use, so that fitting a model loads neither matplotlib nor pooch."""
    if name in ("datasets", "metrics", "plots"):
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
