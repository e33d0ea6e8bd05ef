import pytest

from skippr_dev.namesakes import namesakes


@pytest.mark.parametrize(
    ("second", "clashes"),
    [
        ("namespace skippr {\nclass Index final : public Base {\n", True),
        ("namespace skippr {\nclass Index;\n", False),
        ("namespace skippr::sql {\nstruct Index {\n", False),
        ("namespace skippr {\nclass Table {\n  struct Index {\n", False),
    ],
)
def test_a_name_may_have_one_definition_in_a_namespace(tmp_path, second, clashes):
    (tmp_path / "a.h").write_text("namespace skippr {\nstruct Index {\n")
    (tmp_path / "b.h").write_text(second)
    assert bool(list(namesakes(sorted(tmp_path.iterdir())))) == clashes
