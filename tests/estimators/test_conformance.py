import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastcls

pytestmark = pytest.mark.slow


def expected_failures(estimator):
    if not isinstance(estimator, fastcls.KNeighborsClassifier):
        return {}
    # The CV model passes them when it happens to choose k = 1, so they cannot be strict.
    reason = "a weight multiplies a vote, where a copy would also take a neighbour's place"
    return {f"check_sample_weight_equivalence_on_{X}_data": reason for X in ("dense", "sparse")}


@parametrize_with_checks(
    [
        fastcls.TableEncoder(),
        fastcls.NearestNeighbors(),
        fastcls.KNeighborsTransformer(),
        fastcls.KNeighborsClassifier(),
        fastcls.KNeighborsClassifierCV(),
        fastcls.LinearSVMClassifier(),
        fastcls.SoftmaxClassifier(),
        fastcls.SoftmaxClassifier(solver="sgd"),
        fastcls.LogisticRegression(),
        fastcls.LinearSVMClassifierCV(3, cv=2),
        fastcls.SoftmaxClassifierCV(3, cv=2),
        fastcls.TwoLayerNetClassifier(),
    ],
    expected_failed_checks=expected_failures,
)
@pytest.mark.filterwarnings(
    "ignore:The best reg",
    "ignore:The fit learned",
    "ignore:The loss still",
    "ignore:The least populated",
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
