"""Asks a fitted model about test rows, and keeps what the measures need of each answer."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._input.labels import class_weights
from fastcls._runtime.pool import blocks
from fastcls._search.vote import Vote
from fastcls.cli import _classes

_TOP = 5  # of the top-5 accuracy
_SCORES_AT_ONCE = 2**21  # 16 MB


class Questions(NamedTuple):
    """Classes go by their names."""

    X: Any  # the test rows, as the estimator takes them
    truth: ndarray
    known: list[str]  # the estimator's classes
    positive: str | None


class Answers(NamedTuple):
    """For each test row. What is None does not apply."""

    truth: ndarray
    predicted: ndarray
    is_in_top: ndarray | None = None  # whether the true class is among the best five
    ranking: ndarray | None = None  # the score of the positive class
    likelihood: ndarray | None = None  # the true class's probability; NaN if the model lacks it


class _Block(NamedTuple):
    """Of some rows, with a column for each class."""

    scores: ndarray
    probabilities: ndarray | None


def of_model(model: Any, questions: Questions) -> Answers:
    X = questions.X
    spans = blocks(X.shape[0], _SCORES_AT_ONCE // len(questions.known))
    return _answers((_ask(model, X[span]) for span in spans), questions)


def of_each_k(model: Any, y: ndarray, ks: list[int], questions: Questions) -> dict[int, Answers]:
    """From one search: the neighbours for the largest k begin with those for every other."""
    distances, indices = model.kneighbors(questions.X, max(ks))
    codes = np.searchsorted(model.classes_, y)
    setting = model.class_weight[0] if isinstance(model.class_weight, list) else model.class_weight
    weights = class_weights(setting, model.classes_, np.bincount(codes))
    vote = Vote(model.weights, model.temperature, model.classes_, weights)
    chosen = getattr(model, "best_params_", {}).get("n_neighbors", ks[0])
    vote.warn_if_one_sided(distances[:, :chosen])

    def votes(k: int) -> Iterator[_Block]:
        for span in blocks(len(distances), _SCORES_AT_ONCE // (len(weights) + k)):
            totals = vote.totals(distances[span, :k], codes[indices[span, :k]])
            yield _Block(totals, totals / totals.sum(axis=1, keepdims=True))

    return {k: _answers(votes(k), questions) for k in ks}


def of_baseline(counts: dict[str, int], truth: ndarray, positive: str | None) -> Answers:
    """It answers the commonest class, and takes the classes' shares for their probabilities."""
    commonest = max(counts, key=counts.__getitem__)
    shares = np.array(list(counts.values())) / sum(counts.values())
    return Answers(
        truth,
        predicted=np.full(len(truth), commonest, object),
        ranking=None if positive is None else np.zeros(len(truth)),
        likelihood=np.append(shares, np.nan)[_classes.places(truth, counts)],
    )


def pooled(parts: list[Answers]) -> Answers:
    def joined(columns: tuple[Any, ...]) -> Any:
        return None if any(each is None for each in columns) else np.concatenate(columns)

    return Answers(*map(joined, zip(*parts)))


def class_scores(model: Any, X: Any) -> ndarray:
    """A linear model's, with a column for each class. Of two, one is minus the other."""
    scores = model.decision_function(X)
    return scores if scores.ndim == 2 else np.outer(scores, [-1, 1])


def _ask(model: Any, X: Any) -> _Block:
    if hasattr(model, "predict_log_proba"):  # which ranks even the classes of probability 0
        logarithms = model.predict_log_proba(X)
        return _Block(logarithms, np.exp(logarithms))
    if hasattr(model, "predict_proba"):
        probabilities = model.predict_proba(X)
        return _Block(probabilities, probabilities)
    return _Block(class_scores(model, X), None)


def _answers(each_block: Iterable[_Block], questions: Questions) -> Answers:
    places = _classes.places(questions.truth, questions.known)
    parts = []
    start = 0
    for block in each_block:
        span = slice(start, start + len(block.scores))
        start = span.stop
        parts.append(_of_block(block, questions.truth[span], places[span], questions))
    return pooled(parts)


def _of_block(block: _Block, truth: ndarray, places: ndarray, questions: Questions) -> Answers:
    """`places` are those of the true classes among the columns, or −1."""
    scores, probabilities = block
    known = questions.known
    answers = Answers(truth, np.array(known, object)[scores.argmax(axis=1)])
    if len(known) > _TOP:
        answers = answers._replace(is_in_top=_is_in_top(scores, places))
    if questions.positive is not None:
        ranked = scores if probabilities is None else probabilities
        answers = answers._replace(ranking=ranked[:, known.index(questions.positive)])
    if probabilities is not None:
        likelihood = probabilities[np.arange(len(places)), places]
        answers = answers._replace(likelihood=np.where(places >= 0, likelihood, np.nan))
    return answers


def _is_in_top(scores: ndarray, places: ndarray) -> ndarray:
    """A tie goes to the earlier class, in the top five as for first place."""
    true_score = np.take_along_axis(scores, places[:, None], axis=1)
    is_earlier = np.arange(scores.shape[1]) < places[:, None]
    n_ahead = np.sum((scores > true_score) | ((scores == true_score) & is_earlier), axis=1)
    return (n_ahead < _TOP) & (places >= 0)
