"""The thesis's recipe on stock libraries: the baseline for accuracy and for speed."""

import numpy as np
import pandas as pd

MODEL = "sentence-transformers/distiluse-base-multilingual-cased-v1"


def texts(frame):
    return (frame["name"].fillna("") + " " + frame["description"].fillna("")).str.strip().tolist()


def numbers(frame):
    columns = frame.drop(columns=["id", "name", "description", "created_at", "label"], errors="ignore")
    return columns.apply(pd.to_numeric, errors="coerce").fillna(0).to_numpy(float)


def project(vectors):
    from umap import UMAP

    return UMAP(random_state=0).fit_transform(vectors)


def recipe(vectors, flat, behaviour, y, train, test):
    """For the test rows: the classifier's score, and the flags of the clusters and of OR."""
    from sklearn.cluster import DBSCAN
    from sklearn.ensemble import GradientBoostingClassifier
    from sklearn.preprocessing import MaxAbsScaler

    behaviour = MaxAbsScaler().fit(behaviour[train]).transform(behaviour)
    x = np.c_[vectors, behaviour]
    model = GradientBoostingClassifier(learning_rate=1.0, n_estimators=100, max_depth=2, random_state=0)
    score = model.fit(x[train], y[train]).predict_proba(x[test])[:, 1]
    cluster = DBSCAN(0.5, min_samples=10).fit_predict(np.c_[flat, behaviour])
    purity = pd.Series(y[train]).groupby(cluster[train]).mean().drop(-1, errors="ignore")
    by_cluster = np.isin(cluster[test], purity.index[purity >= 0.9])
    return score, by_cluster, by_cluster | (score >= 0.5)


if __name__ == "__main__":
    import sys

    from sentence_transformers import SentenceTransformer
    from sklearn.metrics import f1_score
    from sklearn.model_selection import train_test_split

    table = pd.read_csv(sys.argv[1])
    labels = table["label"].to_numpy()
    rows = train_test_split(np.arange(len(table)), test_size=0.3, stratify=labels, random_state=0)
    embedded = SentenceTransformer(MODEL).encode(texts(table))
    print(f1_score(labels[rows[1]], recipe(embedded, project(embedded), numbers(table), labels, *rows)[2]))
