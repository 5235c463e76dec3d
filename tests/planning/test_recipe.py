import pytest

import tilewright as tw


def test_a_recipe_reads_back_from_toml(tmp_path):
    recipe = tw.Recipe(gsd="0.5,1", bands="all", rename={'a"\nb': "=x"}, valid_range=(4, "inf"))
    (tmp_path / "r.toml").write_text(recipe.to_toml().replace("\n", "\r\n"), "utf-8-sig")
    assert tw.Recipe.load(tmp_path / "r.toml") == recipe


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"best_range": (50, 10)}, "--best-range .* minimum must come first"),
        ({"size": "big"}, "--size 'big'"),
        ({"sise": 5}, "no setting 'sise'"),
        ({"gsd": 1, "downsample": 2}, "not both"),
        ({"downsample": "nan"}, "--downsample"),
        ({"rename": "car"}, "OLD=NEW"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(tw.UsageError, match=message):
        tw.Recipe(**settings)


def test_a_broken_recipe_file_gives_its_line(tmp_path):
    (tmp_path / "r.toml").write_text("size = 64\nval = \n")
    with pytest.raises(tw.DataError, match=r"r\.toml.*line 2"):
        tw.Recipe.load(tmp_path / "r.toml")


def test_a_profile_reads_back_and_a_later_one_is_refused(tmp_path):
    profile = tw.Profile(size=64, classes=("船",), valid_range=(4, None))
    (tmp_path / "profile.json").write_text(profile.to_json(), "utf-8")
    assert tw.Profile.load(tmp_path) == profile
    (tmp_path / "profile.json").write_text('{"version": 2, "size": 64}')
    with pytest.raises(tw.DataError, match="later Tilewright"):
        tw.Profile.load(tmp_path)
