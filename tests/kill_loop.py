"""Kills syncs at seeded points of their work, while a reader holds the table against a model."""

import bisect
import os
import signal
import subprocess
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

from botocore.exceptions import ClientError

from project import lines
from service import eventually

ZONES = ("north", "south", "east")
SETTINGS = {
    "append": {},
    "merge_by_key": {"primary_key": ["id"]},
    "replace_partition": {"transform": {"batch_partition_fields": "zone"}},
    "replace_table": {},
}


def build_kill_switch(folder):
    library = folder / "kill_switch.so"
    source = Path(__file__).with_name("kill_switch.c")
    flags = ["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-o", library]
    subprocess.run(["cc", *flags, source, "-ldl", "-lrt"], check=True)
    return library


def start_doomed(project, switch, arguments, call, delay_us=0, fate=signal.SIGKILL):
    """Starts skipprd under the kill switch. With a `call` of 0, that only traces it."""
    settings = {
        "TRACE": project.root / "trace",
        "CALL": call,
        "DELAY": delay_us,
        "SIGNAL": fate.value,
    }
    variables = {f"KILL_SWITCH_{name}": str(value) for name, value in settings.items()}
    return project.start(
        *arguments,
        env={**os.environ, **variables, "LD_PRELOAD": str(switch)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def pause_at(project, kill_switch, call):
    """Returns a single sync that has stopped itself, or has ended before it got that far."""
    sync = start_doomed(project, kill_switch, ["sync", "--once"], call, fate=signal.SIGSTOP)
    os.waitid(os.P_PID, sync.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    return sync


def traced_calls(project):
    """The time, name and path of each call of the last such process."""
    return [line.split(" ", 2) for line in (project.root / "trace").read_text().split("\n")[:-1]]


class Source:
    """Writes records whose `n` counts up, and knows each state that the table may be in."""

    def __init__(self, project, policy, rng):
        self.project = project
        self.policy = policy
        self.rng = rng
        self.rounds = 0
        self.last = -1
        self.bad_lines = []
        #: The table's `n`, by a record's key or its file.
        self._table = {}
        #: The sorted `n` of each state, by the highest of them.
        self.states = {-1: []}

    def add(self):
        self.rounds += 1
        if self.policy.startswith("replace"):
            self._rewrite_zones()
        else:
            self._add_file()

    def _record(self, zone):
        """Later rounds bring columns, and make `v` a double."""
        self.last += 1
        record = {"n": self.last, "id": self.rng.randrange(20 + self.last // 2), "zone": zone}
        value = self.last + 0.5 if self.rounds > 2 else self.last
        return record | {"v": value, f"c{min(self.rounds // 2, 5)}": True}

    def _add_file(self):
        """A commit may fall after any of its records."""
        records = [self._record(self.rng.choice(ZONES)) for _ in range(self.rng.randint(20, 45))]
        for record in records:
            self._table[record["id" if self.policy == "merge_by_key" else "n"]] = record["n"]
            self.states[record["n"]] = sorted(self._table.values())
        self.bad_lines.append(f"{{bad {self.rounds}")
        text = lines(*records[:9]) + self.bad_lines[-1] + "\n" + lines(*records[9:])
        self.project.write(f"{self.rounds:05}.json", text)

    def _rewrite_zones(self):
        for zone in self.rng.sample(ZONES, self.rng.randint(1, 2)):
            records = [self._record(zone) for _ in range(self.rng.randint(5, 20))]
            self._table[zone] = [record["n"] for record in records]
            self.project.write(f"{zone}.json", lines(*records))
        self.states[self.last] = sorted(n for numbers in self._table.values() for n in numbers)


class Reader:
    """Calls `peek` for the table's `n`. Unless `is_atomic`, a commit may show bit by bit."""

    def __init__(self, source, peek, is_atomic):
        self.source = source
        self.peek = peek
        self.is_atomic = is_atomic
        self.seen = []
        self.reads = 0
        self._lock = threading.Lock()
        self._failure = None
        self._latest_whole = -1

    def read(self, during_sync=False):
        with self._lock:
            if self._failure:
                raise self._failure
            if self.source.policy == "replace_table" and not self.is_atomic:
                self._read_swapped_files(during_sync)
                return
            numbers = sorted(self.peek())
            assert len(set(numbers)) == len(numbers), "a row is there twice"
            if self.is_atomic:
                assert numbers[-1:] >= self.seen[-1:], "the table has gone back"
                assert numbers == self.source.states[max(numbers, default=-1)]
            else:
                assert set(numbers) >= set(self.seen), "a row has vanished"
            self.seen = numbers
            self.reads += 1

    def _read_swapped_files(self, during_sync):
        """Old files may be beside the new, but a whole state is always there."""
        if during_sync:
            # A file may go between the listing and the reading.
            with suppress(FileNotFoundError, ClientError):
                self.seen = sorted(self.peek())
            return
        self.seen = sorted(self.peek())
        whole = [last for last, rows in self.source.states.items() if set(rows) <= set(self.seen)]
        assert max(whole) >= self._latest_whole, "the folder lacks rows"
        self._latest_whole = max(whole)
        self.reads += 1

    def has_everything(self):
        if self._failure:
            raise self._failure
        return self.seen == self.source.states[self.source.last]

    @contextmanager
    def throughout(self):
        done = threading.Event()

        def keep_reading():
            pause = 0
            try:
                while not done.wait(pause):
                    began = time.monotonic()
                    self.read(during_sync=True)
                    # That leaves most of a core to the sync.
                    pause = 0.01 + 2 * (time.monotonic() - began)
            except BaseException as failure:
                self._failure = failure

        thread = threading.Thread(target=keep_reading)
        thread.start()
        try:
            yield self
        finally:
            done.set()
            thread.join()
        self.read()


class Life:
    """One process, from its start until the kill switch or its own end."""

    def __init__(self, project, switch, call, delay_us, stop_when=None):
        """With `stop_when`, it is a continuous sync that gets SIGTERM once that is true."""
        arguments = ["sync", "--output", "json", "--log", "debug"]
        arguments += [] if stop_when else ["--once"]
        with start_doomed(project, switch, arguments, call, delay_us) as process:
            try:
                if stop_when:
                    eventually(lambda: process.poll() is not None or stop_when())
                    process.terminate()
                self.stdout, self.stderr = process.communicate(timeout=120)
            finally:
                process.kill()
        assert process.returncode in (0, -signal.SIGKILL), self.stderr
        self.is_complete = process.returncode == 0
        self.was_working = not self.is_complete and "sync_complete" not in self.stdout + self.stderr
        self.calls = traced_calls(project)

    def place(self, follows_kill):
        """Where the kill fell."""
        if self.stderr.count("upkeep begins") > self.stderr.count("upkeep ends"):
            return "upkeep"
        has_new_work = any(
            "/segments/" in path and (call == "write" or path.startswith("PUT "))
            for _, call, path in self.calls
        )
        if follows_kill and not has_new_work:
            return "recovery"
        _, call, path = self.calls[-1]
        if "/segments" in path:
            return "reclaim" if call == "remove" or path.startswith("DELETE ") else "segment"
        if path == "POST /":
            return "DynamoDB or Glue"
        return "journal" if "/.skippr/" in path else "sink"


class Loop:
    """Adds to the source and starts syncs, most of which it kills."""

    def __init__(self, source, reader, switch, after_life):
        self.source = source
        self.reader = reader
        self.switch = switch
        self.after_life = after_life
        self.rng = source.rng
        self.places = Counter()
        self._kills_in_a_row = 0
        #: For each single sync that ran to its end, the time of each of its calls.
        self._timelines = []

    def kill(self, times):
        while self.places.total() < times:
            # Work must not pile up faster than killed runs get it done.
            is_fresh = self._kills_in_a_row == 0 or self.rng.random() < 0.25
            if is_fresh:
                self.source.add()
            call, delay_us = self._choose_point()
            if is_fresh and self.rng.random() < 0.2:
                self._live(call, 0, self.reader.has_everything)
            else:
                self._live(call, delay_us)

    def finish(self):
        assert self._live(call=0, delay_us=0).is_complete

    def _choose_point(self):
        """Either a call, or a moment, of a run like the longest of the last few."""
        if not self._timelines:
            return self.rng.randint(1, 150), 0
        times = max(self._timelines[-3:], key=len)
        if self.rng.random() < 0.5:
            return self.rng.randint(1, len(times)), 0
        moment = self.rng.uniform(times[0], times[-1])
        call = bisect.bisect(times, moment)
        return call, int(moment - times[call - 1])

    def _live(self, call, delay_us, stop_when=None):
        life = Life(self.source.project, self.switch, call, delay_us, stop_when)
        if life.was_working:
            self.places[life.place(follows_kill=self._kills_in_a_row > 0)] += 1
        if life.is_complete and not stop_when:
            self._timelines.append([int(call[0]) for call in life.calls])
        self._kills_in_a_row = 0 if life.is_complete else self._kills_in_a_row + 1
        self.after_life(life)
        self.reader.read()
        assert self.reader.has_everything() or not life.is_complete
        return life
