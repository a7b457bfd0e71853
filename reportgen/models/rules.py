"""Describes the leaves of a small decision tree as rules that reveal no text and no rare category value."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from reportgen.formatting import quote_name
from reportgen.models.encoding import FeatureEncoder
from reportgen.models.fitted_model import FittedModel
from reportgen.models.matrix import FeatureMatrix
from reportgen.models.predictors.trees import LEAF, TreeEnsemblePredictor
from reportgen.models.text.characters import STATISTIC_NAMES
from reportgen.schema.model import TreeRule

MISSING_VALUE_PHRASES = ("is given", "is missing")
ANALYZER_NOUNS = {"characters": "spelling", "words": "wording", "word_pairs": "phrasing"}
MIN_NAMED_VALUE_ROWS = 20  # A rarer category value could identify a row, so a rule does not print it.
LARGE_THRESHOLD = 1000  # From this magnitude, a threshold is rounded and printed with separators.


def extract_tree_rules(
    model: FittedModel,
    encoder: FeatureEncoder,
    matrix: FeatureMatrix,
    target: np.ndarray,
    class_names: Sequence[str],
) -> list[TreeRule]:
    """Return one rule per leaf of `model`, in descending order of the rows of `matrix` that reach it."""
    tree = model.predictor
    assert isinstance(tree, TreeEnsemblePredictor)
    matrix = model.transformer.transform(matrix)
    source_indices = model.transformer.get_source_indices(encoder.feature_count)

    def visit_node(node: int, row_indices: np.ndarray, conditions: dict[Hashable, str]) -> Iterator[TreeRule]:
        if tree.children[node, 0] == LEAF:
            if len(class_counts := np.bincount(target[row_indices])):
                yield TreeRule(
                    conditions=list(conditions.values()),
                    predicted_class=class_names[int(class_counts.argmax())],
                    row_count=len(row_indices),
                    precision=class_counts.max() / len(row_indices),
                )
            return
        feature, threshold = tree.features[node], tree.thresholds[node]
        values, source_index = matrix[:, feature], source_indices[feature]
        subject = _describe_subject(encoder, source_index, class_names)
        if is_missing_split := np.isinf(threshold):
            phrases = list(MISSING_VALUE_PHRASES)
        else:
            category_code = feature - np.flatnonzero(source_indices == source_index)[0]
            phrases = list(_describe_split(encoder, source_index, category_code, values, threshold))
            if np.isnan(values[row_indices]).any():
                phrases[0 if tree.missing_goes_left[node] else 1] += " or missing"
        branches = tree.select_branches(np.full(len(row_indices), node), values[row_indices])
        for branch, child in enumerate(tree.children[node]):
            # A deeper bound in the same direction replaces the earlier one. "Is given" is not a bound.
            key = (feature, branch, is_missing_split and branch == 0)
            extended = conditions | {key: f"{subject} {phrases[branch]}"}
            yield from visit_node(child, row_indices[branches == branch], extended)

    return sorted(visit_node(0, np.arange(len(target)), {}), key=lambda rule: -rule.row_count)


def _describe_subject(encoder: FeatureEncoder, source_index: int, class_names: Sequence[str]) -> str:
    """Return the noun phrase for the column of a model's input at `source_index`."""
    column = encoder.source_columns[source_index]
    name = f"column {column}" if column.isdigit() else column
    if source_index >= encoder.margin_offset:
        input_index, margin_index = divmod(source_index - encoder.margin_offset, encoder.margin_count)
        noun = ANALYZER_NOUNS[encoder.text_inputs[input_index].analyzer]
        class_name = class_names[margin_index - encoder.margin_count]
        return f"the {class_name} score for the {noun} of {name}"
    if column in encoder.text_columns:
        return f"{STATISTIC_NAMES[source_index - encoder.source_columns.index(column)]} {name}"
    return name


def _describe_split(
    encoder: FeatureEncoder, source_index: int, category_code: int, values: np.ndarray, threshold: float
) -> tuple[str, str]:
    """Return the phrases for the left and right branch of a split of `values` at `threshold`."""
    if source_index < len(encoder.categories):
        if not (value := encoder.categories[encoder.source_columns[source_index]][category_code]):
            return MISSING_VALUE_PHRASES
        name = quote_name(value) if values.sum() >= MIN_NAMED_VALUE_ROWS else "one particular rare value"
        return f"is not {name}", f"is {name}"
    observed = values[~np.isnan(values)]
    if np.isin(observed, (0, 1)).all():
        return "is 0", "is 1"
    if np.all(observed % 1 == 0) and abs(threshold) < LARGE_THRESHOLD:
        return f"is at most {np.floor(threshold):.0f}", f"is above {np.floor(threshold):.0f}"
    rounded = np.format_float_positional(threshold, precision=3, fractional=False, trim="-")
    if abs(threshold) >= LARGE_THRESHOLD:
        rounded = f"{float(rounded):,.0f}"
    return f"is below about {rounded}", f"is above about {rounded}"
