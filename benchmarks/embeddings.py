"""Race the search on real embeddings: DINOv2's, of Fashion-MNIST. Needs torch and transformers."""

import sys
from pathlib import Path

import numpy as np

import fastcls
from benchmarks.race import harness, search
from benchmarks.race.__main__ import FASHION_MNIST
from fastcls._search.collectors.nearest import KNearest
from fastcls._search.index import Index

KEPT = Path("build/embeddings.npy")
QUERIES = 4000


def embed(images: np.ndarray) -> np.ndarray:
    """At 56 × 56 pixels, which takes two cores some minutes."""
    import torch
    from transformers import AutoModel

    model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    parts = []
    with torch.inference_mode():
        for batch in torch.tensor(images).split(128):
            pixels = torch.nn.functional.interpolate(batch[:, None] / 255, 56, mode="bilinear")
            parts.append(
                model(((pixels - 0.45) / 0.226).expand(-1, 3, -1, -1)).pooler_output.clone()
            )
    return torch.cat(parts).numpy()


def survivors(queries: np.ndarray, points: np.ndarray, k: int, metric: str) -> float:
    """How many points the 8-bit filter leaves to be evaluated in float64, for the mean query."""
    collector = KNearest(len(queries), k)
    Index(points, metric).search(queries, collector, harness.THREADS)
    return collector.evaluated / len(queries)


def main() -> None:
    data = fastcls.datasets.load(sys.argv[1] if sys.argv[1:] else FASHION_MNIST)
    if not KEPT.exists():
        KEPT.parent.mkdir(exist_ok=True)
        np.save(KEPT, embed(np.concatenate([data.X_train, data.X_test[:QUERIES]])))
    points, queries = np.split(np.load(KEPT), [-QUERIES])
    harness.set_up()
    for metric, k, target in ("euclidean", 5, 0), ("cosine", 20, 3.5):
        harness.run(
            metric, search.knn(points, data.y_train, queries, metric, target, k, search.SLOW), 3
        )
        print(f"  {survivors(queries, points, k, metric):.1f} survivors for each query")


if __name__ == "__main__":
    main()
