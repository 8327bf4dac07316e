"""Train neural networks on their derivatives: tangent propagation and its family, as scikit-learn estimators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._native import VERSION as __version__

if TYPE_CHECKING:
    from ._autoencoder import TangentAutoencoder
    from ._classifier import TangentClassifier
    from ._load import load
    from ._neighbors import TangentNeighborsClassifier
    from ._regressor import TangentRegressor

__all__ = [
    "TangentAutoencoder",
    "TangentClassifier",
    "TangentNeighborsClassifier",
    "TangentRegressor",
    "__version__",
    "load",
]

# Each is imported when it is first used, so that the command starts without scikit-learn.
_MODULES = {
    "TangentAutoencoder": "._autoencoder",
    "TangentClassifier": "._classifier",
    "TangentNeighborsClassifier": "._neighbors",
    "TangentRegressor": "._regressor",
    "load": "._load",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
