"""Survey the scenes that need it, and fit each one's stretch."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tilewright.errors import DataError, Finding, UsageError
from tilewright.imagery.header import Header
from tilewright.imagery.histogram import Histograms, merge_histograms
from tilewright.imagery.stretch import Stretch, StretchRule, fit_stretch
from tilewright.imagery.survey import Survey, Validity, needs_survey, survey
from tilewright.parallel import Work, count_workers, run_tasks

HISTOGRAMS_KEPT = 12  # for the report; those of every scene would not fit in memory
_GIANT_PIXELS = 2**26  # such a scene is surveyed alone, on every core


class Subject(NamedTuple):
    header: Header
    bands: tuple[int, ...]
    pooled: bool  # its pixels count towards limits that are shared by the whole data set


class Radiometry(NamedTuple):
    stretch: Stretch
    validity: Validity | None = None
    histograms: Histograms | None = None


def fit_radiometry(
    subjects: Sequence[Subject], rule: StretchRule, dtype: str, work: Work
) -> tuple[list[Radiometry | Finding], StretchRule]:
    """For each scene its stretch, or why it cannot be used; and the rule that repeats them."""
    results: dict[int, Radiometry | Finding] = {}
    pooled = [s for s in subjects if s.pooled and rule.needs_histograms(s.header)]
    if pooled and not all(rule.needs_histograms(s.header) for s in subjects):
        raise UsageError("--stretch-scope dataset cannot serve both 8-bit scenes and deeper ones")

    def histograms_to_pool() -> Iterator[Histograms]:
        for index, found in _surveys(subjects, rule, work):
            header, bands, counts = subjects[index]
            if isinstance(found, Finding):
                results[index] = found
                continue
            stretch = fit_stretch(header, bands, rule, dtype, found.histograms)
            kept = found.histograms if len(results) < HISTOGRAMS_KEPT else None
            results[index] = Radiometry(stretch, found.validity, kept)
            if pooled and counts:
                yield found.histograms

    histograms = merge_histograms(histograms_to_pool())
    if histograms:
        shared = fit_stretch(pooled[0].header, pooled[0].bands, rule, dtype, histograms)
        pairs = zip(shared.low, shared.high, strict=True)
        limits = (n for low, high in pairs for n in (low, high if high > low else low + 1))
        rule = StretchRule("limits", tuple(map(float, limits)))

    def final(index: int) -> Radiometry | Finding:
        result = results.get(index)
        if isinstance(result, Finding) or (result and not histograms):
            return result
        stretch = fit_stretch(subjects[index].header, subjects[index].bands, rule, dtype)
        return result._replace(stretch=stretch) if result else Radiometry(stretch)

    return [final(index) for index in range(len(subjects))], rule


def _surveys(
    subjects: Sequence[Subject], rule: StretchRule, work: Work
) -> Iterator[tuple[int, Survey | Finding]]:
    due = [index for index, subject in enumerate(subjects) if needs_survey(subject.header, rule)]
    cores = count_workers(work.workers)
    alone: list[int] = []
    together: list[int] = []
    for index in due:
        header = subjects[index].header
        giant = header.width * header.height > _GIANT_PIXELS or len(due) == 1
        spreads = giant and not header.sequential and work.executor is None
        (alone if spreads else together).append(index)
    done = 0
    for indices, threads, at_once in ((alone, cores, 1), (together, 1, work.workers)):
        tasks = ((subjects[index], threads) for index in indices)
        results = run_tasks(_survey, tasks, at_once, work.executor)
        for index, result in zip(indices, results, strict=True):
            done += 1
            if work.progress:
                work.progress(done, len(due))
            yield index, result


def _survey(task: tuple[Subject, int]) -> Survey | Finding:
    subject, threads = task
    try:
        return survey(subject.header, subject.bands, threads)
    except DataError as error:
        return Finding("unreadable-image", error.message, error.path, severity="error")
