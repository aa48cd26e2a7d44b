"""From an upload in any format to the canonical checkpoint, with a note for each liberty taken."""

from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import Any

from selfplay_league.checkpoints import tensor_file
from selfplay_league.checkpoints.checkpoint import write_checkpoint
from selfplay_league.checkpoints.manifest import Manifest
from selfplay_league.checkpoints.submission import read_submission, write_submission
from selfplay_league.checkpoints.uploads.accounting import Accounting, is_action_noise, unaccounted
from selfplay_league.checkpoints.uploads.capped import capped
from selfplay_league.checkpoints.uploads.contents import Format, open_contents
from selfplay_league.checkpoints.uploads.formats import SourceSubmission, container_of
from selfplay_league.checkpoints.uploads.listing import listed
from selfplay_league.checkpoints.uploads.normaliser import Normaliser, read_normaliser
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.checkpoints.uploads.probe import check_forward_pass
from selfplay_league.checkpoints.uploads.recognised import Recognised, shapes_of
from selfplay_league.checkpoints.uploads.recognition import recognise
from selfplay_league.checkpoints.uploads.remainder import Remainder
from selfplay_league.checkpoints.uploads.saved_statistics import (
    could_be_statistics,
    saved_normaliser,
)
from selfplay_league.checkpoints.uploads.target import Target
from selfplay_league.checkpoints.uploads.weights import find_weights
from selfplay_league.core.errors import BadInput, GameFault
from selfplay_league.core.plays import SAMPLING
from selfplay_league.core.plugins import NO_PLUGIN, Plugin
from selfplay_league.core.printable import printable
from selfplay_league.core.spec import GameSpec, RoleSpec

_MEMORY = 1 << 30
_COPIES = 12
_LONGEST_MESSAGE = 1500
_SECONDS = 60
_BYTES_A_SECOND = 10_000_000


@dataclass(frozen=True)
class Upload:
    data: bytes
    options: UploadOptions = field(default_factory=UploadOptions)
    normaliser: bytes | None = None
    """The file that `options.normaliser` names."""


@dataclass
class Findings:
    """As much as was found out before a refusal, if there was one."""

    format: Format | None = None
    network: str | None = None
    plays: str | None = None  # unless it samples
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    checkpoint: bytes = b""  # empty unless it fits a game
    why_untrainable: str | None = None
    refusal: BadInput | None = None


def convert(upload: Upload, game: GameSpec, role: RoleSpec, plugin: Plugin = NO_PLUGIN) -> Findings:
    """Findings that have a checkpoint, or `BadInput` with the reason for a rejection."""
    findings = examine(upload, game, role, plugin)
    if findings.refusal:
        raise findings.refusal
    return findings


def convert_submission(data: bytes) -> bytes:
    """The canonical form of a file that `is_submission`. None of its source is run."""
    return capped(lambda: write_submission(read_submission(data)), *_caps(len(data)))


def examine(
    upload: Upload,
    game: GameSpec | None = None,
    role: RoleSpec | None = None,
    plugin: Plugin = NO_PLUGIN,
) -> Findings:
    """Without a game, it stops at what the file alone can tell."""
    work = partial(examine_uncapped, upload, game, role, plugin)
    try:
        if _is_plainly_ours(upload):
            return work()
        if container_of(upload.data) == "onnx":  # once here, and not again in each child
            import_module("selfplay_league.checkpoints.uploads.onnx_model")
        return capped(work, *_caps(len(upload.data) + len(upload.normaliser or b"")))
    except GameFault:
        raise
    except BadInput as error:
        return Findings(refusal=error)


def _caps(size: int) -> tuple[int, float]:
    """The bytes of memory and the seconds that reading so large a file may take."""
    return _MEMORY + _COPIES * size, _SECONDS + size / _BYTES_A_SECOND


def _is_plainly_ours(upload: Upload) -> bool:
    """Such a file can ask for no more memory than its own size.

    One for a plugin's network can: that is really built, with the options that the file gives.
    """
    if container_of(upload.data) != "safetensors" or upload.normaliser is not None:
        return False
    match tensor_file.read_record(upload.data):
        case {"architecture": dict(architecture)}:
            return not (architecture.get("foreign") or architecture.get("module"))
    return False


def examine_uncapped(
    upload: Upload, game: GameSpec | None, role: RoleSpec | None, plugin: Plugin = NO_PLUGIN
) -> Findings:
    """In this process, where a fuzzer can see every exception."""
    findings = Findings()
    try:
        _examine(upload, game, role, plugin, findings)
    except GameFault:
        raise
    except BadInput as error:
        if isinstance(error, SourceSubmission):
            findings.format = "source submission"
        findings.refusal = type(error)(_shown(str(error)))
    findings.notes = [_shown(note) for note in findings.notes]
    return findings


def _shown(message: str) -> str:
    """It may quote names that the file chose."""
    return printable(message[:_LONGEST_MESSAGE])[:_LONGEST_MESSAGE]


def _examine(
    upload: Upload, game: GameSpec | None, role: RoleSpec | None, plugin: Plugin, found: Findings
) -> None:
    options = upload.options
    notes = found.notes
    contents = open_contents(upload.data)
    found.format = contents.format
    settings = {}
    asked = {"ignore", "plays"}
    if isinstance(contents.value, bytes) and contents.format == "ONNX":
        from selfplay_league.checkpoints.uploads import onnx_model  # slow to import

        recognised, remainder = onnx_model.recognise(contents.value, options, notes)
    else:
        weights = find_weights(contents, options.key, options.ignore, notes)
        asked.add("key")
        found.shapes = shapes_of(weights.tensors)
        recognised, remainder = recognise(weights, notes)
        settings = weights.settings
    found.network = recognised.name
    found.shapes = recognised.shapes
    plays = options.plays or (recognised.manifest.plays if recognised.manifest else SAMPLING)
    found.plays = None if plays == SAMPLING else plays

    if game:
        role = role or game.role()
    normaliser = _account(upload, remainder, settings, role, notes)
    if game and role:
        _fit(recognised, Target(game, role, plugin, options, normaliser, notes, asked), found)


def _account(
    upload: Upload,
    remainder: Remainder,
    settings: dict[Any, Any],
    role: RoleSpec | None,
    notes: list[str],
) -> Normaliser | None:
    """The statistics that apply, once nothing else is left that could change play."""
    options = upload.options
    accounting = Accounting(remainder, role)
    arrays = accounting.open_arrays(notes)
    is_own_normaliser = upload.normaliser == upload.data
    normaliser: Normaliser | None
    if options.normaliser == "none":
        normaliser = {}
    elif upload.normaliser is not None and not is_own_normaliser:
        normaliser = read_normaliser(upload.normaliser, notes)
    elif options.normaliser and not is_own_normaliser:
        raise BadInput("`normaliser` names a file that did not come with the upload")
    else:
        normaliser, arrays = saved_normaliser(arrays, remainder, settings, is_own_normaliser, notes)

    statistics = could_be_statistics(arrays, remainder, accounting.fits_observation)
    if statistics and not (options.normaliser or upload.normaliser):
        raise BadInput(
            f"besides the network, the file holds {listed(statistics)}, which may be statistics "
            "of its observations; to use them, give as the `normaliser` this same file, or one "
            "with only their `mean` and `var`, and to do without, set `normaliser` to `none`"
        )
    if statistics:
        notes.append(f"passed over {listed(statistics)}, since `normaliser` is set")
    settled = set(statistics)
    if options.meaning == "actions" and (noise := list(filter(is_action_noise, arrays))):
        notes.append(f"passed over {listed(noise)}, since `meaning` is `actions`")
        settled.update(noise)
    if rest := [array for array in arrays if array not in settled]:
        remedy = "if they do, export the whole policy to ONNX or send it as source"
        raise unaccounted(rest, remainder, remedy)
    return normaliser


def _fit(recognised: Recognised, target: Target, found: Findings) -> None:
    network = recognised.build(target)
    if target.normaliser and "normaliser" not in target.asked:
        raise BadInput("this network keeps its own statistics, so leave out the `normaliser`")
    network.plays = found.plays or SAMPLING
    trained_on = recognised.manifest.game if recognised.manifest else target.game.name
    manifest = Manifest.of(trained_on, network.architecture, network.plays)
    found.notes += manifest.check_fits(target.game, target.role)
    if network.architecture.foreign:
        check_forward_pass(network)
    for name in sorted(target.options.model_dump(exclude_none=True).keys() - target.asked):
        found.notes.append(f"`{name}` makes no difference to this file")
    found.checkpoint = write_checkpoint(network, manifest.game)
    found.why_untrainable = network.architecture.why_untrainable
