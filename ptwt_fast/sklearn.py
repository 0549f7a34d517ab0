"""Wavelet features as a step of a scikit-learn pipeline. This module needs scikit-learn."""

import itertools
from collections.abc import Sequence
from typing import Any, Final, Self

import numpy as np
from numpy.typing import NDArray

from ._arguments.choices import choice
from ._arguments.default_level import SHORT_AXIS
from ._arguments.modes import Mode
from ._arguments.wavelets import Wavelet
from ._transforms.features.features import DEFAULT_STATS, feature_names, features
from ._transforms.features.recipe import TRANSFORMS

try:
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "ptwt_fast.sklearn needs scikit-learn 1.6 or newer: `pip install -U scikit-learn`"
    ) from error

__all__ = ["WaveletFeatures"]

# The key under which a pickle says what its parameters mean. Those of version 0.1.0 lack it.
_FORMAT: Final = "_ptwt_fast_format"


class WaveletFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns signals into a table of ``ptwt_fast.features``, with a row for each sample.

    ``X`` has the shape (samples, time) or (samples, channels, time). The columns run through
    channels, windows, bands and statistics, the last fastest. The parameters are those of
    ``features``, but for ``decomposition``, which is its ``transform``: here that name belongs to
    the method. ``fit`` learns only the shape of a sample, and ``level_``, the number of levels.
    ``X`` may have gaps only with ``nan="omit"``.
    """

    def __init__(
        self,
        wavelet: Wavelet = "db4",
        mode: Mode = "symmetric",
        level: int | None = None,
        *,
        stats: str | Sequence[str] = DEFAULT_STATS,
        decomposition: str = "dwt",
        window: int | None = None,
        hop: int | None = None,
        nan: str = "propagate",
        order: str = "natural",
    ) -> None:
        self.wavelet = wavelet
        self.mode = mode
        self.level = level
        self.stats = stats
        self.decomposition = decomposition
        self.window = window
        self.hop = hop
        self.nan = nan
        self.order = order

    def fit(self, X: Any, y: Any = None) -> Self:
        """Checks the parameters against the shape of ``X``. ``y`` is ignored."""
        signals = self._signals(X, reset=True)
        level = self.level
        if level is None and signals.shape[-1] <= SHORT_AXIS:
            if signals.ndim == 3:
                raise ValueError(
                    f"the last axis of X, of shape {signals.shape}, is very short for time. If it "
                    "holds channels, pass X.swapaxes(1, 2); if it does hold time, pass a level"
                )
            # The rows of a table are its samples, so there is no other axis that could be meant.
            level = 1
        *leading, bands, _ = self._features(signals[:0], level).shape[1:]
        self.level_ = bands.bit_length() - 1 if self.decomposition == "packet" else bands - 1
        self.sample_shape_ = signals.shape[1:]
        self.n_windows_ = None if self.window is None else leading[-1]
        return self

    def transform(self, X: Any) -> NDArray[Any]:
        """The features, in the shape (samples, columns)."""
        check_is_fitted(self)
        signals = self._signals(X, reset=False)
        if signals.shape[1:] != self.sample_shape_:
            raise ValueError(
                f"the samples of X must have the shape {self.sample_shape_}, as in fit, "
                f"got {signals.shape[1:]}"
            )
        # The one level that short signals get by default is no cause for a warning about depth.
        is_default = self.level is None and self.level_ == 1 and signals.shape[-1] > SHORT_AXIS
        table = self._features(signals, None if is_default else self.level_)
        return table.reshape(len(signals), -1)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Labels such as ``"cD2_std"``, or with channels and windows ``"ch0_w3_cD2_std"``."""
        check_is_fitted(self)
        if input_features is not None:
            known = getattr(self, "feature_names_in_", input_features)
            if not np.array_equal(known, input_features):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != self.n_features_in_:
                raise ValueError(
                    "input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {len(input_features)}"
                )
        parts = [[f"ch{i}" for i in range(count)] for count in self.sample_shape_[:-1]]
        if self.n_windows_ is not None:
            parts.append([f"w{i}" for i in range(self.n_windows_)])
        parts.append(
            feature_names(
                self.level_, stats=self.stats, transform=self.decomposition, order=self.order
            )
        )
        return np.array(["_".join(each) for each in itertools.product(*parts)], dtype=object)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), _FORMAT: 1}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = {"nan": "propagate", "order": "natural", **state}
        # In version 0.1.0 the MODWT wrapped around in any mode, and the later steps of a stored
        # pipeline were fitted to those values.
        if state.pop(_FORMAT, None) is None and state.get("decomposition") == "modwt":
            state["mode"] = "periodic"
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = self.nan == "omit"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _signals(self, X: Any, *, reset: bool) -> NDArray[Any]:
        signals: NDArray[Any] = validate_data(
            self,
            X,
            reset=reset,
            allow_nd=True,
            dtype=[np.float64, np.float32],
            ensure_all_finite=self.nan != "omit",
        )
        if signals.ndim > 3:
            raise ValueError(
                "X must have the shape (samples, time) or (samples, channels, time), "
                f"got {signals.shape}"
            )
        return signals

    def _features(self, signals: NDArray[Any], level: int | None) -> NDArray[Any]:
        table: NDArray[Any] = features(
            signals,
            self.wavelet,
            self.mode,
            level,
            stats=self.stats,
            transform=choice("decomposition", self.decomposition, TRANSFORMS),
            window=self.window,
            hop=self.hop,
            nan=self.nan,
            order=self.order,
        )
        return table
