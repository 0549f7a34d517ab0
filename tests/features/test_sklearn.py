"""The scikit-learn transformer."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from ptwt_fast import features
from ptwt_fast.sklearn import WaveletFeatures


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning", "ignore:Level value")
def test_scikit_learns_own_checks():
    estimator_checks.check_estimator(WaveletFeatures("haar"))
    for check in (
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
    ):
        check("WaveletFeatures", WaveletFeatures())


def test_a_grid_search_tells_two_tones_apart():
    rng = np.random.default_rng(0)
    labels = np.arange(24) % 2
    signals = np.sin(np.outer(0.3 + 2 * labels, np.arange(64))) + rng.normal(0, 0.3, (24, 64))
    pipeline = make_pipeline(WaveletFeatures(level=2), StandardScaler(), LogisticRegression())
    grid = {"waveletfeatures__decomposition": ["dwt", "packet", "modwt"]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(signals, labels)
    assert search.cv_results_["mean_test_score"].tolist() == [1, 1, 1]
    assert pickle.loads(pickle.dumps(search)).predict(signals).tolist() == labels.tolist()


def test_columns_of_channels_and_windows():
    signals = np.random.default_rng(0).normal(size=(4, 2, 40))
    options = {"stats": ("rms", "skew"), "window": 16, "hop": 12}
    transformer = WaveletFeatures("db2", decomposition="packet", **options)
    table = transformer.set_output(transform="pandas").fit_transform(signals)
    expected = features(signals, "db2", transform="packet", **options)
    assert isinstance(table, pd.DataFrame)
    assert table.shape == (4, 2 * 3 * 4 * 2)
    np.testing.assert_array_equal(table["ch1_w2_ad_skew"], expected[:, 1, 2, 1, 1])
    with pytest.raises(ValueError, match=r"must have the shape \(2, 40\), as in fit"):
        transformer.transform(signals[..., :30])
    with pytest.raises(ValueError, match="decomposition must be one of dwt, packet, modwt"):
        WaveletFeatures(decomposition="cwt").fit(signals)


@pytest.mark.filterwarnings("error")
def test_transformers_stored_by_the_first_release_keep_their_values():
    # Version 0.1.0 pickled signals, and fitted transformers, each with what it made of them.
    stored = Path(__file__).with_name("stored") / "transformers-0.1.0.pickle"
    signals, pairs = pickle.loads(stored.read_bytes())
    assert [each.mode for each, _ in pairs] == ["periodic", "periodic", "zero", "symmetric"]
    for transformer, expected in pairs:
        for each in transformer, pickle.loads(pickle.dumps(transformer)):
            np.testing.assert_allclose(each.transform(signals), expected, rtol=1e-12)
    transformer, expected = pairs[0]
    np.testing.assert_allclose(clone(transformer).fit_transform(signals), expected, rtol=1e-12)


def test_a_new_transformer_keeps_its_mode_in_a_pickle():
    transformer = WaveletFeatures("db2", decomposition="modwt").fit(np.ones((2, 32)))
    assert vars(pickle.loads(pickle.dumps(transformer))) == vars(transformer)


@pytest.mark.filterwarnings("error")
def test_short_signals_get_a_level_and_channels_last_are_refused():
    assert WaveletFeatures("sym8").fit_transform(np.ones((2, 20))).shape == (2, 6)
    with pytest.raises(ValueError, match=r"pass X.swapaxes\(1, 2\)"):
        WaveletFeatures().fit(np.ones((2, 64, 3)))


def test_gaps_and_the_order_of_packets():
    signals = np.random.default_rng(0).normal(size=(3, 200))
    signals[1, 90] = np.nan
    options = {"level": 2, "stats": "rms", "nan": "omit", "order": "freq"}
    step = WaveletFeatures(decomposition="packet", **options).fit(signals)
    expected = features(signals, "db4", transform="packet", **options)
    np.testing.assert_array_equal(step.transform(signals), expected[..., 0])
    assert list(step.get_feature_names_out()) == ["aa_rms", "ad_rms", "dd_rms", "da_rms"]
    with pytest.raises(ValueError, match="contains NaN"):
        WaveletFeatures().fit(signals)
