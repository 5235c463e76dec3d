"""Write a plan to disk, so that a kill at any moment loses only the chunks in hand."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from tilewright.errors import DataError, Finding, UsageError
from tilewright.export import folder
from tilewright.export.assembly import count_tiles, set_file_names, write_set_files
from tilewright.export.choices import Output, choose_output, training_command
from tilewright.export.chunks import Chunk, batches_of, chunks_of
from tilewright.export.cluster import require_shared
from tilewright.export.receipts import Receipts
from tilewright.export.stored import Stored, load_stored, mark_of, settings_of
from tilewright.export.task import Job
from tilewright.imagery.raster import is_spilled
from tilewright.parallel import Progress, Work, count_workers, run_tasks
from tilewright.planning.anchors import Anchors
from tilewright.planning.blueprint import Blueprint


@dataclass(frozen=True)
class Written:
    """What is in OUT. A scene that failed has no tile there."""

    tiles: dict[str, int]  # by split; a split without tiles is left out
    reused: int  # tiles kept from an earlier run
    bytes: int  # in the tiles and their own label files
    failures: tuple[Finding, ...]  # one for each scene that could not be rendered
    failed_scenes: frozenset[str]
    format: str
    codec: str
    notes: tuple[str, ...]
    command: str | None  # that trains on the result
    anchors: Anchors


def write_dataset(
    blueprint: Blueprint,
    out: str | Path,
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Written:
    """Bring OUT up to date with `blueprint`, keeping the chunks that are already right.

    `progress(done, total)` counts tiles. `overwrite` allows another recipe and keeps no chunk.
    """
    out = Path(out).absolute()
    count_workers(workers)
    with folder.explained_disk_errors(out):
        _require_work(blueprint, out)
        output = choose_output(blueprint.scenes, blueprint.recipe)  # a conflict leaves no folder
        with folder.exclusive_run(out) as token:
            stored = load_stored(out)
            if resumed := None if overwrite else stored:
                resumed.require_recipe(blueprint.recipe)
            if executor:
                require_shared(executor, [blueprint.parts[0].scene.header.path], [token])
            output = output.following(resumed)
            chunks = chunks_of(blueprint, output)
            state = _state(blueprint, chunks, output, resumed)
            root, kept = _prepare(out, stored, state, chunks, overwrite)

            job = Job(out, token, output, blueprint.scenes.class_names)
            failures = _run(job, chunks, kept, Work(workers, executor, progress))
            chunks = _without_failed(chunks, failures, out)
            anchors, size = write_set_files(blueprint, chunks, output, out, root)
            if root != out:
                folder.publish(out)

    tiles, trainable = count_tiles(chunks), blueprint.scenes.labelled
    command = training_command(out, output, blueprint.profile.size, blueprint.recipe.model)
    return Written(
        tiles=tiles,
        reused=sum(len(chunk.images) for chunk in chunks if chunk.key in kept),
        bytes=size,
        failures=tuple(failures[name] for name in sorted(failures)),
        failed_scenes=frozenset(failures),
        format=output.format,
        codec=output.codec,
        notes=output.notes,
        command=command if trainable and "train" in tiles else None,
        anchors=anchors,
    )


def _require_work(blueprint: Blueprint, out: Path) -> None:
    if not any(part.tiles for part in blueprint.parts):
        raise DataError(
            "the plan holds no tile, as no scene has an object to place one on. "
            "Use --placement grid --background all to cut without labels",
            blueprint.scenes.root,
        )
    inside = out.resolve()
    for parent in {part.scene.header.path.parent for part in blueprint.parts}:
        if parent.resolve().is_relative_to(inside):
            raise UsageError(f"the scenes in {parent} lie inside OUT; choose another OUT")


def _state(
    blueprint: Blueprint, chunks: Sequence[Chunk], output: Output, resumed: Stored | None
) -> Stored:
    splits, marks = (resumed.splits, resumed.marks) if resumed else ({}, {})
    files = set_file_names(chunks, output) | {name for chunk in chunks for name in chunk.files}
    return Stored(
        recipe=settings_of(blueprint.recipe),
        profile=blueprint.profile,
        splits={**splits, **blueprint.splits},
        marks=marks | {scene.name: mark_of(scene) for scene in blueprint.scenes},
        format=output.format,
        codec=output.codec,
        files=tuple(sorted(files)),
    )


def _prepare(
    out: Path, stored: Stored | None, state: Stored, chunks: Sequence[Chunk], overwrite: bool
) -> tuple[Path, set[str]]:
    """Clear away all that is stale. Return where the data set lies, and the keys of kept chunks.

    After each step, the stored state still names every file of ours, and no receipt vouches for a
    file that is about to change.
    """
    receipts, stage = Receipts(out), out / folder.STAGE
    before = set(stored.files if stored else ())
    folder.require_free(out, (name for name in state.files if name not in before))
    everything = before.union(state.files)
    if interrupted := stage.exists():
        folder.withdraw(out, everything)
    root, found = stage if interrupted else out, set() if overwrite else receipts.keys()
    kept = [chunk for chunk in chunks if chunk.key in found and receipts.holds(chunk.key, root)]
    keys = {chunk.key for chunk in kept}
    if not interrupted and len(kept) == len(chunks) and stored == state:
        return out, keys  # a trainer may be reading it

    folder.withdraw(out, everything)
    receipts.keep_only(keys)
    folder.remove(stage, before - {name for chunk in kept for name in chunk.files})
    state.save(out)
    for parent in {name.rpartition("/")[0] for name in state.files}:
        (stage / parent).mkdir(parents=True, exist_ok=True)
    return stage, keys


def _run(job: Job, chunks: Sequence[Chunk], kept: set[str], work: Work) -> dict[str, Finding]:
    """Write the chunks that are not kept. Return what went wrong, by scene name."""
    # The largest scenes go first, so that no worker is left alone with one at the end.
    pending = sorted((c for c in chunks if c.key not in kept), key=lambda c: -c.scene_area)
    left = Counter(chunk.part.scene.name for chunk in pending)
    total = sum(len(chunk.images) for chunk in chunks)
    done = total - sum(len(chunk.images) for chunk in pending)
    failures: dict[str, Finding] = {}
    progress = work.progress or (lambda done, total: None)
    progress(done, total)
    folder.discard(folder.scratch_folder(job.out))
    results = run_tasks(job.write_chunks, batches_of(pending), work.workers, work.executor)
    with closing(results):
        for chunk, failure in zip(pending, chain.from_iterable(results), strict=True):
            scene = chunk.part.scene
            if failure:
                failures.setdefault(scene.name, failure)
            left[scene.name] -= 1
            if not left[scene.name] and is_spilled(scene.header):
                folder.discard(folder.scratch_folder(job.out, scene.name))
            progress(done := done + len(chunk.images), total)
    return failures


def _without_failed(chunks: list[Chunk], failures: dict[str, Finding], out: Path) -> list[Chunk]:
    """Remove all of a failed scene, so that each object is either accounted for or reported."""
    if not failures:
        return chunks
    good = [chunk for chunk in chunks if chunk.part.scene.name not in failures]
    Receipts(out).keep_only({chunk.key for chunk in good})
    files = {name for chunk in chunks for name in chunk.files}
    folder.remove(out / folder.STAGE, files - {name for chunk in good for name in chunk.files})
    if not good:
        first = failures[min(failures)]
        raise DataError(f"{first.message} (no scene could be cut)", first.path)
    return good
