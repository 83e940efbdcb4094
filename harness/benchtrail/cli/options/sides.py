"""What the arguments of `benchtrail compare` refer to."""

from __future__ import annotations

from benchtrail.errors import CheckFailed, UserError, suggest
from benchtrail.runs import Run, Selection, Store
from benchtrail.runs.queries.comparison import sides_of

Side = tuple[str, list[Run]]


def find_sides(store: Store, words: tuple[str, ...], study: str | None) -> tuple[list[Side], list[str]]:
    """The sides, with the baseline first, and the labels that the user told them apart by."""
    try:
        if len(words) == 1 and not study and (only := next(iter(words))) in store.names:
            words, study = (), only
        if len(words) < 2:
            runs = store.runs(study or _only_study(store, words))
            sides = sides_of(runs, ["profile"], {"profile": words[0]} if words else None)
            if len(sides) < 2:
                raise UserError(
                    f'"{sides[0][0]}" is the only profile here.', "Measure another with run --profile NAME."
                )
            return sides, ["profile"]
        studies = [study] if study else _narrow(store, words)
        apart = [name for word in words for name in _labels(word)]
        return [(word, list(_find(store, studies, word))) for word in words], apart
    except CheckFailed as error:
        # A name that does not exist is bad usage here, and must not pass for a regression in CI.
        raise UserError(error.what, error.remedy, error.where) from error


def _only_study(store: Store, words: tuple[str, ...]) -> str:
    names = _narrow(store, words)
    if len(names) != 1:
        remedy = f"Add --study. {suggest('', names)}" if names else "Measure something with benchtrail run."
        raise UserError("It is not clear which study is meant.", remedy)
    return names[0]


def _narrow(store: Store, words: tuple[str, ...]) -> list[str]:
    """The studies that have every profile named, if there are any."""
    return [
        name for name in store.names if words and set(words) <= set(_profiles(store, name))
    ] or store.names


def _find(store: Store, studies: list[str], word: str) -> Selection:
    found = {name: runs for name in studies if (runs := _within(store, name, word))}
    if len(found) > 1:
        first = next(iter(found))
        raise UserError(
            f'"{word}" is in the studies {", ".join(found)}.', f"Write {first}/{word}, or add --study."
        )
    if found:
        return next(iter(found.values()))
    study, _, rest = word.partition("/")
    if study in store.names and rest:
        return _find(store, [study], rest)
    if study in store.names:
        return store.runs(study)
    known = [profile for name in studies for profile in _profiles(store, name)]
    raise UserError(f'"{word}" is not a profile, a run, a study or a set of labels.', suggest(word, known))


def _within(store: Store, study: str, word: str) -> Selection | None:
    if word in _profiles(store, study):
        return store.runs(study, profile=word)
    if any(run.id == word for run in store.study(study).stored):
        return store.runs(study, id=word)
    labels = {} if "/" in word.partition("=")[0] else _labels(word)
    if labels and any(labels.items() <= source.labels.items() for source in store.study(study).current):
        return store.runs(study).where(**labels)
    return None


def _labels(word: str) -> dict[str, str]:
    pairs = [part.partition("=") for part in word.split(",")]
    return (
        {name.strip().rpartition("/")[2]: value.strip() for name, _, value in pairs}
        if all(p[1] for p in pairs)
        else {}
    )


def _profiles(store: Store, study: str) -> list[str]:
    current = store.study(study).check().current
    return list(dict.fromkeys(source.labels["profile"] for source in current if "profile" in source.labels))
