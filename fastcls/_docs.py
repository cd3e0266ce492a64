"""The entries that several docstrings share, so that each parameter is described once."""

import re
import textwrap
from typing import Any, TypeVar

T = TypeVar("T")

_ENTRIES = """
[X]
X : array-like or sparse matrix of shape (n_samples, n_features)
    The training rows. Images of shape (n_samples, H, W) or (n_samples, H, W, C) count as rows.
[y]
y : array-like of shape (n_samples,)
    Their labels.
[sample_weight]
sample_weight : array-like of shape (n_samples,), optional
    Multiplies each row's loss. None may be negative.
[groups]
groups : array-like of shape (n_samples,), optional
    For a splitter that keeps groups together.
[self]
self
    The fitted estimator.
[queries]
X : array-like or sparse matrix of shape (n_queries, n_features)
    The rows to answer for.
[queries or None]
X : array-like or sparse matrix of shape (n_queries, n_features) or None
    The queries. None stands for the training rows, each left out of its own search.
[class_weight]
class_weight : dict, "balanced" or None, default None
    By label, where 1 and "1" name the same class unless both exist. It multiplies the sample
    weights or, in kNN, the votes. "balanced" gives every class the same total. A class of weight
    0 counts as if each of its rows had the sample weight 0.
[random_state]
random_state : int, RandomState or None, default None
    Seeds the order of the minibatches, and the net's first weights and held-out rows.
[n_jobs]
n_jobs : int or None, default None
    Threads. None is every core that the affinity and a container's quota allow, at most
    `NUMBA_NUM_THREADS` or, if that is unset, `OMP_NUM_THREADS`. −1 is all such cores, and −2 all
    but one. On Dask it is the threads of one task: 1 by default, and at most those of its worker.
[verbose]
verbose : bool, default False
    Show a progress bar on standard error.
[features_]
n_features_in_ : int
    The values in a row.
feature_names_in_ : ndarray of shape (n_features,)
    Only after a fit to a DataFrame.
[classes_]
classes_ : ndarray of shape (n_classes,)
    The labels, sorted.

[function metric]
metric : str, default "euclidean"
    "euclidean" or "l2"; "sqeuclidean"; "manhattan", "l1" or "cityblock"; or "cosine", under which
    a row of zeros is at distance 1 from every row.
[metric]
metric : str, default "minkowski"
    Or "euclidean", "sqeuclidean", "manhattan", "cosine", or another name that
    `nearest_neighbors` takes.
p : {1, 2}, default 2
    The power of the minkowski metric.
[algorithm]
algorithm : {"auto", "brute", "kd_tree", "ball_tree"}, default "auto"
    May change the speed, never the answer. Both tree names ask for a k-d tree.
leaf_size : int, default 30
    The most points in a leaf of the tree. Less than 8 counts as 8.
[k]
n_neighbors : int, default 5
    How many neighbours vote. A tied vote goes to the first class in `classes_`.
[vote]
weights : {"uniform", "distance", "softmax"} or callable, default "uniform"
    A neighbour's vote: 1; 1 / distance, where those at 0 take all of it;
    exp(−distance / temperature); or a function of the (n_queries, k) distances.
{metric}
temperature : float, default 0.07
    The scale of `weights="softmax"`. Predicting warns if it gives the nearest neighbour over 99%
    of the vote for over 90% of the queries.
{class_weight}
standardize : bool, default False
    Give each feature mean 0 and variance 1 first, in a float64 copy of the rows.
{algorithm}
{n_jobs}
{verbose}
[search_]
effective_metric_ : str
    The metric's usual name.
n_samples_fit_ : int
    The training rows.
{features_}
[kneighbors]
Parameters
----------
{queries or None}
n_neighbors : int, optional
    By default the estimator's.
return_distance : bool, default True
    Whether to return the distances too.

Returns
-------
distances : ndarray of shape (n_queries, n_neighbors)
    In float64, nearest first. Only with `return_distance`.
indices : ndarray of shape (n_queries, n_neighbors)
    The training rows' numbers. Equal distances are in order of index.
[votes]
Parameters
----------
{queries or None}

Returns
-------
ndarray of shape (n_queries, n_classes)
    In the order of `classes_`. With several outputs, a list with an array for each.
[winners]
Parameters
----------
{queries or None}

Returns
-------
ndarray of shape (n_queries,) or (n_queries, n_outputs)
    The labels.
[score]
Parameters
----------
{queries}
y : array-like of shape (n_queries,) or (n_queries, n_outputs)
    Their true labels.
sample_weight : array-like of shape (n_queries,), optional
    Weighs the rows.

Returns
-------
float
    The weighted share of the rows that are right, in all of their outputs.
[mode]
mode : {"connectivity", "distance"}, default "connectivity"
    Whether a link holds 1 or the distance, which is stored even if it is 0.
[radius]
radius : float, optional
    By default the estimator's.
[sort_results]
sort_results : bool, default False
    Order each query's results by distance and then index, and not by index alone.

[svm reg]
reg : float, default 0.0001
    The penalty's factor.
C : float or None, default None
    Sets reg as in `SoftmaxClassifier`, so that two classes get the fit of scikit-learn's
    `SVC(kernel="linear")`. `reg` must then be left at its default.
[softmax reg]
reg : float or None, default None
    The penalty's factor. None takes it from `C`.
C : float or None, default None
    As in scikit-learn. It sets reg to 1 / (2 × C × the sum of the weights) or, with two classes,
    to twice that. None is 1. Giving both is an error.
[delta]
delta : float, default 1.0
    The margin.
[solver]
fit_intercept : bool, default True
    Whether to learn a bias, which is never penalised.
solver : {"auto", "sgd"}, default "auto"
    "auto" chooses among full-batch methods, which need no scaling of the features.
max_iter : int, default 1000
    Iterations or, for "sgd", epochs.
tol : float, default 0.001
    "auto" ends once the optimality gap is within it, and "sgd" once relative gains stay below it.
{class_weight}
[warm_start]
warm_start : bool, default False
    Begin at the last fit's weights.
[learning_rate_schedule]
learning_rate_schedule : {"adaptive", "constant"}, default "adaptive"
    "adaptive" halves the rate whenever progress pauses. "constant" never does.
[batch_size]
batch_size : int, default 200
    The rows in a minibatch.
[sgd]
learning_rate : float or "auto", default "auto"
    For "sgd". A number gives plain SGD on the raw features. "auto" adds momentum, and standardises.
{learning_rate_schedule}
{batch_size}
{random_state}
{n_jobs}
{verbose}
[linear_]
coef_ : ndarray of shape (n_classes, n_features) or (1, n_features)
    The weights of the raw features. Two classes have one row, w₁ − w₀, which speaks for the second.
intercept_ : ndarray of shape (n_classes,) or (1,)
    The biases, likewise.
optimality_gap_ : float
    A proven upper bound on (objective − optimum) / objective. It holds for `coef_` and
    `intercept_` as they are, and is within `tol` unless the fit warned. It is `inf` with reg = 0
    or "sgd".
n_iter_ : int
    The solver's steps, whose cost depends on its method.
loss_curve_ : list of float
    After each step, the objective of the best weights so far. For "sgd", each epoch's.
{classes_}
{features_}
[linear fit]
Parameters
----------
{X}
{y}
{sample_weight}

Returns
-------
{self}

[scoring]
scoring : str, callable or None, default None
    One scikit-learn scorer. None is accuracy, weighted by `class_weight`.
[regs]
regs : int or sequence of float, default 10
    The values to try, or a count of them, which are then chosen from the data's scale. While the
    best score is at an end of that range, or all scores tie, the range grows, by up to that count
    again at each end. A best reg at an end of the final range gets a warning.
cv : int, splitter or iterable of (train, validation) indices, default 5
    A number gives stratified, unshuffled folds.
{scoring}
[cv_]
cv_results_ : dict
    As in `GridSearchCV`, without times or training scores.
best_params_ : dict
    The value that was chosen. The first of equal scores wins.
best_score_ : float
    Its mean over the folds.
best_index_ : int
    Its place in `cv_results_`.
n_splits_ : int
    The folds.

[pairwise_distances]
Parameters
----------
X : array-like of shape (n_x, n_features)
    Some rows.
Y : array-like of shape (n_y, n_features), optional
    Others. By default `X` itself.
{function metric}
{n_jobs}

Returns
-------
ndarray of shape (n_x, n_y)
    The distance from each row of `X` to each row of `Y`.
[nearest_neighbors]
Parameters
----------
queries : array-like of shape (n_queries, n_features)
    The rows whose neighbours are wanted.
points : array-like of shape (n_points, n_features)
    The rows to search.
k : int
    How many to find, from 1 to n_points.
{function metric}
{n_jobs}

Returns
-------
distances : ndarray of shape (n_queries, k)
    As the formula gives them in float64, nearest first.
indices : ndarray of shape (n_queries, k)
    The points' numbers. Equal distances are in order of index.
[knn_vote]
Parameters
----------
labels : array-like of shape (n_queries, k)
    The neighbours' class codes, from 0 to n_classes − 1.
n_classes : int
    The columns of the result.
weights : array-like of shape (n_queries, k), optional
    Each neighbour's vote. By default 1.

Returns
-------
ndarray of shape (n_queries, n_classes)
    The total for each class, in float64.
[loss data]
X : array-like or sparse matrix of shape (N, D)
    The rows, which are read in place. `fastcls.reference` takes dense ones only.
y : array-like of shape (N,)
    Their class codes, from 0 to C − 1.
reg : float, default 0.0
    The penalty's factor.
[loss weights]
sample_weight : array-like of shape (N,), optional
    Makes the mean over the rows a weighted one.
{n_jobs}

Returns
-------
loss : float
    The mean loss plus the penalty.
[W]
Parameters
----------
W : array-like of shape (D, C) or (D + 1, C)
    The weights. The kernels work in their float type.
{loss data}
[dW]
intercept : bool, default False
    Whether `W` has a last row of biases, which is not penalised.
{loss weights}
dW : ndarray
    Its gradient, in the shape of `W`.
[two_layer_loss]
Parameters
----------
params : dict of array-like
    W1 is (D, H), b1 is (H,), W2 is (H, C) and b2 is (C,). The kernels work in W1's float type.
{loss data}
{loss weights}
gradients : dict of ndarray
    Under the same four keys.
"""
_SHARED = dict(re.findall(r"^\[(.+?)\]\n(.*?)\n*(?=^\[|\Z)", _ENTRIES, re.MULTILINE | re.DOTALL))
_PLACEHOLDER = re.compile(r"^( *)\{([\w ]+)\}$", re.MULTILINE)


def documented(subject: T) -> T:
    """In the docstring, replace each line such as `{n_jobs}` by the entry of that name."""
    if subject.__doc__:  # which `python -OO` removes
        subject.__doc__ = _PLACEHOLDER.sub(_entry, subject.__doc__)
    return subject


def _entry(match: re.Match[Any]) -> str:
    indent, name = match.groups()
    return textwrap.indent(_PLACEHOLDER.sub(_entry, _SHARED[name]), indent)
