"""The database and the file store, opened together."""

from dataclasses import dataclass
from typing import Self

from selfplay_api.config import Config
from selfplay_api.store.blobs import Blobs, open_blobs
from selfplay_api.store.database import Database, sqlite_url
from selfplay_league.core.errors import BadInput


@dataclass(frozen=True)
class Storage:
    config: Config
    database: Database
    blobs: Blobs

    @classmethod
    def open(cls, config: Config) -> Self:
        try:
            config.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"cannot use {config.data_dir} for data: {error.strerror}") from None
        blobs = open_blobs(config.blob_url, config.data_dir)
        return cls(config, Database(config.database_url or sqlite_url(config.data_dir)), blobs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()
