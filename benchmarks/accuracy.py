"""Three stratified 70/30 splits through `fraudlab train` and `fraudlab score`, beside two baselines.

    python benchmarks/accuracy.py FOLDER    # holding cresci17.csv and bothawk.csv

The baselines get their text vectors from `fraudlab.embed`, so all three methods see the same ones.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import stock
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import train_test_split
from xgboost import XGBClassifier

import fraudlab

MEASURES = {"F1": f1_score, "F1, clusters alone": f1_score, "Average precision": average_precision_score}


def ours(frame, train, test):
    with tempfile.TemporaryDirectory() as folder:
        frame.iloc[train].to_csv(f"{folder}/train.csv", index=False)
        frame.iloc[test].drop(columns="label").to_csv(f"{folder}/new.csv", index=False)
        for command in ("train train.csv --out model", "score model new.csv --out scores.csv"):
            subprocess.run(
                [sys.executable, "-m", "fraudlab", *command.split()],
                cwd=folder,
                check=True,
                stdout=sys.stderr,
            )
        scores = pd.read_csv(f"{folder}/scores.csv")
    return dict(
        zip(
            MEASURES,
            (scores[name].to_numpy() for name in ("flagged", "cluster_flagged", "score")),
            strict=True,
        )
    )


def baselines(frame, y, splits):
    vectors, numbers = fraudlab.embed(stock.texts(frame)), stock.numbers(frame)
    flat, x = stock.project(vectors), np.c_[vectors, numbers]
    thesis, boosted = [], []
    for train, test in splits:
        score, by_cluster, either = stock.recipe(vectors, flat, numbers, y, train, test)
        thesis.append(dict(zip(MEASURES, (either, by_cluster, score), strict=True)))
        score = XGBClassifier().fit(x[train], y[train]).predict_proba(x[test])[:, 1]
        boosted.append({"F1": score >= 0.5, "Average precision": score})
    return {"Thesis recipe": thesis, "Default XGBoost": boosted}


def figure(measure, outputs, y, splits):
    """The mean over splits, with a 95% interval from resampling clients, the same ones in every split."""
    if measure not in outputs[0]:
        return ""

    def mean(weights):
        pairs = zip(outputs, splits, strict=True)
        return np.mean(
            [
                MEASURES[measure](y[test], out[measure], sample_weight=weights[test])
                for out, (_, test) in pairs
            ]
        )

    rng = np.random.default_rng(0)
    low, high = np.quantile([mean(rng.poisson(1, len(y))) for _ in range(200)], [0.025, 0.975])
    return f"{mean(np.ones(len(y))):.4f} ({low:.3f}–{high:.3f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=["ours", "baselines"])
    args = parser.parse_args()
    for name in ("cresci17.csv", "bothawk.csv"):
        frame = pd.read_csv(args.folder / name, dtype=str, keep_default_na=False)
        y = frame["label"].astype(int).to_numpy()
        splits = [
            train_test_split(np.arange(len(y)), test_size=0.3, stratify=y, random_state=seed)
            for seed in range(3)
        ]
        methods = {} if args.only == "ours" else baselines(frame, y, splits)
        if args.only != "baselines":
            methods["fraudlab"] = [ours(frame, *split) for split in splits]
        print(f"| {name} | " + " | ".join(methods) + " |\n" + "|---" * (len(methods) + 1) + "|")
        for measure in MEASURES:
            print(
                f"| {measure} | "
                + " | ".join(figure(measure, out, y, splits) for out in methods.values())
                + " |",
                flush=True,
            )


if __name__ == "__main__":
    main()
