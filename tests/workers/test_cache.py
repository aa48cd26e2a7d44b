import os
from contextlib import closing

from selfplay_workers.cache import Cache


def test_the_cache_is_bounded_checked_and_its_runners_own(tmp_path):
    with closing(Cache(tmp_path, 25)) as cache, closing(Cache(tmp_path, 25)) as other:
        contents = {cache.folder.write(bytes([n]) * 10): bytes([n]) * 10 for n in range(3)}
        first, second, third = contents
        for age, digest in enumerate(contents):
            os.utime(cache.folder.path(digest), (age, age))
        fetched = []

        def download(digest, folder):
            fetched.append(folder.write(contents[digest]))

        cache.folder.path(third).write_bytes(b"bit rotted")
        cache.fetch([first, third], download)
        cache.trim()
        assert fetched == [third]
        assert [cache.folder.path(d).exists() for d in (first, second, third)] == [
            True,
            False,
            True,
        ]
        assert other.folder.root != cache.folder.root


def test_runners_on_one_machine_download_a_file_once_unless_it_is_damaged(tmp_path):
    with closing(Cache(tmp_path, 0)) as cache, closing(Cache(tmp_path, 100)) as other:
        sound = cache.folder.write(b"sound")
        damaged = cache.folder.write(b"damaged")
        cache.folder.path(damaged).write_bytes(b"bit rotted")
        fetched = []

        other.fetch([sound, damaged], lambda _, folder: fetched.append(folder.write(b"damaged")))
        cache.trim()

        assert fetched == [damaged]
        assert other.folder.read(sound) == b"sound"
        assert other.folder.read(damaged) == b"damaged"
