from sklearn.utils.estimator_checks import parametrize_with_checks

import fastcls


@parametrize_with_checks([fastcls.KNeighborsClassifier(), fastcls.KNeighborsClassifierCV()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)
