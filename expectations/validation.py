"""Run the suites over a file: bad rows get a reason, and a bad file stops."""

from dataclasses import replace

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)

from revalue.errors import InputError, RevalueError
from revalue.expectations.suites import Rule, derived_rules, required, value_rules
from revalue.reading.delivery import Checked, Delivery
from revalue.settings.training import Ingest


def validate(delivery: Delivery, settings: Ingest) -> Checked:
    if delivery.rows.empty:
        raise InputError(f"{delivery.path} has a header but no rows. Nothing was stored.")
    return _within_limit(examine(delivery), settings)


def examine(delivery: Delivery) -> Checked:
    rows, reasons = delivery.rows.copy(), []
    emptied = {name: len(cells) for name, cells in delivery.unreadable.items() if name not in required(delivery)}
    for rule, failing in failures(rows, value_rules(delivery)):
        if rule.rejects:
            reasons.append(_reasons(rule, failing, delivery))
        else:
            rows.loc[failing, rule.fields[0]] = None
            emptied[rule.fields[0]] = emptied.get(rule.fields[0], 0) + len(failing)
    reasons += [_reasons(rule, failing, delivery) for rule, failing in failures(*derived_rules(delivery, rows))]
    first = pd.concat([pd.Series(dtype="str"), *reasons]).groupby(level=0).first()
    return Checked(replace(delivery, rows=rows), first, emptied)


def _within_limit(checked: Checked, settings: Ingest) -> Checked:
    delivery, rows, first = checked.delivery, checked.delivery.rows, checked.reasons
    if len(first) > settings.max_rejected_share * len(rows) or len(first) == len(rows):
        kinds = first.groupby(first.str.split(" (", regex=False).str[0])
        examples = [f"{len(same):,} like row {delivery.numbers[same.index[0]]}: {same.iloc[0]}" for _, same in kinds]
        raise InputError(
            f"{delivery.path}: {len(first):,} of {len(rows):,} rows are bad, and the limit is "
            f"{settings.max_rejected_share:.0%}. Nothing was stored. Correct the file or its mapping.\n  "
            + "\n  ".join(examples)
        )
    return checked


def failures(rows: pd.DataFrame, rules: list[Rule]) -> list[tuple[Rule, list[int]]]:
    """Each broken rule, in the order given, with the index of the rows that break it."""
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        analytics_enabled=False,
        progress_bars=ProgressBarsConfig(globally=False),
    )
    context = gx.get_context(config, mode="ephemeral")
    definition = (
        context.data_sources.add_pandas("file").add_dataframe_asset("rows").add_batch_definition_whole_dataframe("all")
    )
    expectations = [rule.expectation.copy(update={"meta": {"rule": place}}) for place, rule in enumerate(rules)]
    columns = list({rule.expectation.column for rule in rules})
    outcome = definition.get_batch({"dataframe": rows[columns]}).validate(
        gx.ExpectationSuite("file", expectations=expectations),
        result_format={"result_format": "COMPLETE", "return_unexpected_index_query": False},
    )
    broken = {}
    for result in outcome.results:
        if not result.success:
            assert result.expectation_config
            place = result.expectation_config.meta["rule"]
            # A rule that crashed reports no rows, which must not pass for a clean file.
            if "unexpected_index_list" not in result.result:
                raise RevalueError(f"The check '{rules[place].reason}' could not run: {result.exception_info}")
            broken[place] = result.result["unexpected_index_list"]
    return [(rules[place], broken[place]) for place in sorted(broken)]


def _reasons(rule: Rule, failing: list[int], delivery: Delivery) -> pd.Series:
    quoted = pd.Series("", failing, dtype="str")
    for name in rule.fields:
        text = delivery.rows.loc[failing, name].astype("str")
        if name in delivery.unreadable:
            text = text.fillna("'" + delivery.unreadable[name].str[:60] + "'")
        quoted += (f", {name} " + text).fillna("")
    return rule.reason + (" (" + quoted.str[2:] + ")").where(quoted != "", "")
