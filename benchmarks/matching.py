"""Time audits of vectors and of long lists of pairs, beside other libraries, and check that the answers agree.

pip install faiss-cpu score-analysis && pip install --no-deps cimat
env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE python benchmarks/matching.py WORK_FOLDER [vectors intervals pairs]
"""

import json

import numpy as np
import pandas as pd
from pipeline import SCRIPTS, measured
from workloads import people_vectors, run_named, timed

from faceparity import audit_embeddings
from faceparity.datasets.demo.subjects import demo_labels


def vectors(work):
    import faiss
    from score_analysis.embeddings import embedding_distances

    for count in (30_000, 100_000):
        features, person = people_vectors(count)
        np.save(work / "vectors.npy", features)
        pd.DataFrame({"subject": person + 1}).to_csv(work / "images.csv", index=False)
        demo_labels(person.max() + 1).to_csv(work / "subjects.csv", index=False)
        command = ("audit", "images.csv", "--embeddings", "vectors.npy", "--subjects", "subjects.csv", "--json")
        whole, memory = measured(SCRIPTS / "faceparity", *command, cwd=work, output=work / "audit.json")
        result = json.loads((work / "audit.json").read_text())
        called, _ = timed(audit_embeddings, features, work / "images.csv", work / "subjects.csv")
        overall, threshold = result["overall"], result["threshold"]
        false_matches = round(overall["fmr"] * overall["impostor_pairs"])
        print(
            f"{count:,} vectors: the command {whole:.1f} s in {memory:.2f} GB, the function {called:.1f} s", flush=True
        )

        seconds, scores = timed(embedding_distances, features, person, "cosine", neg_limit=false_matches + 1)
        assert abs(1 - scores.neg.max() - threshold) < 1e-5
        assert abs(np.mean(1 - scores.pos < threshold) - overall["fnmr"]) < 1e-4
        print(f"  score-analysis {seconds:.1f} s: {seconds / whole:.1f}× and {seconds / called:.1f}×", flush=True)

        index = faiss.IndexFlatIP(features.shape[1])
        index.add(features)
        seconds, (starts, _, found) = timed(index.range_search, features, threshold)
        impostors = np.count_nonzero(np.repeat(person, np.diff(starts).astype(int)) != person[found]) / 2
        assert abs(impostors - false_matches) < 1e-4 * false_matches
        print(
            f"  FAISS, given the threshold, {seconds:.1f} s: {seconds / whole:.1f}× and {seconds / called:.1f}×",
            flush=True,
        )


def intervals(work):
    from cimat import MTData, UncertaintyEstimator

    features, person = people_vectors(2000, noise=2.0)
    labels = pd.DataFrame({"subject": range(person.max() + 1), "gender": "any"})
    arguments = features, pd.DataFrame({"subject": person}), labels
    threshold = audit_embeddings(*arguments, fmr=0.01).result.threshold
    ours, audit = timed(audit_embeddings, *arguments, threshold=threshold)

    def theirs():
        data = MTData({name: dict(enumerate(features[person == name])) for name in labels["subject"]})
        data.generate_similarity_scores()
        estimator = UncertaintyEstimator(scores=data.similarity_scores)
        estimator.compute_binerror_metrics(threshold)
        return estimator.get_binerror_ci(threshold, *estimator.compute_variance(threshold))

    seconds, (fnmr, fmr) = timed(theirs)
    overall = audit.result.overall
    print(f"Intervals on 2,000 vectors: cimat {seconds:.1f} s, the whole audit {ours:.3f} s ({seconds / ours:.0f}×)")
    print(f"  FMR {np.round(overall.fmr_interval, 5)}, cimat {np.round(fmr, 5)}")
    print(f"  FNMR {np.round(overall.fnmr_interval, 4)}, cimat {np.round(fnmr, 4)}")


def pairs(work):
    demo_labels(20_000).to_csv(work / "subjects.csv", index=False)
    rng = np.random.default_rng(0)
    for count in (2_000_000, 20_000_000):
        first, second = rng.integers(1, 20_001, (2, count))
        second[::100] = first[::100]
        scores = rng.normal(0.5 * (first == second), 0.1).round(5)
        pd.DataFrame({"subject_a": first, "subject_b": second, "score": scores}).to_csv(work / "pairs.csv", index=False)
        seconds, memory = measured(SCRIPTS / "faceparity", "audit", "pairs.csv", "--subjects", "subjects.csv", cwd=work)
        size = (work / "pairs.csv").stat().st_size / 1e6
        print(f"faceparity audit on {count:,} pairs ({size:.0f} MB): {seconds:.1f} s, {memory:.2f} GB", flush=True)


if __name__ == "__main__":
    run_named((vectors, intervals, pairs), __doc__)
