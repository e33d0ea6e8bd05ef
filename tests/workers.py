"""A scheduler that stands in for Ray, in this process, so that it can misbehave on purpose."""

import threading

from project import Project
from skippr import _native

COUNTS = ("read", "total_rows", "deadlettered", "filtered", "delivered", "rejected", "pending")


def sync_on_workers(project, task_bytes, *, slots=3, perform=None):
    """Returns the counts. `perform` is given each task, and returns its outcome."""
    perform = perform or _native.run_task
    workers = _native.Workers(slots, task_bytes)

    def schedule():
        while order := workers.next_order():
            ticket, task = order
            try:
                if task is not None:
                    workers.finish(ticket, perform(task))
            except BaseException as error:
                workers.fail(ticket, repr(error), "")

    threads = [threading.Thread(target=schedule) for _ in range(2)]
    for thread in threads:
        thread.start()
    try:
        return project.session()._native.sync_on(workers)
    finally:
        workers.close()
        for thread in threads:
            thread.join()


def twice(task):
    """As a scheduler does when it takes a slow task for lost."""
    _native.run_task(task)
    return _native.run_task(task)


class Twins:
    """Two projects with the same files: one synced locally, and the other on workers."""

    def __init__(self, root):
        self.local, self.spread = self.both = Project(root / "local"), Project(root / "spread")

    def configure(self, **settings):
        for project in self.both:
            project.configure(deadletters=True, **settings)

    def write(self, name, content, mode="wb"):
        for project in self.both:
            project.write(name, content, mode)

    def sync(self, task_bytes, **options):
        expected = self.local.session().sync(once=True)
        counts = sync_on_workers(self.spread, task_bytes, **options)
        assert [counts[key] for key in COUNTS] == [expected[key] for key in COUNTS]
        self.compare()

    def compare(self):
        assert _contents(self.spread) == _contents(self.local)
        assert self.spread.session().verify()["ok"]


def _contents(project):
    """The tables as SQL has them, and the deadletters with their places."""
    session = project.session()
    tables = {}
    for name in session.query("SHOW PIPELINE p")["table"].to_pylist():
        if name and not name.startswith("_dl_"):
            table = session.df(name)
            tables[name] = table.schema, sorted(map(repr, table.to_pylist()))
    places = [(row["id"], row["error"], row["offset_pos"]) for row in project.deadletters()]
    return tables, places
