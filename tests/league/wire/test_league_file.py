import pytest

from selfplay_league.core.errors import BadInput
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.wire.league_file import list_settings, read_league_file

TEXT = '# café\ngame = "openspiel:connect_four"\n\n[ppo]\nclip = 0.1\n'


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "c4.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_league_file(path)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_as_editors_save_it_reads_like_a_clean_one(read, encoding, newline):
    league = read(TEXT.replace("\n", newline).encode(encoding))
    assert (league.name, league.game, league.ppo.clip) == ("c4", "openspiel:connect_four", 0.1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            TEXT + "lerning_rate = 1",
            "ppo: unknown setting 'lerning_rate'; did you mean 'learning_r",
        ),
        (TEXT + "[oponents]", "did you mean 'opponents'"),
        ("epochs = 2\n" + TEXT, r"'epochs' belongs under \[ppo\]"),
        (TEXT + "epochs = 0", "ppo.epochs: .* greater than or equal to 1, not 0"),
        (TEXT + "gamma = nan", "ppo.gamma"),
        (TEXT + '[opponents]\nsampler = "last"', "did you mean 'latest'"),
        (
            'plugin = "mine"\n' + TEXT + "[opponents]\nsampler = {near = 1, last = 1}",
            "only one of a plugin's samplers, and 'last' and 'near' are not built in",
        ),
        ('name = "a/b"\n' + TEXT, "a slash"),
        ("options = {x = [inf]}\n" + TEXT, "options.*finite"),
        ("game = 4", "game: Input should be a valid string"),
        ("game = \u201copenspiel:go\u201d", "line 1.*curly quotes"),
    ],
)
def test_a_mistake_is_named(read, text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(BadInput, match=r"cannot read .*nowhere\.toml: No such file"):
        read_league_file(tmp_path / "nowhere.toml")


def test_every_setting_has_one_line_of_help_and_only_the_name_lacks_a_default():
    settings = list(list_settings())
    assert [each.key for each in settings if not each.help or "\n" in each.help] == []
    assert [each.key for each in settings if each.default == "required"] == ["name"]


def test_a_preset_lies_between_a_games_defaults_and_those_for_that_preset(read):
    ppo = read('game = "openspiel:leduc_poker"\npreset = "mmd"').ppo
    assert (ppo.learning_rate, ppo.batch) == (3e-3, 4096)


def test_only_a_new_league_has_the_longer_horizon(read):
    assert read(TEXT).ppo.horizon == 4
    assert read('game = "gymnasium:CartPole-v1"').ppo.horizon == 16
    assert LeagueSettings.model_validate({"ppo": {"clip": 0.1}}).ppo.horizon == 1
