"""What each run makes of a folder of files, in plain Python. It knows nothing of how they got so.

A folder is a dict of each path's records. No two records are alike, unless one is a copy.
"""

import json
from collections import Counter
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple


class Undecided(Exception):
    """The manual leaves open what a run makes of this folder."""


class Record(NamedTuple):
    n: int
    id: int
    #: Its `v` is a word, and not its `n`.
    has_word: bool = False
    #: A key that few records have.
    extra: str | None = None
    #: It is not JSON.
    is_broken: bool = False

    def fields(self):
        extra = {self.extra: True} if self.extra else {}
        return {"n": self.n, "id": self.id, "v": f"w{self.n}" if self.has_word else self.n, **extra}


@dataclass
class Settings:
    """None leaves a key out of the config."""

    merges: bool
    keeps_deadletters: bool
    on_file_change: str | None = None
    on_file_delete: str | None = None
    on_schema_change: str | None = None
    max_deadletters: int | None = None
    type_of_v: str = "long"


@dataclass(eq=False)
class KnownFile:
    #: Where it was last seen, or None once another known file has taken that place.
    path: str | None
    read: tuple = ()
    #: What had been read of each version that `on_file_change: append` has gone on from.
    overwritten: tuple = ()
    #: What it has been rewritten to, while that has not been loaded.
    rewritten: tuple = ()
    #: A run has not found it.
    is_missing: bool = False
    #: Some of its rows were merged after those of a file that came later.
    has_overtaken: bool = False


class Entry(NamedTuple):
    """A record as it was read. It is a row or a deadletter."""

    record: Record
    file: KnownFile
    #: Its line, and the length of what is before it.
    offset: tuple
    #: Counts up through all that is read, so the later of two has the higher.
    place: int
    has_file_id: bool = False


@dataclass
class Survey:
    """A folder held against the known files. All but `gone` are by path."""

    same: dict = field(default_factory=dict)
    rewritten: dict = field(default_factory=dict)
    emptied: dict = field(default_factory=dict)
    gone: list = field(default_factory=list)


def starts_with(records, start):
    return records[: len(start)] == start


class Model:
    """`sync`, `refresh` and `replay` each return why the run fails, as words of its message."""

    def __init__(self, settings):
        self.settings = settings
        self.files = []
        #: Those that lost a merge are here too.
        self.rows = []
        self.deadletters = []
        #: How often each record has gone to the deadletter sink.
        self.sent = Counter()
        self._extra_columns = set()
        self._has_file_column = False
        self._places = 0
        self._set_aside = 0
        self._failures = []

    def table(self):
        """The rows, without their nulls."""
        entries = sorted(self.rows, key=lambda entry: entry.place)
        if self.settings.merges:
            entries = {entry.record.id: entry for entry in entries}.values()
        rows = [entry.record.fields() for entry in entries]
        convert = str if self.settings.type_of_v == "string" else int
        return [row | {"v": convert(row["v"])} for row in rows]

    # Which file is which

    def survey(self, folder):
        found = Survey()
        for file in self.files:
            if starts_with(folder.get(file.path, ()), file.read):
                found.same[file.path] = file
        missing = [file for file in self.files if file not in found.same.values()]
        for path, file in found.same.items():
            other = self._recognise(folder[path], missing, attrgetter("read"))
            if other and len(other.read) > len(file.read):
                raise Undecided("a file that has grown could be a longer one that has moved")
        overwritten = [old for file in self.files for old in file.overwritten]
        for path in folder.keys() - found.same.keys():
            if any(starts_with(folder[path], old) for old in overwritten):
                raise Undecided("an overwritten version is back")
            if file := self._recognise(folder[path], missing, attrgetter("read")):
                if file in found.same.values():
                    raise Undecided("two files could be the one that has moved")
                found.same[path] = file
        missing = [file for file in missing if file not in found.same.values()]
        for path in folder.keys() - found.same.keys():
            file = self._recognise(folder[path], missing, attrgetter("rewritten"))
            if file and file in found.rewritten.values():
                raise Undecided("two files could be the one that was rewritten")
            if file:
                found.rewritten[path] = file
        for file in missing:
            if file in found.rewritten.values():
                continue
            if file.path not in folder or file.path in found.same | found.rewritten:
                found.gone.append(file)
            else:
                (found.rewritten if folder[file.path] else found.emptied)[file.path] = file
        if folder and not any(folder.values()):
            raise Undecided("a listing of empty files may count as an empty listing")
        if found.emptied and self._removes() and not self._replaces():
            raise Undecided("an emptied file may count as deleted")
        return found

    def _recognise(self, records, missing, content):
        matches = [
            file for file in missing if content(file) and starts_with(records, content(file))
        ]
        matches = [file for file in matches if not (file.is_missing and self.settings.merges)]
        matches.sort(key=lambda file: len(content(file)), reverse=True)
        if len(matches) > 1 and content(matches[0]) == content(matches[1]):
            raise Undecided("a file could be either of two copies")
        return matches[0] if matches else None

    def _follow(self, folder):
        """Surveys the folder, and remembers what any run does of that."""
        found = self.survey(folder)
        present = found.same | found.rewritten
        for file in self.files:
            if file.path in present:
                file.path = None
            if any(folder.values()):
                file.is_missing = file not in present.values()
        for path, file in present.items():
            file.path = path
        for path, file in found.rewritten.items():
            if self.settings.on_file_change != "append":
                file.rewritten = folder[path]
        return found

    def _in_order(self, folder, found):
        """The paths to read. In a table that merges, known files come first, as they first came."""
        paths = sorted(filter(folder.get, folder))
        if not self.settings.merges:
            return paths
        known = found.same | found.rewritten
        places = {path: self.files.index(file) for path, file in known.items()}
        return sorted(paths, key=lambda path: places.get(path, len(self.files)))

    def _replaces(self):
        return self.settings.on_file_change == "replace"

    def _appends(self):
        choice = self.settings.on_file_change
        return choice == "append" or (choice is None and self.settings.merges)

    def _removes(self):
        return self.settings.on_file_delete == "remove"

    # Records

    def _fits(self, record):
        if record.is_broken or (record.has_word and self.settings.type_of_v == "long"):
            return False
        is_new = record.extra and record.extra not in self._extra_columns
        return not (is_new and self.settings.on_schema_change == "deadletter")

    def _add_row(self, entry):
        self._has_file_column |= self._replaces() or self._removes()
        self._extra_columns.add(entry.record.extra)
        self.rows.append(entry._replace(has_file_id=self._has_file_column))

    def _read_on(self, file, records, retired=()):
        for line in range(len(file.read), len(records)):
            self._places += 1
            length = sum(len(json.dumps(record.fields())) for record in records[:line])
            entry = Entry(records[line], file, (line, length), self._places)
            if self._fits(entry.record):
                self._add_row(entry)
                continue
            self._set_aside += 1
            if self.settings.keeps_deadletters:
                self.deadletters.append(entry)
                if entry[:3] not in (old[:3] for old in retired):
                    self.sent[entry.record.n] += 1
        if records != file.read:
            file.read, file.rewritten = records, ()

    def _read_again(self, file, records):
        """In a table that merges, a deadletter that recurs takes the place of its earlier self."""
        earlier = [entry for entry in self.deadletters if self.settings.merges]
        self._read_on(file, records, earlier)
        recurring = {entry[:3] for entry in self.deadletters[len(earlier) :]}
        self.deadletters[: len(earlier)] = [old for old in earlier if old[:3] not in recurring]

    def _new_file(self, path):
        self.files.append(KnownFile(path))
        return self.files[-1]

    # Replacements

    def _may_publish(self, records, replaced):
        bad = sum(not self._fits(record) for record in records)
        limit = self.settings.max_deadletters
        before = [row.record for row in self.rows if row.file in replaced]
        after = list(filter(self._fits, records))
        if self.settings.merges:
            before, after = ({record.id for record in rows} for rows in (before, after))
        shrinks = len(after) < len(before)
        if bad > limit if limit is not None else bad and shrinks:
            self._failures.append("max_deadletters")
            return False
        return True

    def _take_out(self, files):
        """Returns the deadletters that this retires."""
        retired = [entry for entry in self.deadletters if entry.file in files]
        self.deadletters = [entry for entry in self.deadletters if entry.file not in files]
        self.rows = [entry for entry in self.rows if entry.file not in files]
        for file in files:
            file.read, file.overwritten, file.has_overtaken = (), (), False
        return retired

    def _replace_file(self, file, records):
        if self._may_publish(records, [file]):
            self._read_on(file, records, self._take_out([file]))
            self.files = [file for file in self.files if file.read]

    def _replace_table(self, folder, found):
        records = [record for path in sorted(folder) for record in folder[path]]
        if not self._may_publish(records, self.files):
            return False
        retired = self._take_out(self.files)
        self.files = [file for file in self.files if not file.is_missing]
        for path in self._in_order(folder, found):
            file = found.same.get(path) or found.rewritten.get(path) or self._new_file(path)
            self._read_on(file, folder[path], retired)
        return True

    def _doomed(self, folder, found):
        """The files whose rows the settings take out."""
        changed = [*found.rewritten.values(), *found.emptied.values()] if self._replaces() else []
        return changed + (found.gone if self._removes() and folder else [])

    def _out_of_turn(self, folder, found):
        """The files there whose rows could be undone if all were merged again in their order."""
        present = sorted((found.same | found.rewritten).values(), key=self.files.index)
        grown = [file for path, file in found.same.items() if folder[path] != file.read]
        return [
            file
            for file in present
            if self.settings.merges
            and (file.has_overtaken or (file in grown and file is not present[-1]))
        ]

    def _would_lose_rows(self, folder, found):
        """Whether the table has rows that are meant to stay, and that no file gives again."""
        lost = [*found.gone, *found.emptied.values()]
        lost += [file for file in self.files if file.overwritten]
        lost += found.rewritten.values() if self._appends() else []
        lost += self._out_of_turn(folder, found)
        return bool(set(lost) - set(self._doomed(folder, found)))

    def _drops_rewritten_rows(self, records, found):
        """Where nobody has said what becomes of a rewritten file, the rows themselves tell."""
        files = found.rewritten.values()
        if self._replaces() or not any(row.file in files for row in self.rows):
            return False
        lost = Counter(row.record for row in self.rows) - Counter(filter(self._fits, records))
        return not self._may_publish(records, self.files) or bool(lost)

    # Runs

    def _end_run(self):
        limit = self.settings.max_deadletters
        if limit is None and not self.settings.keeps_deadletters:
            limit = 0
        if limit is not None and self._set_aside > limit:
            self._failures.append("max_deadletters")
        failures, self._failures, self._set_aside = self._failures, [], 0
        return failures

    def _add_what_is_new(self, folder, found):
        is_merging_again = False
        for file in self._out_of_turn(folder, found):
            file.has_overtaken = True
        for path in self._in_order(folder, found):
            if path in found.same and is_merging_again:
                found.same[path].read = ()
                self._read_again(found.same[path], folder[path])
            elif path not in found.rewritten:
                self._read_on(found.same.get(path) or self._new_file(path), folder[path])
            elif self._appends() and not self._would_undo_rows(found.rewritten[path]):
                file = found.rewritten[path]
                file.read, file.overwritten = (), (*file.overwritten, file.read)
                self._read_again(file, folder[path])
                is_merging_again = self.settings.on_file_change is None
            elif not self._replaces():
                self._failures.append("on_file_change")

    def _would_undo_rows(self, file):
        later = self.files[self.files.index(file) :]
        return self.settings.on_file_change is None and (
            any(row.file.is_missing and row.file in later for row in self.rows)
            or any(other.has_overtaken and not other.is_missing for other in later[1:])
        )

    def sync(self, folder):
        found = self._follow(folder)
        doomed = self._doomed(folder, found)
        can_be_told_apart = not self.settings.merges and all(
            row.has_file_id for row in self.rows if row.file in doomed
        )
        if not doomed or can_be_told_apart:
            self._add_what_is_new(folder, found)
            for file in doomed:
                self._replace_file(file, () if file in found.gone else folder[file.path])
        elif self._would_lose_rows(folder, found) or (found.rewritten and not self._replaces()):
            self._add_what_is_new(folder, found)
            self._failures.append("--full-refresh")
        else:
            self._replace_table(folder, found)
        return self._end_run()

    def refresh(self, folder, force):
        found = self._follow(folder)
        if self._would_lose_rows(folder, found) and not force:
            return ["--force"]
        before = self._extra_columns, self._has_file_column
        # The whole folder is less than a sample, and a contract does not bind that.
        records = [record for records in folder.values() for record in records]
        self._extra_columns = {record.extra for record in records}
        self._has_file_column = False
        if not force and self._drops_rewritten_rows(records, found):
            self._failures = self._failures or ["--force"]
            self._extra_columns, self._has_file_column = before
        elif not self._replace_table(folder, found):
            self._extra_columns, self._has_file_column = before
        return self._end_run()

    def replay(self):
        waiting, self.deadletters = self.deadletters, []
        for entry in waiting:
            if not entry.record.is_broken and self._is_outranked(entry):
                continue
            if self._fits(entry.record):
                self._add_row(entry)
            else:
                self.deadletters.append(entry)
        return []

    def _is_outranked(self, entry):
        return self.settings.merges and any(
            row.record.id == entry.record.id and row.place > entry.place for row in self.rows
        )
