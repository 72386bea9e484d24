"""What fine-tuning the text model changes, out of fold on the same training clients."""

import pandas as pd

from fraudlab.metrics import average_precision_gain, points
from fraudlab.study import Study


def figures(before: Study, after: Study) -> pd.DataFrame:
    def row(name: str, study: Study) -> dict[str, object]:
        counts, clusters = study.confusion(study.decision.flagged), study.confusion(study.cluster_flags)
        return {
            "Text model": name,
            "Average precision": study.decision.scores.curve.average_precision,
            "Precision": counts.precision,
            "Recall": counts.recall,
            "F1": counts.f1,
            "F1 of clusters alone": clusters.f1,
        }

    return pd.DataFrame([row("As published", before), row("Fine-tuned", after)])


def verdict(before: Study, after: Study) -> str:
    rows, y = before.judged("folds")
    gain = average_precision_gain(y, after.decision.scores.values[rows], before.decision.scores.values[rows])
    advice = " It helps." if gain.low > 0 else " It does harm." if gain.high < 0 else ""
    return (
        f"Out of fold on {len(rows):,} training clients, fine-tuning changes average precision by "
        f"{points(gain)}.{advice}"
    )
