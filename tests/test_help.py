"""`--help`, and the examples in it."""

import re
import shlex

from surface import FLAG, help_pages


def test_every_command_has_examples_that_use_its_real_flags(project):
    pages = dict(help_pages(project))
    assert ("connect", "data-source", "kafka") in pages
    for words, text in pages.items():
        assert "TEXT:" not in text
        examples = re.findall(r"^  skipprd (.*)", text.partition("Examples:")[2], re.MULTILINE)
        assert examples, f"{words} has no example"
        for example in examples:
            given = shlex.split(example, comments=True)
            command = max((key for key in pages if tuple(given[: len(key)]) == key), key=len)
            flags = {flag for _, flag, _ in FLAG.findall(pages[command])}
            assert command, example
            assert {word for word in given if word.startswith("--")} <= flags, example


def test_help_separates_global_flags_and_says_which_flags_go_together(project):
    own, _, shared = project.run("verify", "--help").stdout.partition("GLOBAL OPTIONS:")
    assert "--output json|text" in own
    assert "Needs --source." in " ".join(own.split())
    assert "--config FILE" in shared
    assert "--config" not in own
