import pytest

from selfplay_league.core.errors import BadInput
from selfplay_league.core.user_files import read_text

# Short lists of names, which the likeliest-looking encoding gets wrong.
WESTERN = ["GPT-4o,Éé\n1,0\n", "½,ppo_1\n1,0\n", "Jääskeläinen,½,Éé\n1,0\n", "game = “x”\n"]
OTHERS = ["Þór,Güneş\n1,0\n1,0\n", "β€,♞\n1,0\n", "😀,李雷,½-½\n", "GPT-4o,\u03b1\n" + "1,0\n" * 5]
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [(text, encoding) for text in WESTERN + OTHERS for encoding in UNICODE]
    + [(text, "cp1252") for text in WESTERN],
)
def test_text_is_read_as_it_was_written(tmp_path, text, encoding):
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "file") == text


def test_what_is_not_text_is_named(tmp_path):
    (tmp_path / "file").write_bytes(b"\x81\x8d\x90")
    with pytest.raises(BadInput, match="is not text; save it as UTF-8"):
        read_text(tmp_path / "file")
