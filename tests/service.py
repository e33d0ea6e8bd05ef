"""A continuous sync, run as a service manager would run it."""

import itertools
import json
import signal
import time

_numbers = itertools.count()


def eventually(check, seconds=90):
    """Returns the first true result of `check`. The limit only ends a test that has hung."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.1)
    return result


class Service:
    """`skipprd sync`, killed when the block ends if it is still running."""

    def __init__(self, project, *arguments, **options):
        number = next(_numbers)
        self._events = project.root / f"events-{number}.log"
        self._messages = project.root / f"messages-{number}.log"
        with self._events.open("w") as events, self._messages.open("w") as messages:
            self.process = project.start(
                "sync", "--output", "json", *arguments, stdout=events, stderr=messages, **options
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def stderr(self):
        return self._messages.read_text()

    def events(self, name):
        whole_lines = self._events.read_text().split("\n")[:-1]
        return [event for event in map(json.loads, whole_lines) if event["event"] == name]

    def until(self, check):
        """Waits for `check`, while the sync runs."""

        def alive_and_true():
            assert self.process.poll() is None, self.stderr
            return check()

        return eventually(alive_and_true)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self, status=0):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(timeout=60) == status, self.stderr
