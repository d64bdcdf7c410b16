"""Non-negative matrix factorization: fast plain NMF, PNNMF clustering and fixed-norm NMF."""

__version__ = "0.1.0"

from importlib import import_module
from typing import TYPE_CHECKING

from .models.fixed_norm import FixedNormNMF
from .models.nmf import NMF
from .rank import RankSelection, select_rank
from .stability import Consensus, consensus
from .unmixing import Unmixing, unmix
GNMF=PNNMF=NMF
