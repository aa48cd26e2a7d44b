"""Finding the policies in a folder."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from selfplay_league.checkpoints import tensor_file
from selfplay_league.checkpoints.folder import digest_of
from selfplay_league.checkpoints.submission import is_submission
from selfplay_league.checkpoints.uploads.conversion import Upload, convert, convert_submission
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.core.errors import BadInput
from selfplay_league.core.settings import SubmissionSettings
from selfplay_league.core.spec import RoleSpec
from selfplay_league.core.user_files import read_bytes
from selfplay_league.games.game import Game
from selfplay_league.play.members import read_member
from selfplay_league.play.seating import Member

_STATE = "_state.pth"


@dataclass(frozen=True)
class PolicyReader:
    game: Game
    role: RoleSpec
    limits: SubmissionSettings
    options: UploadOptions = UploadOptions()  # noqa: RUF009
    normaliser: bytes | None = None

    def canonical(self, file: Path) -> bytes:
        data = read_bytes(file)
        if not is_submission(data):
            upload = Upload(data, self.options, self.normaliser)
            return convert(upload, self.game.spec, self.role, self.game.plugin).checkpoint
        if not self.limits.source:
            raise BadInput("it holds source, which only --allow-source runs, and then confined")
        return convert_submission(data)

    def member(self, file: Path) -> Member:
        return read_member(self.canonical(file), self.role, self.limits, self.game.plugin)


class FoundPolicies(NamedTuple):
    """By their canonical digests."""

    files: dict[str, Path]
    plays: dict[str, str]  # of the networks that do not sample


def find_policies(folder: Path, reader: PolicyReader, say: Callable[[str], None]) -> FoundPolicies:
    """What is passed over is said, with the reason."""
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder")
    found: dict[str, Path] = {}
    plays: dict[str, str] = {}
    # A state dict goes before the whole module that a training run leaves beside it.
    for file in sorted(_files(folder), key=lambda each: (not each.name.endswith(_STATE), each)):
        name = file.relative_to(folder)
        twin = file.with_name(file.stem + _STATE)
        try:
            if file.suffix == ".pt" and twin in found.values():
                raise BadInput(f"it is one with {twin.name}")
            canonical = reader.canonical(file)
            digest = digest_of(canonical)
            if (first := found.setdefault(digest, file)) != file:
                raise BadInput(f"it is the same policy as {first.relative_to(folder)}")
            match tensor_file.read_record(canonical):
                case {"plays": str(way)}:
                    plays[digest] = way
        except BadInput as error:
            say(f"Passed over {name}: {error}")
    return FoundPolicies(found, plays)


def _files(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if path.is_file() and not hidden:
            yield path


def names_of(folder: Path, files: dict[str, Path]) -> dict[str, str]:
    """Without their extensions, unless two would then be alike."""
    whole = {digest: file.relative_to(folder) for digest, file in files.items()}
    short = {
        digest: str(path.with_suffix("")).removesuffix("_state") for digest, path in whole.items()
    }
    uses = Counter(short.values())
    return {
        digest: name if uses[name] == 1 else str(whole[digest]) for digest, name in short.items()
    }
