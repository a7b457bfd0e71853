"""Small synthetic jobs, one for each scenario that the report must describe."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from reportgen.dataset.demo import generate_demo_table, get_demo_settings
from reportgen.formatting import flatten_mapping
from tests.report.tables import (
    add_dates_and_losses,
    add_vendor_score,
    make_ageing_table,
    make_case_table,
    make_detector_table,
    make_drifting_table,
    make_host_table,
    make_multiclass_table,
    make_production_table,
    make_recurring_table,
    make_sampled_table,
    make_table,
)

LONG_NAME = "long-name-" * 20
SPECIAL_STRINGS = [
    *("<script>alert(1)</script>", "{{ 7*7 }}", "$x$ $\\frac{$", "a\u202eb\x07c"),
    *("攻撃 🦠", "שלום", LONG_NAME),
]


@dataclass(frozen=True)
class Scenario:
    frame: pd.DataFrame
    settings: dict  # By dotted job key.
    test_frame: pd.DataFrame | None = None
    classifiers: dict = field(default_factory=dict)
    earlier_frame: pd.DataFrame | None = None  # The table of an earlier run of the same job.
    production_frame: pd.DataFrame | None = None
    evaluation_frame: pd.DataFrame | None = None  # If set, the report is that of its evaluation.


class FailingClassifier(LogisticRegression):
    def fit(self, *args, **kwargs):
        raise ValueError("<b>fit failed</b> for '/home/analyst/private/weights.bin'")


class InvertedClassifier(LogisticRegression):
    def predict_proba(self, features):
        return super().predict_proba(features)[:, ::-1]


def make_scenario(frame, **settings):
    """In the names of `settings`, a double underscore stands for a dot."""
    return Scenario(frame, {key.replace("__", "."): value for key, value in settings.items()})


def make_score_only_scenario(frame, **settings):
    return make_scenario(frame, models__candidates=[], data__score="vendor", **settings)


def make_comparison_scenario(frame, score_threshold, **settings):
    return make_scenario(frame, data__score="vendor", data__score_threshold=score_threshold, **settings)


def make_production_scenario(benign_shift):
    scenario = make_scenario(make_table(20000), operations__analysts=12)
    return replace(scenario, production_frame=make_production_table(benign_shift))


def make_demo_scenario(production_frame=None):
    settings = {".".join(key): value for key, value in flatten_mapping(get_demo_settings())}
    return Scenario(
        generate_demo_table(),
        settings | {"models.candidates": ["lightgbm"]},
        production_frame=production_frame,
    )


def make_unseen_attack_scenario():
    """Half of the external test set's attacks are of a type that is new and barely separable."""

    def name_attacks(frame, attack_type):
        return frame.assign(label=np.where(frame.label == 1, attack_type, "normal"))

    known = name_attacks(make_table(1500, seed=3), "worm")
    unseen = name_attacks(make_table(1500, separation=1.0, seed=4), "wiper")
    settings = {"data.negative": "normal"}
    return Scenario(name_attacks(make_table(), "worm"), settings, test_frame=pd.concat([known, unseen]))


def make_special_character_scenario():
    frame = make_table(3000, separation=3.5)
    frame[SPECIAL_STRINGS[0]] = np.resize(SPECIAL_STRINGS, len(frame))
    frame[SPECIAL_STRINGS[1]] = frame.label * 7
    frame[LONG_NAME + "id"] = [f"{LONG_NAME}{index}" for index in range(len(frame))]
    return make_scenario(
        frame.rename(columns={"a": LONG_NAME, "b": SPECIAL_STRINGS[4]}),
        name=LONG_NAME,
        data__slices=[SPECIAL_STRINGS[0]],
        data__id=LONG_NAME + "id",
        models__candidates=["tree"],
        report__title=" ".join(SPECIAL_STRINGS)[:300],
        report__classification='"}</style><b>SECRET',
        report__label_source=" ".join(SPECIAL_STRINGS)[:300],
        report__attack_noun="$x$ <i>",
        costs__currency="<u>",
    )


def make_longest_page_scenario():
    """Maximizes the content of page one, on the shorter paper size."""
    base = make_unseen_attack_scenario()
    frame, test_frame = (
        add_vendor_score(table, 3).assign(answer=table.label) for table in (base.frame, base.test_frame)
    )
    settings = {
        "data.score": "vendor",
        "data.score_threshold": 70,
        "operations.analysts": 2,
        "selection.min_recall": 0.999,
        "selection.max_fpr": 0.001,
        "gate.min_recall": 0.9,
        "gate.max_misses_per_day": 1,
        "gate.no_worse_than": "latest-passed",
        "report.paper": "Letter",
        "report.classification": "CONFIDENTIAL",
        "report.label_source": "Reviewed by nobody. " * 15,
    }
    return Scenario(frame, base.settings | settings, test_frame)


def make_detector_scenario(**settings):
    return make_scenario(
        make_detector_table(),
        data__score=["endpoint", "gateway", "sandbox"],
        data__score_threshold={"endpoint": 45, "gateway": 45, "sandbox": 41},
        costs__license={"endpoint": 90_000, "gateway": 60_000, "sandbox": 600_000},
        **settings,
    )


def make_evaluation_scenario(separation, row_count=8000, **settings):
    """The evaluated table repeats 500 training rows."""
    frame = make_table(20000, separation=4.5)
    new_rows = pd.concat([frame.head(500), make_table(row_count, separation, seed=20)], ignore_index=True)
    return replace(make_scenario(frame, **settings), evaluation_frame=new_rows)


def make_frozen_scenario():
    rows = make_table(seed=21)
    model = FrozenEstimator(LogisticRegression().fit(rows.drop(columns="label"), rows.label))
    return replace(make_scenario(make_table(), models__candidates=[]), classifiers={"in-house": model})


SCENARIO_FACTORIES = {
    "within_capacity": lambda: make_scenario(make_table(20000), operations__analysts=8),
    "no_errors": lambda: make_scenario(make_table(2500, separation=11), data__keep=["a", "b"]),
    "chance_level": lambda: make_score_only_scenario(make_table(2000).assign(vendor=0.2), costs__miss=100),
    "small_team": lambda: make_scenario(make_table(separation=3.5), operations__analysts=1),
    "spare_capacity": lambda: make_scenario(make_table(separation=3.5), operations__analysts=9),
    "conflict": lambda: make_scenario(
        make_table(separation=3.5), operations__analysts=3, selection__min_recall=0.98
    ),
    "insufficient_data": lambda: make_scenario(
        make_table(120, separation=2.5), selection__min_recall=0.9, costs__miss=500
    ),
    "alert_all": lambda: make_scenario(make_table(separation=0.7), costs__miss=10_000_000),
    "no_alerts": lambda: make_scenario(make_table(separation=2), costs__miss=5),
    "unseen_attacks": make_unseen_attack_scenario,
    "textbook": lambda: make_scenario(
        make_table(separation=1.8),
        selection__protocol="textbook",
        models__candidates=["tree"],
        models__weights=[1, 2, 4],
    ),
    "damage": lambda: make_scenario(
        add_dates_and_losses(make_table(2000, separation=4)),
        data__damage="loss",
        data__time="seen",
        costs__currency="EUR",
    ),
    "no_workload": lambda: make_scenario(
        make_table(2000, separation=2),
        report__workload=False,
        report__row_noun="case",
        report__attack_noun="solved case",
        report__benign_noun="open case",
    ),
    "score_only": lambda: make_score_only_scenario(
        add_vendor_score(make_table()), data__score_threshold=90, costs__miss=5000
    ),
    "score_lower": lambda: make_score_only_scenario(
        add_vendor_score(make_table(2000), score_scale=-10),
        data__score_threshold=-30,
        data__score_direction="lower",
    ),
    "existing_detector": lambda: make_scenario(
        add_vendor_score(make_table(), 3), data__score="vendor", data__score_threshold=70
    ),
    "failed_gate": lambda: make_scenario(
        make_table(separation=4), gate__min_recall=0.9999, gate__no_worse_than="latest-passed"
    ),
    "baseline": lambda: replace(
        make_scenario(make_table(), gate__min_recall=0.8, gate__no_worse_than="latest-passed"),
        earlier_frame=make_table().iloc[:-500],
    ),
    "multiclass": lambda: make_scenario(
        make_multiclass_table(["normal", "worm", "wiper", "spyware"], 600), data__benign="normal"
    ),
    "fifty_classes": lambda: make_scenario(
        make_multiclass_table([f"family {code:02}" for code in range(50)], 60)
    ),
    "all_models": lambda: replace(
        make_scenario(make_table(400, separation=3), models__candidates="all"),
        classifiers={"failing": FailingClassifier()},
    ),
    "demo": make_demo_scenario,
    "demo_production": lambda: make_demo_scenario(
        generate_demo_table(200_000, seed=1, attack_fraction=0.005).drop(columns=["verdict", "family"])
    ),
    "no_team": lambda: make_scenario(make_table(separation=4)),
    "keep_existing": lambda: make_comparison_scenario(
        add_vendor_score(make_table(), 0).drop(columns="b"), 68, operations__analysts=6
    ),
    "needs_hiring": lambda: make_comparison_scenario(add_vendor_score(make_table(separation=4)), 90),
    "passed_gate": lambda: make_scenario(make_table(), gate__min_recall=0.9, gate__max_fpr=0.05),
    "undecided_gate": lambda: make_scenario(make_table(separation=4), gate__min_recall=0.975),
    "blocking": lambda: make_scenario(
        make_table(20000, separation=4.5), operations__analysts=3, costs__false_block=200
    ),
    "cases": lambda: make_scenario(make_case_table(), data__case="incident", data__time="seen"),
    "weights": lambda: make_comparison_scenario(make_sampled_table(), 60),
    "sampled": lambda: make_comparison_scenario(make_sampled_table().drop(columns="sample_weight"), 60),
    "production_agrees": lambda: make_production_scenario(0),
    "production_disagrees": lambda: make_production_scenario(1.2),
    "high_volume": lambda: make_scenario(
        make_table(separation=6),
        operations__items_per_day=5_000_000,
        operations__attack_share=0.00001,
        operations__analysts=5,
    ),
    "one_test_attack": lambda: make_scenario(
        add_dates_and_losses(make_table(3000))
        .drop(columns="loss")
        .query("label == 0 or index < 2000")
        .pipe(lambda frame: frame.assign(label=frame.label.mask(frame.index == frame.index[-1], 1))),
        data__time="seen",
    ),
    "drift": lambda: make_scenario(make_drifting_table()),
    "hosts": lambda: make_scenario(make_host_table()),
    "recurring": lambda: make_scenario(make_recurring_table()),
    "inverted": lambda: replace(
        make_scenario(make_table(2000, separation=3), models__candidates=[]),
        classifiers={"inverted": InvertedClassifier()},
    ),
    "detectors": lambda: make_detector_scenario(models__candidates=[]),
    "detectors_replaced": make_detector_scenario,
    "decay": lambda: make_scenario(make_ageing_table(0.7), data__time="seen"),
    "no_decay": lambda: make_scenario(make_ageing_table(0), data__time="seen"),
    "frozen_model": make_frozen_scenario,
    "evaluation_as_tested": lambda: make_evaluation_scenario(4.5, operations__analysts=16),
    "evaluation_worse": lambda: make_evaluation_scenario(3.2, gate__min_recall=0.95),
    "evaluation_inconclusive": lambda: make_evaluation_scenario(4.5, 400),
    "special_characters": make_special_character_scenario,
    "longest_page": make_longest_page_scenario,
}
