"""Applies a stored run's label coding to a new table."""

from reportgen.dataset.columns.label_vocabulary import match_label_keys, normalize_label, parse_label_meaning
from reportgen.dataset.columns.labels import LabelColumn, LabelEncoding
from reportgen.exceptions import InputError
from reportgen.formatting import format_names
from reportgen.schema.dataset import DataSummary
from reportgen.schema.job import DataConfig


def restore_label_encoding(
    source: DataSummary, labels: LabelColumn, config: DataConfig, *, is_multiclass: bool
) -> LabelEncoding:
    """Return the coding of `source`, extended to the new values of `labels` that `config` decides.

    Raises InputError if `labels` has another coding, or if `config` contradicts that of `source`.
    """
    if not labels.counts:
        raise InputError(f"{labels.location} has no label in any row. Fill it in, or set data.label.")
    attacks = {normalize_label(value) for value in source.attack_values}
    benign = {normalize_label(value) for value in source.benign_values}
    if is_multiclass:
        _validate_classes(source, labels, config, attacks | benign)
        return LabelEncoding(negative=frozenset(benign), is_multiclass=True)
    negative_values = [*config.negative, *filter(None, [config.benign])]
    for job_key, values, opposite in (
        ("positive", config.positive, benign),
        ("negative", negative_values, attacks),
    ):
        if reversed_values := [value for value in values if normalize_label(value) in opposite]:
            raise InputError(
                f"data.{job_key} lists {format_names(reversed_values)}, which had the opposite meaning in "
                "the run. Remove it, or recode the label column."
            )
    new_keys = labels.counts.keys() - attacks - benign
    listed_benign = match_label_keys(negative_values, new_keys) - set(map(normalize_label, config.positive))
    listed_attacks = match_label_keys(config.positive, new_keys) - listed_benign
    has_one_benign_value = len(benign) == 1 and not listed_attacks
    attacks, benign = attacks | listed_attacks, benign | listed_benign
    unlisted = new_keys - attacks - benign
    if config.positive and negative_values:  # As in a run, the other rows are set aside.
        unknown = unlisted if len(unlisted) == len(labels.counts) else set()
    elif negative_values and not benign.isdisjoint(labels.counts):
        unknown = {key for key in unlisted if parse_label_meaning(key) is False}
        attacks |= unlisted
    elif config.positive and not attacks.isdisjoint(labels.counts):
        # A new attack family must not count as benign, where the run knew a single benign value.
        accepted_meanings = (False,) if has_one_benign_value else (False, None)
        unknown = {key for key in unlisted if parse_label_meaning(key) not in accepted_meanings}
        benign |= unlisted
    else:
        unknown = unlisted
    if unknown:
        raise InputError(
            f"{_describe_unknown_values(labels, unknown)} Its attack labels were "
            f"{format_names(source.attack_values)}, and its benign labels "
            f"{format_names(source.benign_values)}. Recode the column, or list the new values in "
            "data.positive and data.negative."
        )
    return LabelEncoding(frozenset(attacks), frozenset(benign))


def _validate_classes(source: DataSummary, labels: LabelColumn, config: DataConfig, known: set[str]) -> None:
    """A new class is pooled, as in a run's test rows. A majority of new values is another coding."""
    if config.positive or config.negative:
        raise InputError(
            "data.positive and data.negative cannot be set, because the run predicts more than two classes."
        )
    unknown = labels.counts.keys() - known
    if 2 * sum(labels.counts[key] for key in unknown) > sum(labels.counts.values()):
        raise InputError(
            f"{_describe_unknown_values(labels, unknown)} Its classes were "
            f"{format_names(source.classes or [])}. Recode the column, or train a new run on these labels."
        )


def _describe_unknown_values(labels: LabelColumn, keys: set[str]) -> str:
    names = format_names(labels.names[key] for key in labels.counts if key in keys)
    return f"{labels.location} contains {names}, which the run never saw as a label."
