"""Archives and workbooks for tests of what a folder holds, and how to follow a hint."""

import io
import re
import tarfile
import warnings
import zipfile

import openpyxl


def _pairs(members):
    pairs = members.items() if isinstance(members, dict) else members
    return [(name, text.encode() if isinstance(text, str) else text) for name, text in pairs]


def zipped(members, method=zipfile.ZIP_DEFLATED):
    """`members` is a dict of contents by name, or pairs of them."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of names that repeat
        for name, content in _pairs(members):
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()


def tarred(members, compression="", format=tarfile.PAX_FORMAT):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}", format=format) as archive:
        for name, content in _pairs(members):
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def workbook(**sheets):
    """Each sheet gets a column `n` with these numbers, or stays blank if there are none."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, values in sheets.items():
        sheet = book.create_sheet(name)
        for value in ["n", *values] if values else []:
            sheet.append([value])
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def csv_of(*values):
    return "n\n" + "".join(f"{value}\n" for value in values)


def tables(project):
    """The sorted column `n` of each table that has rows."""
    session = project.session()
    names = set(session.query("SHOW PIPELINE p")["table"].to_pylist())
    return {
        name: sorted(session.df(name)["n"].to_pylist())
        for name in names
        if name and not name.startswith("_dl_") and session.df(name).num_rows
    }


def follow_hint(project, stderr):
    project.run(*re.search(r"`skipprd ([^`]+)`", stderr)[1].split())
