"""Race the search on MiniLM's embeddings of WordNet's definitions, where no cell can be skipped.

It needs Debian's wordnet-base, and onnxruntime, tokenizers<1 and huggingface-hub.
"""

from pathlib import Path

import numpy as np

from benchmarks import corpora
from benchmarks.race import graphs, harness, search

KEPT = Path("build/sentences.npy")
MODEL = "Xenova/all-MiniLM-L6-v2"
SENTENCES = 44_000
QUERIES = 4000
MOST_TOKENS = 32
BATCH = 32


def definitions() -> list[tuple[str, str]]:
    found = corpora.glosses()
    np.random.default_rng(0).shuffle(found)
    return found[:SENTENCES]


def topics() -> np.ndarray:
    return np.array([topic for _, topic in definitions()])


def embed(sentences: list[str]) -> np.ndarray:
    """In batches of one length, which need no padding. It takes some minutes."""
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MOST_TOKENS)
    model = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    tokens = [tokenizer.encode(sentence).ids for sentence in sentences]
    lengths = np.array([len(ids) for ids in tokens])
    rows = np.empty((len(tokens), 384), np.float32)
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for batch in np.array_split(alike, 1 + (len(alike) - 1) // BATCH):
            ids = np.array([tokens[at] for at in batch])
            inputs = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
            rows[batch] = model.run(None, inputs)[0].mean(axis=1)
    return rows


def embeddings() -> np.ndarray:
    if not KEPT.exists():
        KEPT.parent.mkdir(exist_ok=True)
        np.save(KEPT, embed([text for text, _ in definitions()]))
    return np.load(KEPT)


def main() -> None:
    rows = embeddings()
    queries, points = np.split(rows, [QUERIES])
    labels = np.random.default_rng(0).integers(10, size=len(points))
    harness.set_up()
    for k in 20, 200:
        race = search.knn(points, labels, queries, "cosine", 1.8, k, search.SLOW)
        harness.run(f"sentences-{k}", race, 3)
    harness.run("sentences-graph", graphs.graph(rows, 0.7, "cosine"), 3)


if __name__ == "__main__":
    main()
