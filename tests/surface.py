"""Adds what this build offers to tests/released/surface.txt. Run it for each release:

    ./dev run python tests/surface.py

Each line is one thing that users may rely on. Remove a line only together with an upgrade step in
CHANGELOG.md.
"""

import inspect
import json
import re
import tempfile
import urllib.request
from pathlib import Path

import skippr
from project import Project, lines
from s3_server import free_port
from service import Service
from sinks import blocked

RECORD = Path(__file__).parent / "released/surface.txt"
FLAG = re.compile(r"^(?:  (-\w), {5}| {10})(--[\w-]+) ?(\S*)", re.MULTILINE)


def help_pages(project, words=()):
    """The `--help` of each command and each kind of connector, with the words that lead to it."""
    text = project.run(*words, "--help").stdout
    yield words, text
    for heading in ("SUBCOMMANDS:", "KIND is one of"):
        for word in listed(text, heading):
            yield from help_pages(project, (*words, word))


def listed(text, heading):
    """The first word of each entry in the paragraph that starts with `heading`."""
    paragraph = text.partition(heading)[2].partition("\n\n")[0]
    return re.findall(r"^  (\S+)", paragraph, re.MULTILINE)


def command_line(project):
    """Commands, kinds of connector, arguments, flags and their choices."""
    accepted = {}
    for words, text in help_pages(project):
        offered = set(listed(text, "POSITIONALS:"))
        for short, flag, value in FLAG.findall(text):
            is_limited = "|" in value or value == "'${NAME}'"  # A secret takes only a reference.
            choices = re.findall(r"[\w-]+", value) if is_limited else []
            offered |= {flag, short or flag, *(f"{flag} {choice}" for choice in choices)}
        inherited = accepted.get(words[:-1], set())
        accepted[words] = inherited | offered
        command = " ".join(["skipprd", *words])
        yield command
        yield from (f"{command} {item}" for item in offered - inherited)


def config_keys(node, path, definitions):
    """Keys, their choices and their environment variables, from the JSON Schema."""
    if not isinstance(node, dict):
        return
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]]
    yield from (f"{path}: {choice}" for choice in node.get("enum", []) if isinstance(choice, str))
    for sentence in re.findall(r"Variables?: (.*?)\.", node.get("description", "")):
        yield from (f"{path} from ${name}" for name in re.findall(r"`(\w+)`", sentence))
    for alternative in node.get("anyOf", []):
        yield from config_keys(alternative, path, definitions)
    yield from config_keys(node.get("additionalProperties"), f"{path}.*", definitions)
    for key, member in node.get("properties", {}).items():
        below = f"{path}.{key}" if path.partition(" ")[2] else path + key
        yield below
        yield from config_keys(member, below, definitions)


def arguments(name, function):
    given = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    named = [p for p in given if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    yield f"{name} needs only ({', '.join(p.name for p in named if p.default is p.empty)})"
    for position, parameter in enumerate(named, 1):
        if parameter.kind != parameter.KEYWORD_ONLY:
            yield f"{name} takes {parameter.name} at {position}"
        if parameter.kind != parameter.POSITIONAL_ONLY:
            yield f"{name} takes {parameter.name}="


def python_api():
    yield from arguments("python skippr.ray.sync", skippr.ray.sync)
    for exported in skippr.__all__:
        value = getattr(skippr, exported)
        name = f"python skippr.{exported}"
        yield name
        if not inspect.isclass(value):
            continue
        bases = [base.__name__ for base in value.__mro__[1:]]
        yield from (f"{name} is a {b}" for b in bases if b in (*skippr.__all__, "ValueError"))
        if issubclass(value, dict):
            yield from (f"{name} has {key}" for key in value.__annotations__)
            continue
        yield from arguments(name, value.__init__)
        for member, method in inspect.getmembers(value, inspect.isroutine):
            if not member.startswith("_") and not inspect.ismethoddescriptor(method):
                yield from arguments(f"{name}.{member}", method)


def json_keys(value, path):
    if isinstance(value, dict):
        for key, member in value.items():
            yield from json_keys(member, f"{path}.{key}")
    elif isinstance(value, list):
        for element in value:
            yield from json_keys(element, f"{path}[]")
    else:
        yield path if value is None else f"{path}: {type(value).__name__}"


def json_output(project):
    """Keys and their types, from runs that succeed and fail."""

    def output(*words):
        return project.run(*words, status=None).stdout

    def events(*words):
        for event in map(json.loads, output(*words, "--output", "json").splitlines()):
            yield from json_keys(event, f"json {event['event']} ")

    project.configure(lake=True, source={"path": "missing"})
    yield from events("discover")
    project.configure(lake=True)
    project.write("a.json", lines({"n": 1, "place": {"zip": "N1"}}))
    yield from events("discover")
    yield from events("sync", "--once")
    project.write("b.json", lines({"n": 2.5}))
    with blocked(project.warehouse):
        yield from events("sync", "--once")
    reports = ["metadata show", "df --plain", "doctor --output json", "status --output json"]
    for command in reports:
        name = command.split()[0]
        yield from json_keys(json.loads(output(*command.split())), f"json {name} ")


def metrics(project):
    address = f"127.0.0.1:{free_port()}"

    def scrape():
        return urllib.request.urlopen(f"http://{address}/metrics").read().decode()

    with Service(project, "--metrics-address", address) as sync:
        sync.until(lambda: sync.events("sync_start"))
        # A run's own metrics come with its record, a moment later.
        sync.until(lambda: "skippr_errors_total" in scrape())
        text = scrape()
    yield from (f"metric {name}" for name in re.findall(r"^# TYPE (\S+)", text, re.MULTILINE))


def surface(project):
    schema = json.loads(Path(skippr.__file__).with_name("skippr.schema.json").read_text())
    return {
        *command_line(project),
        *config_keys(schema, "config ", schema["definitions"]),
        *python_api(),
        *json_output(project),
        *metrics(project),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        facts = surface(Project(Path(scratch))) | set(RECORD.read_text().splitlines())
    RECORD.write_text("".join(f"{fact}\n" for fact in sorted(facts)))
