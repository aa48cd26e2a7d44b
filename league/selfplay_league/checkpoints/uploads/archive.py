"""A zip file in memory, which cannot unfold into much more than itself."""

import io
import struct
import zipfile
import zlib

from selfplay_league.checkpoints.pickles import Reading
from selfplay_league.core.errors import BadInput

_GROWTH = 20  # weights hardly compress at all
_FREE_BYTES = 1 << 24
_MOST_MEMBERS = 100_000
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    ValueError,
    OverflowError,
    RuntimeError,
)


class Archive:
    """Names leave out the one folder, if any, that holds everything."""

    def __init__(self, data: bytes) -> None:
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except _DAMAGE:
            raise BadInput(
                f"the zip file is cut off or damaged: its {len(data):,} bytes do not end with "
                "a table of contents"
            ) from None
        members = self._zip.infolist()
        self.size = sum(member.file_size for member in members)
        if self.size > _GROWTH * len(data) + _FREE_BYTES or len(members) > _MOST_MEMBERS:
            raise BadInput(
                f"the file is a zip bomb: its {len(data):,} bytes would unpack into "
                f"{self.size:,}, in {len(members):,} files"
            )
        files = {
            member.filename: member
            for member in members
            if not member.filename.endswith(("/", ".DS_Store"))
            and not member.filename.startswith("__MACOSX/")
        }
        if len({name.partition("/")[:2] for name in files}) == 1:
            files = {name.split("/", 1)[-1]: member for name, member in files.items()}
        self.members = files

    def unpickled(self, reading: Reading) -> object:
        """What `torch.save` put in it."""
        if "byteorder" in self.members and self.read("byteorder") != b"little":
            raise BadInput("the file was saved on a big-endian machine; use safetensors")
        return reading.load(self.read("data.pkl"), lambda key: self.read(f"data/{key}"))

    def read(self, name: str) -> bytes:
        if name not in self.members:
            raise BadInput(f"the zip file is damaged: it lacks {name!r:.80}")
        member = self.members[name]
        if member.flag_bits & 1:
            raise BadInput("the zip file is encrypted; send it without a password")
        # The other methods' decoders do not stop at the size that the table states.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BadInput("the zip file is compressed in an unusual way; use deflate, or none")
        try:
            with self._zip.open(member) as file:
                return file.read(member.file_size + 1)
        except _DAMAGE as error:
            raise BadInput(f"the zip file is damaged at {name!r:.80}: {error!s:.200}") from None
