"""A seeded history of edits to a folder, changes to its config and runs, held against a Model."""

import copy
import gzip
import json
import os
import random
import re
import signal
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from folder_model import Model, Record, Settings, Undecided
from kill_loop import start_doomed, traced_calls
from model import UPKEEP_AT_EVERY_CHANCE

MOST_FILES = 7
KEYS = 12
EXTRA_KEYS = [f"x{number}" for number in range(6)]
CHOICES = {
    "on_file_change": [None, "fail", "append", "replace", "replace", "replace"],
    "on_file_delete": [None, "keep", "remove", "remove"],
    "on_schema_change": [None, "deadletter", "deadletter"],
    "max_deadletters": [None, None, 0, 2, 1000, 1000],
}
#: None of these may change a result.
SIZES = [{}, {"chunk_bytes": 1}, {"chunk_bytes": 40, "buffer_threshold_bytes": 60}]
SYNC = ("sync", "--once")
REFRESH = ("sync", "--full-refresh")
REPLAY = ("replay",)


class Pointless(Exception):
    """The history takes another step instead."""


class File(NamedTuple):
    records: tuple
    is_csv: bool
    ends_last_line: bool

    def encode(self):
        if not self.records:
            return b""
        lines = ["n,id,v"] * self.is_csv + [self._line(record) for record in self.records]
        return ("\n".join(lines) + "\n" * self.ends_last_line).encode()

    def _line(self, record):
        if self.is_csv:
            return ",".join(map(str, record.fields().values()))
        text = json.dumps(record.fields())
        return text.replace(",", ";") if record.is_broken else text

    def __str__(self):
        return repr(self.encode().decode())


class Folder:
    """Files by path. Each edit changes them here alone, and returns what it did."""

    def __init__(self, rng):
        self.rng = rng
        self.files = {}
        self.deleted = {}
        self.last_number = 0

    def records(self):
        return {path: file.records for path, file in self.files.items()}

    def _number(self):
        self.last_number += 1
        return self.last_number

    def _new_path(self, like):
        """Anywhere in the order of paths, with the suffixes of `like`."""
        return f"{self.rng.choice('abmyz')}{self._number()}.{like.partition('.')[2]}"

    def _any_path(self):
        return self.rng.choice(sorted(self.files))

    def _extended(self, file, count):
        """A file's first record is a good one, or it could be taken for the wrong kind of file."""
        records = list(file.records)
        for _ in range(count):
            faults = [{"has_word": True}]
            if not file.is_csv:
                faults += [{"is_broken": True}, *[{"extra": self.rng.choice(EXTRA_KEYS)}] * 2]
            fault = self.rng.choice(faults) if records and self.rng.random() < 0.25 else {}
            records.append(Record(self._number(), self.rng.randrange(KEYS), **fault))
        return file._replace(records=tuple(records))

    def _write(self, path, file):
        self.files[path] = file
        return f"{path}: {file}"

    def _move(self, old, new):
        self.files[new] = self.files.pop(old)
        return f"{old} to {new}"

    def add(self, most=6):
        is_csv = self.rng.random() < 0.4
        blank = File((), is_csv, ends_last_line=self.rng.random() < 0.8)
        path = self._new_path(".csv" if is_csv else ".json")
        return self._write(path, self._extended(blank, self.rng.randint(1, most)))

    def append(self):
        path = self._any_path()
        return self._write(path, self._extended(self.files[path], self.rng.randint(1, 3)))

    def rewrite(self):
        """Some of its first and last records may stay."""
        path = self._any_path()
        old = self.files[path].records
        cut = self.rng.randrange(len(old) or 1)
        start = self.files[path]._replace(records=old[:cut])
        start = self._extended(start, self.rng.randint(0 if cut else 1, 3))
        rest = self.rng.choice([(), old[cut + 1 :]])
        return self._write(path, start._replace(records=start.records + rest))

    def empty(self):
        path = self._any_path()
        return self._write(path, self.files[path]._replace(records=()))

    def rename(self):
        path = self._any_path()
        return self._move(path, self._new_path(path))

    def move(self):
        path = self._any_path()
        return self._move(path, f"old/{self._new_path(path)}")

    def swap(self):
        first, second = self._any_path(), self._any_path()
        self.files[first], self.files[second] = self.files[second], self.files[first]
        return f"{first} and {second}"

    def rotate(self):
        """By renaming. Two older files stay."""
        path = re.sub(r"(\.[12])+$", "", self._any_path())
        blank = self.files.get(path, File((), False, True))._replace(records=())
        for newer, older in ((f"{path}.1", f"{path}.2"), (path, f"{path}.1")):
            if newer in self.files:
                self._move(newer, older)
        return self._write(path, self._extended(blank, self.rng.randint(0, 4)))

    def copy_and_truncate(self):
        path = self._any_path()
        aside = self._new_path(path)
        self.files[aside] = self.files[path]
        blank = self.files[path]._replace(records=())
        return f"to {aside}; {self._write(path, self._extended(blank, self.rng.randint(0, 3)))}"

    def compress(self):
        """Or the reverse."""
        path = self._any_path()
        return self._move(path, path.removesuffix(".gz") if path.endswith(".gz") else f"{path}.gz")

    def duplicate(self):
        path = self._any_path()
        return f"{path} as {self._write(self._new_path(path), self.files[path])}"

    def delete(self):
        path = self._any_path()
        self.deleted[path] = self.files.pop(path)
        return path

    def restore(self):
        if not self.deleted:
            return self.add()
        path = self.rng.choice(list(self.deleted)[-3:])
        return self._write(self.rng.choice([path, self._new_path(path)]), self.deleted.pop(path))


def holdings(model):
    """Its rows and its deadletters, each with the path of its file."""
    return [
        Counter((entry.file.path, entry.record, entry.has_file_id) for entry in entries)
        for entries in (model.rows, model.deadletters)
    ]


def as_bag(rows):
    """Leaves out nulls and Skippr's own columns."""
    return Counter(
        tuple(sorted(item for item in row.items() if item[1] is not None and item[0][0] != "_"))
        for row in rows
    )


def assert_same(what, found, expected):
    lacks, excess = list((expected - found).elements()), list((found - expected).elements())
    assert found == expected, f"{what} lacks {lacks}, and should not have {excess}"


def numbers_in(deadletters):
    """The `n` of each. That of a CSV row follows its header."""
    return Counter(int(re.search(r"\d+", row["record"])[0]) for row in deadletters)


class History:
    """`sink` is one of sinks.py's adapters, and `log` has a line for each step so far."""

    def __init__(self, sink, kill_switch, seed, merges):
        self.sink = sink
        self.project = sink.project
        self.kill_switch = kill_switch
        self.rng = random.Random(seed)
        self.folder = Folder(self.rng)
        settings = {key: self.rng.choice(values) for key, values in CHOICES.items()}
        self.model = Model(Settings(merges, self.rng.random() < 0.8, **settings))
        self.sizes = {}
        self.log = [str(self.model.settings)]
        self._on_disk = {}
        self._clock = 1_000_000_000
        self._calls = 60
        self._failures = []

    def begin(self):
        self._configure()
        self._edit(lambda folder: folder.add(most=1), "add")
        self._run(SYNC)
        if self.sink.is_iceberg:
            table = self.project.iceberg().transaction()
            table.set_properties(UPKEEP_AT_EVERY_CHANCE).commit_transaction()

    def step(self):
        weights = {self.edit: 50, self.sync: 24, self.change_setting: 10, self.change_sizes: 2}
        weights |= {self.refresh: 5, self.replay: 5, self.retype: 3}
        # People soon follow a hint.
        weights[self.refresh] += 20 * bool({"--full-refresh", "--force"} & set(self._failures))
        while True:
            with suppress(Undecided, Pointless):
                return self.rng.choices(list(weights), list(weights.values()))[0]()

    def end(self):
        self._run(SYNC)

    # The folder

    def edit(self):
        grows = [Folder.add, Folder.add, Folder.restore, Folder.restore, Folder.duplicate]
        grows += [Folder.rotate, Folder.rotate, Folder.copy_and_truncate]
        others = [Folder.append, Folder.rewrite, Folder.delete] * 3 + [Folder.empty]
        others += [Folder.rename, Folder.move, Folder.swap, Folder.compress]
        count = len(self.folder.files)
        edits = others + grows * (count < MOST_FILES) if count else [Folder.add, Folder.restore]
        edit = self.rng.choice(edits)
        self._edit(edit, edit.__name__)

    def _edit(self, edit, name, check=None):
        """Changes nothing if the model, or `check`, finds the result Undecided."""
        folder = copy.copy(self.folder)
        folder.files, folder.deleted = dict(folder.files), dict(folder.deleted)
        done = edit(folder)
        self.model.survey(folder.records())
        if check:
            check(folder)
        self.folder = folder
        self.log.append(f"{name} {done}")
        self._store()

    def _store(self):
        for path in self._on_disk.keys() - self.folder.files.keys():
            (self.project.root / "in" / path).unlink()
        for path, file in self.folder.files.items():
            if file == self._on_disk.get(path):
                continue
            content = file.encode()
            if content and ".gz" in path:
                content = gzip.compress(content)
            # A file that has just changed would be waited for.
            self._clock += 1
            os.utime(self.project.write(path, content), (self._clock, self._clock))
        self._on_disk = dict(self.folder.files)

    # The config

    def _configure(self):
        settings = self.model.settings
        given = {key: getattr(settings, key) for key in CHOICES}
        given = {key: value for key, value in given.items() if value is not None}
        source = {key: given.pop(key, None) for key in ("on_file_change", "on_file_delete")}
        if settings.merges:
            given |= {"write_policy": "merge_by_key", "primary_key": ["id"]}
        self.sink.configure(
            source=source,
            deadletters=settings.keeps_deadletters,
            columns={"v": settings.type_of_v},
            **given,
            **self.sizes,
        )

    def _set(self, **changes):
        model = copy.copy(self.model)
        model.settings = replace(model.settings, **changes)
        model.survey(self.folder.records())
        self.model = model
        self.log.append(f"set {changes}")
        self._configure()

    def change_setting(self):
        key = self.rng.choice(list(CHOICES))
        self._set(**{key: self.rng.choice(CHOICES[key])})

    def change_sizes(self):
        self.sizes = self.rng.choice(SIZES)
        self.log.append(f"set {self.sizes}")
        self._configure()

    def retype(self):
        """Words become good records by ALTER TABLE, and bad ones again by a full refresh."""
        if self.model.settings.type_of_v == "long":
            self._set(type_of_v="string")
            self.log.append("ALTER TABLE p.t ALTER COLUMN v TYPE VARCHAR")
            self.project.query(self.log[-1])
            self._check()
            return
        trial = copy.deepcopy(self.model)
        trial.settings.type_of_v = "long"
        if not self.folder.files or trial.refresh(self.folder.records(), force=True):
            raise Pointless("the table would stay as it is, under a config that contradicts it")
        self._set(type_of_v="long")
        self._run((*REFRESH, "--force"))

    # Runs

    def sync(self):
        self._run_or_kill(SYNC)

    def refresh(self):
        if not self.folder.files:
            raise Pointless("there is nothing to load again")
        self._run_or_kill(self.rng.choice([REFRESH, (*REFRESH, "--force")]))

    def replay(self):
        self._run_or_kill(REPLAY)

    def _run_or_kill(self, command):
        finished = copy.deepcopy(self.model)
        self._predict(finished, command)
        if holdings(finished) == holdings(self.model) and command[:2] != REFRESH:
            if self.rng.random() < 0.7:
                raise Pointless("it would change nothing")
            self._run(command)
        elif self.rng.random() < 0.3:
            self._kill_and_repeat(command, finished)
        else:
            self._run(command)

    def _predict(self, model, command, folder=None):
        records = (folder or self.folder).records()
        if command == REPLAY:
            return model.replay()
        return model.sync(records) if command == SYNC else model.refresh(records, len(command) > 2)

    def _run(self, command, may_pass=False):
        failures = self._failures = self._predict(self.model, command)
        self.log.append(f"{' '.join(command)}  # {failures or 'succeeds'}")
        done = self.project.run(*command, status=None)
        self.log += [f"    {line}" for line in done.stderr.splitlines()]
        if not (may_pass and done.returncode == 0):
            assert done.returncode == (1 if failures else 0)
            assert not failures or any(words in done.stderr for words in failures)
        self._check()

    def _kill_and_repeat(self, command, finished):
        """`finished` is the model as the run would leave it."""
        call = 1 + int(self.rng.random() * self._calls)
        self.log.append(f"{' '.join(command)}  # killed at call {call}")
        with start_doomed(self.project, self.kill_switch, command, call) as process:
            stderr = process.communicate(timeout=60)[1]
        assert process.returncode in (0, 1, -signal.SIGKILL), stderr
        if process.returncode >= 0:
            self.log[-1] += ", which it never made"
        # That keeps the kills spread over about the length of a run.
        self._calls = (
            self._calls + 10 if process.returncode < 0 else len(traced_calls(self.project))
        )
        self._check_halfway(finished, is_atomic=command[:2] == REFRESH)
        if command == SYNC and self.folder.files and not self.model.settings.merges:
            with suppress(Undecided):
                self._edit_halfway(finished)
        # Records that the killed run has set aside do not count against the next.
        self._predict(again := copy.deepcopy(self.model), command)
        self._run(command, may_pass=not self._predict(again, command))

    def _edit_halfway(self, finished):
        """An edit after which it cannot matter how far the killed sync had got."""

        def outcome(model, folder):
            model = copy.deepcopy(model)
            model.sync(folder.records())
            return holdings(model)

        def check(folder):
            if outcome(self.model, folder) != outcome(finished, folder):
                raise Undecided("it depends on where the kill fell")

        edit = self.rng.choice([Folder.append, Folder.rename, Folder.compress])
        self._edit(edit, edit.__name__, check)

    # Checks

    def _check_halfway(self, finished, is_atomic):
        found = as_bag(self.sink.rows())
        before, after = as_bag(self.model.table()), as_bag(finished.table())
        if is_atomic:
            assert found in (before, after), "a full refresh shows in part"
        elif not self.model.settings.merges:
            assert before & after <= found <= before + after, "rows are lost or doubled for now"

    def _check(self):
        expected = as_bag(self.model.table())
        session = self.project.session()
        assert_same("the table", as_bag(self.sink.rows()), expected)
        if self.sink.is_iceberg:
            assert_same("the table in SQL", as_bag(session.df("t").to_pylist()), expected)
        assert session.verify()["discrepancies"] == []

        sent = numbers_in(self.project.deadletters())
        assert sent.keys() == self.model.sent.keys(), "the sink has other deadletters"
        assert not sent - self.model.sent, "deadletters went to their sink again"
        if sent:
            waiting = numbers_in(session.query("SELECT record FROM p._dl_p").to_pylist())
            assert_same("_dl_p", waiting, Counter(e.record.n for e in self.model.deadletters))
