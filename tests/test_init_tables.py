"""The tables that `skipprd init` chooses for a folder."""

import gzip
import io
import json
import os
import uuid

import pyarrow
import pyarrow.parquet
import pytest
import yaml

from folder_files import workbook, zipped
from project import lines

SALE = "id,amount\n1,5\n"
CUSTOMER = "id,email\n1,a@example.com\n"
PERSON = "id,name,email,city\n1,Ada,a@example.com,Leeds\n"
LOOKUP = "id,name\n1,x\n"
TOWNS = ["bath", "derby", "hull", "leeds", "paris", "rome"]


def parquet_sale():
    pyarrow.parquet.write_table(pyarrow.table({"id": [1], "amount": [5]}), buffer := io.BytesIO())
    return buffer.getvalue()


def init(project, files):
    """Returns what it said. The pipeline is named `shop`."""
    project.config_file.unlink()
    for name, content in files.items():
        project.write(name, content)
    return project.run("init", "in", "--pipeline", "shop").stderr


def entries(project):
    config = yaml.safe_load(project.config_file.read_text())
    return config["data_sources"]["files"]["File"].get("tables", {})


def columns(project):
    shown = json.loads(project.run("metadata", "show").stdout)["namespaces"]
    return {table["namespace"]: [field["name"] for field in table["fields"]] for table in shown}


def loaded(project, status=0):
    """Syncs, and counts the rows of each table."""
    project.sync(status=status)
    counts = " UNION ALL ".join(
        f"""SELECT '{name}', count(*) AS n FROM shop."{name}" """ for name in columns(project)
    )
    return dict(project.query(counts))


# The files, the rows of each table, and then later files and the table that each must go to.
FOLDERS = {
    "dates and case": (
        {"sales_2031-01.csv": SALE, "Sales_2031-02.CSV": SALE, "customers.csv": CUSTOMER},
        {"sales": 2, "customers": 1},
        {"sales_2031-03.csv": "sales", "sales_2031-04.csv.gz": "sales"},
    ),
    "a name that begins another": (
        {
            "sales_2031-01.csv": SALE,
            "sales_returns_2031-01.csv": SALE,
            "order.csv": "id,placed\n1,x\n",
            "order_items.csv": "order_id,sku\n1,x\n",
        },
        {"sales": 1, "sales_returns": 1, "order": 1, "order_items": 1},
        {"sales_2031-02.csv": "sales", "sales_returns_2031-02.csv": "sales_returns"},
    ),
    "a name that ends another": (
        {"2031-01 sales.csv": SALE, "2031-01 lost sales.csv": CUSTOMER},
        {"sales": 1, "lost_sales": 1},
        {"2031-02 sales.csv": "sales"},
    ),
    "months by name": (
        {"sales_jan.csv": SALE, "sales_February.csv": SALE, "sales_leads.csv": CUSTOMER},
        {"sales": 2, "sales_leads": 1},
        {"sales_march.csv": "sales"},
    ),
    "a file that gains a date": (
        {"sales.csv": SALE, "customers.csv": CUSTOMER},
        {"sales": 1, "customers": 1},
        {"sales_2031-02.csv": "sales"},
    ),
    "signs of patterns and references": (
        {"sales [eu] 1.csv": SALE, "who?*.csv": CUSTOMER, "${HOME}\\, x.csv": LOOKUP},
        {"sales_eu": 1, "who": 1, "home_x": 1},
        {"sales [eu] 2.csv": "sales_eu"},
    ),
    "digits that belong to a word": (
        {"co2.csv": SALE, "b2b_leads.csv": CUSTOMER, "part.csv": LOOKUP},
        {"co2": 1, "b2b_leads": 1, "part": 1},
        {},
    ),
    "like names with unrelated columns": (
        {"report_1.csv": SALE, "report_2.csv": CUSTOMER, "x1.csv": LOOKUP},
        {"report_1": 1, "report_2": 1, "x1": 1},
        {},
    ),
    "a series that drifts": (
        {"sales_2030.csv": SALE, "sales_2031.csv": "id,total,tax\n2,3,4\n", "staff.csv": PERSON},
        {"sales": 2, "staff": 1},
        {},
    ),
    "names that say nothing": (
        {
            **dict.fromkeys(["jan.csv", "north.csv", "emea.csv", "2031-01.csv"], SALE),
            f"{uuid.UUID(int=7**45)}.csv": SALE,
            "part-0000.snappy.parquet": parquet_sale(),
            "customers.csv": CUSTOMER,
        },
        {"shop": 6, "customers": 1},
        {"feb.csv": "shop", "york.csv": "shop"},
    ),
    "slices that are known": (
        {"sales_north.csv": SALE, "sales_eu.csv": SALE, "sales_return.csv": SALE},
        {"sales": 2, "sales_return": 1},
        {"sales_eu_2031.csv": "sales"},
    ),
    "many slices with a common start": (
        {f"sales_{town}.csv": SALE for town in TOWNS} | {"customers.csv": CUSTOMER},
        {"sales": 6, "customers": 1},
        {"sales_york.csv": "sales"},
    ),
    "different things with like columns": (
        {"country.csv": LOOKUP, "colour.csv": LOOKUP, "staff.csv": PERSON, "suppliers.csv": PERSON},
        {"country": 1, "colour": 1, "staff": 1, "suppliers": 1},
        {},
    ),
    "a folder of unrelated files": (
        {
            "eu/sales_1.csv": SALE,
            "eu/customers.csv": CUSTOMER,
            "us/sales_1.csv": SALE,
            "us/staff.csv": PERSON,
        },
        {"eu_sales": 1, "customers": 1, "us_sales": 1, "staff": 1},
        {"us/sales_2.csv": "us_sales"},
    ),
    "tables two folders down": (
        {"db/sales/day=1/part-0.csv": SALE, "db/customers/data.csv": CUSTOMER},
        {"sales": 1, "customers": 1},
        {"db/sales/day=2/part-0.csv": "sales"},
    ),
    "files beside their folder": (
        {"sales/2030.csv": SALE, "sales_2031.csv": SALE, "old/sales_2029.csv": CUSTOMER},
        {"sales": 2, "old": 1},
        {"sales_2032.csv": "sales"},
    ),
    "archives": (
        {"dump_2031-01.zip": zipped({"sales.csv": SALE, "more/customers.csv": CUSTOMER})},
        {"sales": 1, "customers": 1},
        {"dump_2031-02.zip": "sales"},
    ),
    "workbooks": (
        {
            "stock_1.xlsx": workbook(Jan=[1]),
            "stock_2.xlsx": workbook(Feb=[2]),
            "plans.xlsx": workbook(Near=[3], Far=[4, 5]),
            "plans_far.csv": SALE,
        },
        {"stock": 2, "plans_near": 1, "plans_far": 2, "plans_far_2": 1},
        {},
    ),
}


def later_sale(name, number):
    text = f"id,amount\n{number},7\n".encode()
    if name.endswith(".zip"):
        return zipped({"sales.csv": text})
    return gzip.compress(text) if name.endswith(".gz") else text


@pytest.mark.parametrize(("files", "tables", "later"), FOLDERS.values(), ids=FOLDERS)
def test_init_discover_and_sync_agree_on_the_tables(project, files, tables, later):
    said = init(project, files)
    assert [line.split()[0] for line in said.splitlines() if line.startswith("  ")] == sorted(
        tables
    )
    project.run("discover")
    discovered = columns(project)
    for number, name in enumerate(later, start=2):
        project.write(name, later_sale(name, number))
    added = list(later.values())
    assert loaded(project) == {name: rows + added.count(name) for name, rows in tables.items()}
    assert columns(project) == discovered


@pytest.mark.parametrize(
    ("files", "tables"),
    [
        ({"sales_1.csv": SALE, "sales_2.csv": SALE}, {"shop": 2}),
        ({"sales/hull.csv": SALE, "sales/york.csv": "id,amount,note\n2,3,x\n"}, {"sales": 2}),
        ({f"{town}.csv": SALE for town in TOWNS}, {"shop": 6}),
        ({"day=1/part-0.csv": SALE, "day=2/part-0.csv": SALE}, {"shop": 2}),
        ({"book.xlsx": workbook(Near=[1], Far=[2])}, {"near": 1, "far": 1}),
        (
            {"sales/day=1/a.csv": SALE, "sales/backfills.csv": SALE, "people/all.csv": PERSON},
            {"sales": 2, "people": 1},
        ),
    ],
)
def test_where_the_usual_rule_is_right_there_is_no_entry(project, files, tables):
    init(project, files)
    assert entries(project) == {}
    assert loaded(project) == tables


@pytest.mark.parametrize(
    "names",
    [
        {"customer.csv": "customer", "supplier.csv": "supplier"},
        {"kunde.csv": "kunde", "lieferant.csv": "lieferant"},
        {"dim_owner.csv": "dim_owner", "dim_tenant.csv": "dim_tenant"},
        {"sales_orders.csv": "sales_orders", "purchase_orders.csv": "purchase_orders"},
        {"db/owner.csv": "owner", "db/tenant.csv": "tenant"},
        {"crm/customers.csv": "customers", "crm/staff.csv": "staff"},
        {"db/owner/export.csv": "owner", "db/tenant/export.csv": "tenant"},
    ],
    ids=" ".join,
)
def test_different_things_with_the_same_columns_stay_apart(project, names):
    init(project, dict.fromkeys(names, PERSON))
    assert loaded(project) == dict.fromkeys(names.values(), 1)


def test_a_folder_needs_no_entry_beside_files_that_do(project):
    init(project, {"sales/a.csv": SALE, "customers.csv": CUSTOMER})
    assert list(entries(project)) == ["customers"]
    assert "warning" not in project.sync()["stderr"]


def test_unrelated_files_get_a_table_each(project):
    init(project, {f"set{n}.csv": f"id,name,own_{n}\n1,x,2\n" for n in range(67)})
    assert project.sync()["total_rows"] == 67
    assert set(columns(project)) == {f"set{n}" for n in range(67)}


def test_only_some_of_very_many_files_are_opened(project):
    said = init(project, {"staff.csv": PERSON} | {f"sales_{n}.csv": SALE for n in range(1200)})
    assert "1,200 files: sales_[0-9]*\n" in said
    assert "Placed 1,184 files by name alone" in said


def test_envelopes_are_unwrapped_and_typed_json_is_read(project):
    said = init(
        project,
        {
            "trail_1.json": '{"Records": []}',
            "trail_2.json": '{"Records": [{"event": "a"}, {"event": "b"}]}',
            "page.json": '{"count": 1, "next": null, "data": [{"sku": "x"}]}',
            "places.json": '{"type": "FeatureCollection", "features": [{"n": 1}, {"n": 2}]}',
            "mongo.json": lines({"big": 1}, {"big": {"$numberLong": "5"}}),
            "dynamo/a.json": lines({"Item": {"size": {"N": "5"}}}),
        },
    )
    assert "record_field_path: Records\n" in said
    assert "json_types: mongodb\n" in said
    assert "beside the records: count, next\n" in said
    assert loaded(project) == {"trail": 2, "page": 1, "places": 2, "mongo": 2, "dynamo": 1}
    assert project.query("SELECT sum(big)::INT FROM shop.mongo") == [[6]]
    assert project.query("SELECT size FROM shop.dynamo") == [[5]]


def test_later_files_with_random_names_are_read_like_the_first(project):
    def export(region, trail_id, item_id):
        trail = f"aws/{region}/12_CloudTrail_{region}_20310101T0000Z_{trail_id}.json"
        return {
            trail: lines({"Records": [{"event": "a"}, {"event": "b"}]}),
            f"ddb/0169-2d8752fd/data/{item_id}.json": lines({"Item": {"size": {"N": "5"}}}),
        }

    others = {
        "aws/12_CloudTrail-Digest_eu-west-1.json": lines({"account": 1}),
        "ddb/0169-2d8752fd/manifest.json": lines({"items": 1}),
    }
    init(project, others | export("eu-west-1", "Mu0KsOhtH1ar15ZZ", "ka2sswm5ha6uhe2dsxl2uxqjcy"))
    for name, text in export("us-east-1", "aB3dE5gH7jK9mN1p", "pq5rt2yvna7kd3mz6xwe4hbjuc").items():
        project.write(name, text)
    assert loaded(project) == {"cloud_trail": 4, "cloud_trail_digest": 1, "ddb": 2, "manifest": 1}
    assert project.query("SELECT size FROM shop.ddb") == [[5], [5]]


def test_an_envelope_that_is_still_empty_is_known_by_its_key(project):
    init(project, {"page_1.json": '{"data": [], "next": null}'})
    project.write("page_2.json", '{"data": [{"n": 1}, {"n": 2}]}')
    assert loaded(project) == {"shop": 2}


def test_a_part_whose_first_row_looks_like_a_header_gets_no_table_of_its_own(project):
    init(project, {"o/part-0.csv": "ann,7\nal,5\n", "o/part-1.csv": "bob,lots\ncy,6\ndi,8\n"})
    assert entries(project) == {}
    assert "`header`" in project.sync(status=1)["stderr"]


@pytest.mark.parametrize(
    "text",
    [
        *(
            lines({**own, "items": [{"sku": "a"}, {"sku": "b"}]})
            for own in (
                {"id": 1},
                {"status": "paid"},
                {"total": 12.5},
                {"credit_limit": 5},
                {"metadata": {"shop": "Hull"}},
            )
        ),
        lines(*[{"status": "paid", "total": 3, "items": [{"sku": "a"}, {"sku": "b"}]}] * 2),
        lines({"items": [{"sku": "a"}, {"sku": "b"}]}, {"id": 2, "items": []}),
    ],
)
def test_a_record_that_has_a_list_stays_whole(project, text):
    assert "record_field_path" not in init(project, {"orders.json": text})
    assert loaded(project) == {"shop": text.count("\n")}


def test_it_says_what_is_skipped_and_what_would_be_refused(project):
    latin = "id,town\n1,Orléans\n".encode("latin-1")
    said = init(project, {"README.md": "Hello", "towns.csv": latin, "sales.csv": SALE})
    assert "skipped 1 file that holds no data: in/README.md" in said
    refusal = said.partition("A sync would refuse")[2]
    assert "in/towns.csv" in refusal
    assert "`encoding`" in refusal
    assert all(list(entry) == ["glob"] for entry in entries(project).values())
    shown = project.run("discover", status=1)
    assert "amount" in shown.stdout + shown.stderr
    assert loaded(project, status=1) == {"sales": 1}


def test_odd_names_are_matched_and_shown_as_safe_text(project):
    odd = {"red\x1b[31m\nink.csv": SALE, os.fsdecode(b"caf\xe9.csv"): CUSTOMER}
    said = init(project, {**odd, "bad\x1b\nname.zip": "PK\x03\x04", "Äpfel.csv": LOOKUP})
    assert "\x1b" not in said
    assert "bad\\x1b\\nname.zip" in said
    assert loaded(project, status=1) == {"red_m_ink": 1, "caf_xe9": 1, "äpfel": 1}


def test_skipprs_folders_are_added_to_gitignore(project):
    (project.root / ".gitignore").write_text("/lake/\n*.log")
    init(project, {"sales.csv": SALE})
    assert (project.root / ".gitignore").read_text() == "/lake/\n*.log\n/.skippr/\n/deadletters/\n"
