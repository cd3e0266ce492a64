import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastcls


@parametrize_with_checks(
    [
        fastcls.KNeighborsClassifier(),
        fastcls.KNeighborsClassifierCV(),
        fastcls.LinearSVMClassifier(),
        fastcls.SoftmaxClassifier(),
        fastcls.SoftmaxClassifier(solver="sgd"),
        fastcls.LinearSVMClassifierCV(3, cv=2),
        fastcls.SoftmaxClassifierCV(3, cv=2),
        fastcls.TwoLayerNetClassifier(),
    ]
)
@pytest.mark.filterwarnings(
    "ignore:The best reg",
    "ignore:The fit learned",
    "ignore:The loss still",
    "ignore:The least populated",
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
