"""Making one account of a part from those of its replicas."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from selfplay_league.core.progress import Measurement, SeatUsage
from selfplay_league.core.records import Record
from selfplay_league.core.task_results import Try
from selfplay_league.training.replicas.group import Replicas


class PartAccount(Record):
    usage: list[SeatUsage]  # in the same order in every replica
    measurements: list[Measurement]
    tries: list[Try]


def pooled(own: PartAccount, replicas: Replicas, steps: int) -> PartAccount:
    """`steps` is how many they have played together."""
    if replicas.count == 1:
        return own
    sent = replicas.gather(own.model_dump_json().encode())
    accounts = [PartAccount.model_validate_json(each) for each in sent]
    by_snapshot = zip(*(account.usage for account in accounts), strict=True)
    return PartAccount(
        usage=[_total_usage(uses) for uses in by_snapshot],
        measurements=_mean_measurements([account.measurements for account in accounts], steps),
        tries=[each for account in accounts for each in account.tries],
    )


def _total_usage(uses: Sequence[SeatUsage]) -> SeatUsage:
    results = uses[0].results
    for use in uses[1:]:
        results = use.results.after(*results)
    return SeatUsage(
        snapshot=uses[0].snapshot,
        seats=sum(use.seats for use in uses),
        steps=sum(use.steps for use in uses),
        results=results,
    )


def _mean_measurements(series: Sequence[list[Measurement]], steps: int) -> list[Measurement]:
    """Over the spans of the leader's series, stretched to cover everyone's steps."""
    spans = series[0]
    samples: list[dict[str, list[float]]] = [defaultdict(list) for _ in spans]
    for measurements in series:
        for number, measurement in enumerate(measurements):
            span = samples[number * len(spans) // len(measurements)]
            for name, value in measurement.values.items():
                span[name].append(value)
    return [
        Measurement(
            steps=span.steps * steps // spans[-1].steps,
            values={name: fmean(values) for name, values in by_name.items()},
        )
        for span, by_name in zip(spans, samples, strict=True)
    ]
