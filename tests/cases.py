# ruff: noqa: E501
"""Small inputs with their right results under docs/data-rules.md. test_cases.py runs them."""

import bz2
import gzip
from dataclasses import dataclass, field

import pyarrow

from project import lines, numbered


@dataclass
class Case:
    """Each run writes its files and syncs. After the last, `sql` gives `rows`, in any order that it leaves open."""

    name: str
    runs: list
    sql: str
    rows: list
    pipeline: dict = field(default_factory=dict)
    source: dict = field(default_factory=dict)
    deadletters: int = 0
    failing_runs: tuple = ()
    mentions: str = ""  # In a warning or an error of some run.


def zstd(text):
    return pyarrow.compress(text.encode(), "zstd", asbytes=True)


def damaged(packed, at):
    return packed[:at] + bytes([packed[at] ^ 0x55]) + packed[at + 1 :]


COUNT = "select count(*), count(distinct n) from p.t"
ALL = "select * from p.t"
AS_TEXT = "select columns(*)::varchar from p.t"
TYPES = "select column_name, column_type from (describe p.t)"
PRICES = "select id, town, price from p.t order by id"
CLEAN = [[1, "Malmö", 12.5], [2, "Köln", 7.25]]
PACKED = gzip.compress(numbered(5000).encode())
SAMPLE = 10_000
MERGE = {"write_policy": "merge_by_key", "primary_key": ["sku"]}

# fmt: off
CASES = [
    # Numbers
    Case("number-beyond-64-bits", [{"a.csv": "ref\n70000000000000000001\n70000000000000000002\n"}],
         "select ref::varchar from p.t order by 1", [["70000000000000000001"], ["70000000000000000002"]]),
    Case("number-long-fraction", [{"a.json": '{"amt":31415926535897932.3846}\n'}],
         "select amt > 3e16, amt_exact from p.t", [[True, "31415926535897932.3846"]]),
    Case("number-declared-decimal", [{"a.csv": "id,amt\n1,31415926535897932.3846\n2,lots\n"}],
         "select amt::varchar, typeof(amt) from p.t", [["31415926535897932.3846", "DECIMAL(24,4)"]],
         pipeline={"columns": {"amt": "decimal(24,4)"}}, deadletters=1),
    Case("number-leading-zero", [{"a.csv": "branch\n4410\n0093\n93\n"}],
         "select branch from p.t order by 1", [["0093"], ["4410"], ["93"]]),
    Case("number-id-is-not-a-time", [{"a.json": lines({"id": 1700000000})}],
         "select id, typeof(id) from p.t", [[1700000000, "BIGINT"]]),
    Case("number-nan", [{"a.json": '{"x":1.5}\n{"x":NaN}\n{"x":-Infinity}\n'}],
         "select count(x), count(*) filter (isnan(x)), count(*) filter (isinf(x)) from p.t", [[3, 1, 1]]),
    # Drift
    Case("drift-key-after-sample", [{"a.json": numbered(SAMPLE + 500) + lines({"n": -1, "coupon": "Z9"})}],
         "select count(*), max(coupon) from p.t", [[SAMPLE + 501, "Z9"]]),
    Case("drift-fraction-after-sample", [{"a.json": '{"qty":4}\n' * (SAMPLE + 500) + '{"qty":4.25}\n'}],
         "select max(qty), count(qty) from p.t", [[4.25, SAMPLE + 501]]),
    Case("drift-widens-as-one-column", [{"a.json": lines({"kg": 12})}, {"b.json": lines({"kg": 12.75})}],
         "select sum(kg) from p.t", [[24.75]]),
    Case("drift-widening-would-round", [{"a.json": lines({"k": 2**53 + 1})}, {"b.json": lines({"k": 0.5})}],
         ALL, [[2**53 + 1]], failing_runs=(1,), mentions="ALTER COLUMN k TYPE DECIMAL"),
    Case("drift-sibling", [{"a.json": lines({"price": 2.5})}, {"b.json": lines({"price": "ask"})}],
         "select max(price), max(price_string) from p.t", [[2.5, "ask"]], mentions="price_string"),
    Case("drift-null-only-is-selectable", [{"a.json": lines({"id": 1, "closed_on": None})}],
         "select id, closed_on from p.t", [[1, None]]),
    Case("drift-null-then-date", [{"a.json": lines({"id": 1, "d": None})}, {"b.json": lines({"id": 2, "d": "2031-01-09"})}],
         "select count(*), max(d)::varchar, typeof(max(d)) from p.t", [[2, "2031-01-09", "DATE"]]),
    Case("drift-empty-then-filled", [{"a.json": lines({"id": 1, "opts": {}, "tags": []})},
                                     {"b.json": lines({"id": 2, "opts": {"a": 1}, "tags": [8]})}],
         "select id, opts.a, tags[1] from p.t order by id", [[1, None, None], [2, 1, 8]]),
    Case("drift-member-inside-list", [{"a.json": lines({"id": 1, "xs": [{"a": 1, "c": 3}]})},
                                      {"b.json": lines({"id": 2, "xs": [{"a": 1, "b": 2, "c": 3}]})}],
         "select xs[1].b, xs[1].c from p.t order by id", [[None, 3], [2, 3]]),
    Case("drift-mixed-array", [{"a.json": lines({"v": [3, "three", None, {"k": 3}]})}],
         "select json(v)::varchar from p.t", [['[3,"three",null,{"k":3}]']]),
    Case("drift-unbounded-keys", [{"a.json": lines(*({"m": {f"u{i}": i}} for i in range(5000)))}],
         "select count(*), max(json_extract(m, '$.u4999')::int) from p.t", [[5000, 4999]]),
    # Names
    Case("name-collision", [{"a.json": lines({"unit-cost": 1, "unit cost": 2, "Unit_Cost": 3})}],
         "select unit_cost, unit_cost_2, unit_cost_3 from p.t", [[1, 2, 3]]),
    Case("name-header-case-and-order", [{"a.csv": "Trip ID,fare\n1,5\n", "b.csv": "FARE,trip_id\n6,2\n"}],
         "select trip_id, fare from p.t order by 1", [[1, 5], [2, 6]]),
    Case("name-reserved", [{"a.json": lines({"order": 1, "group": 2})}],
         'select "order", "group" from p.t', [[1, 2]]),
    # Time
    Case("time-offsets", [{"a.json": lines({"t": "2031-03-04T09:00:00+05:30"}, {"t": "2031-03-04T03:30:00Z"})}],
         "select count(distinct t), min(t)::varchar from p.t", [[1, "2031-03-04 03:30:00+00"]]),
    Case("time-wall-clock", [{"a.json": lines({"t": "2031-03-30 02:15:00"})}],
         "select t::varchar, typeof(t) from p.t", [["2031-03-30 02:15:00", "TIMESTAMP"]]),
    Case("time-declared-epoch", [{"a.json": lines({"t": 1900000000654321})}],
         "select t::varchar from p.t", [["2030-03-17 17:46:40.654321+00"]], pipeline={"columns": {"t": "epoch_us"}}),
    Case("time-day-first", [{"a.csv": "id,d\n1,03/04/2031\n2,25/04/2031\n"}],
         "select d::varchar from p.t order by id", [["2031-04-03"], ["2031-04-25"]]),
    Case("time-ambiguous", [{"a.csv": "id,d\n1,03/04/2031\n2,05/06/2031\n"}],
         "select d from p.t order by id", [["03/04/2031"], ["05/06/2031"]], mentions="date_format"),
    # Files as people save them
    Case("csv-bom-crlf", [{"a.csv": "\ufeffid,town,price\r\n1,Malmö,12.5\r\n2,Köln,7.25"}], PRICES, CLEAN),
    Case("csv-utf16-tabs", [{"a.txt": "id\ttown\tprice\r\n1\tMalmö\t12.5\r\n2\tKöln\t7.25\r\n".encode("utf-16")}], PRICES, CLEAN),
    Case("csv-european-excel", [{"a.csv": "ID;Town;Price\r\n1;Malmö;12,5\r\n2;Köln;7,25\r\n".encode("cp1252")}], PRICES, CLEAN, source={"encoding": "windows-1252"}),
    Case("csv-title-and-blank-rows", [{"a.csv": "Price list,,\n\nid,town,price\n1,Malmö,12.5\n,,\n2,Köln,7.25\n\n"}], PRICES, CLEAN),
    Case("csv-na-is-a-country", [{"a.csv": "code,pop\nNA,NA\nNO,5\n"}],
         "select code, pop from p.t order by 1", [["NA", None], ["NO", 5]]),
    Case("csv-extra-cell", [{"a.csv": "n,w\n1,a\n2,b\n3,c,oops\n4,d\n"}], COUNT, [[3, 3]], deadletters=1),
    Case("json-bom-array", [{"a.json": '\ufeff[\n {"n": 1},\n {"n": 2}\n]'}], COUNT, [[2, 2]]),
    Case("json-concatenated", [{"a.json": '{"n":1}{"n":2,"s":"}{"} {\n  "n": 3\n}'}], COUNT, [[3, 3]]),
    Case("json-one-broken-line", [{"a.jsonl": '{"n":1}\n{"n":2,"s":"cut\n{"n":3}\n'}], COUNT, [[2, 2]], deadletters=1),
    Case("json-lone-surrogate", [{"a.jsonl": '{"s":"cut\\ud83e"}\n{"s":"ok\\ud83e\\udd8a"}\n'}],
         "select s from p.t", [["ok\U0001f98a"]], deadletters=1),
    Case("gzip-members", [{"a.json.gz": b"".join(map(gzip.compress, (b'{"n":1}\n', b"", b'{"n":2}\n')))}], COUNT, [[2, 2]]),
    # Progress
    Case("progress-rerun", [{"a.json": numbered(3)}, {}], COUNT, [[3, 3]]),
    Case("progress-file-grows", [{"a.csv": "n\n1\n"}, {"a.csv": "n\n1\n2\n"}], COUNT, [[2, 2]]),
    Case("progress-rewritten-same-size", [{"a.csv": "n\n1\n2\n"}, {"a.csv": "n\n7\n8\n"}], ALL, [[1], [2]], failing_runs=(1,), mentions="on_file_change"),
    Case("progress-rewritten-and-appended", [{"a.csv": "n\n1\n2\n"}, {"a.csv": "n\n7\n8\n"}], COUNT, [[4, 4]], source={"on_file_change": "append"}),
    Case("progress-late-file", [{"m.json": lines({"n": 1})}, {"a.json": lines({"n": 2})}], COUNT, [[2, 2]]),
    Case("progress-truncated-then-mended", [{"a.json.gz": PACKED[: len(PACKED) // 2]}, {"a.json.gz": PACKED}],
         COUNT, [[5000, 5000]], failing_runs=(0,), mentions="a.json.gz"),
    Case("progress-grows-after-unterminated-row", [{"a.csv": "n\n1"}, {"a.csv": "n\n1\n2"}], COUNT, [[2, 2]]),
    Case("progress-last-row-goes-on", [{"a.csv": "n\n1"}, {"a.csv": "n\n12\n"}], "select n from p.t", [[12]]),
    Case("progress-last-row-is-corrected", [{"a.csv": "n\n1"}, {"a.csv": "n\n12\n"}], "select n from p.t", [[12]], source={"on_file_change": "replace"}),
    Case("progress-half-written-line", [{"a.json": '{"n":1}\n{"n":'}, {}, {"a.json": '{"n":1}\n{"n":2}\n'}], ALL, [[1], [2]], deadletters=1),
    Case("progress-gzip-gains-member", [{"a.gz": gzip.compress(b'{"n":1}\n')}, {"a.gz": gzip.compress(b'{"n":1}\n') + gzip.compress(b'{"n":2}\n')}], ALL, [[1], [2]]),
    Case("progress-file-shrinks", [{"a.json": numbered(3)}, {"a.json": numbered(1)}], COUNT, [[1, 1]], source={"on_file_change": "replace"}),
    Case("progress-change-fails", [{"a.json": numbered(2)}, {"a.json": numbered(9, 5), "b.json": numbered(3, 2)}], COUNT, [[3, 3]],
         source={"on_file_change": "fail"}, failing_runs=(1,), mentions="a.json"),
    Case("progress-header-then-rows", [{"a.csv": "n\n"}, {"a.csv": "n\n1\n"}], ALL, [[1]]),
    Case("progress-array-gains-element", [{"a.json": '[{"n":1}]'}, {"a.json": '[{"n":1},{"n":2}]'}], COUNT, [[2, 2]]),
    Case("progress-array-being-written", [{"a.json": '[{"n":1},\n'}, {"a.json": '[{"n":1},\n{"n":2}]'}], ALL, [[1], [2]], mentions="cut short"),
    # Files that cannot be read
    Case("wrong-file", [{"a.json": "hello\nworld\n", "b.json": numbered(2)}, {}, {"a.json": numbered(3, 2)}], COUNT, [[3, 3]], failing_runs=(0, 1), mentions="a.json"),
    Case("wrong-format-is-named", [{"a.xlsx": b"PK\x03\x04rest", "b.json": numbered(1)}], COUNT, [[1, 1]], failing_runs=(0,), mentions="`exclude`"),
    Case("wrong-format-excluded", [{"a.xlsx": b"PK\x03\x04rest", "old/c.json": numbered(9), "b.json": numbered(1)}], COUNT, [[1, 1]], source={"exclude": ["*.xlsx", "old"]}),
    Case("litter-is-skipped", [{"a.json": numbered(1), "_SUCCESS": "x", ".b.json": "x", "c.crc": "x", "d.tmp": "x", "e.part": "x", "f.json": "", ".git/g": "x"}], COUNT, [[1, 1]]),
    Case("gzip-bad-checksum", [{"a.json.gz": damaged(PACKED, len(PACKED) - 6), "b.json": numbered(1)}], COUNT, [[1, 1]], failing_runs=(0,), mentions="a.json.gz"),
    Case("gzip-damage-leaves-no-column", [{"a.json": numbered(1)}, {"b.gz": gzip.compress(b'{"ghost":1}\n' * 99_999)[:-4], "c.json": numbered(2, 1)}],
         ALL, [[0], [1]], failing_runs=(1,)),
    Case("zstd-frames", [{"a": zstd('{"n":1}\n{"n"') + zstd(":2}\n")}], ALL, [[1], [2]]),
    Case("zstd-truncated", [{"a.zst": zstd(numbered(5000))[:-9], "b.json": numbered(1)}], COUNT, [[1, 1]], failing_runs=(0,), mentions="truncated"),
    Case("bzip2-streams", [{"a.csv.bz2": bz2.compress(b"n\n1\n") + bz2.compress(b"2\n")}], ALL, [[1], [2]]),
    Case("format-from-content", [{"a.csv": '{"n":1}\n', "b.json": "n,m\n2,0\n", "c": "n\n3\n"}], COUNT, [[3, 3]]),
    # More JSON
    Case("json-last-duplicate-wins", [{"a.json": numbered(1)}, {"b.json": '{"n":"x","o":{"a":1},"n":2,"o":{"b":3}}\n'}], ALL, [[0, None], [2, {"b": 3}]]),
    Case("json-not-objects", [{"a.json": '[1,2]\n{"n":1}\n7\n"s"\nnull\n{"n":2}\n'}], COUNT, [[2, 2]], deadletters=4),
    Case("json-array-bad-elements", [{"a.json": '[{"n":1},7,"]",[{"n":9}],{"n":tru},{"n":2}]'}], ALL, [[1], [2]], deadletters=4),
    Case("json-array-broken-line", [{"a.json": '[\n{"n":1},\n{"n":9,\n{"n":2},\n{"s":"cut,\n{"n":3}\n]\n'}], ALL, [[1], [2], [3]], deadletters=2),
    Case("json-array-in-a-code-fence", [{"a.json": '```json\n[\n {"n":1}\n]\n```\n'}], ALL, [[1]], deadletters=2),
    Case("json-pretty-broken", [{"a.json": '{\n  "n": 1\n}\n{\n  "s": "cut,\n  "o": [\n    {"n": 9}\n  ]\n}\n{\n  "n": 2\n}\n'}], ALL, [[1], [2]], deadletters=1),
    Case("json-lines-cut-anywhere", [{"a.json": "".join(f'{{"n":{i}}}\n' + '{"a":[{"n":9},2],"b":{"c":"d"}}'[:i] + "\n" for i in range(1, 31)) + '{"n":0}'}],
         "select count(*), sum(n) from p.t", [[31, 465]], deadletters=30),
    Case("json-stray-text", [{"a.json": '{"n":9},"b":2}\n{"n":1}\n{"n":01}\n{"n":1.}\n{"n":1e}\n{"n":"a":"b"}\n{"n":1,}\n{"n":[1,]}\n{"n":1 2}\n'}], ALL, [[1]], deadletters=8),
    Case("json-invalid-utf8", [{"a.json": b'{"s":"\xf6"}\n{"s":"ok"}\n'}], ALL, [["ok"]], deadletters=1),
    Case("json-utf16", [{"a.json": '{"s":"\U0001f98a"}\r\n'.encode("utf-16") + '{"s":"\ud83e"}\r\n{"s":"ö"}'.encode("utf-16-le", "surrogatepass")}], ALL, [["\U0001f98a"], ["ö"]], deadletters=1),
    Case("json-escapes", [{"a.json": '{"a\\u0062":"\\u0000\\n\\"\\\\","c" : "" }\r{"ab":"/"}'}], ALL, [['\0\n"\\', ""], ["/", None]]),
    Case("json-only-empty-records", [{"a.json": "{}\n{}\n"}, {"b.json": numbered(1)}], "select count(*), count(n) from p.t", [[3, 1]]),
    Case("json-too-deep", [{"a.json": '{"n":1,"a":' + "[" * 64 + "]" * 64 + '}\n{"n":2}\n'}], ALL, [[2]], deadletters=1, mentions="max_nesting"),
    # More numbers
    Case("number-limits", [{"a.json": lines({"a": 2**63 - 1, "b": -(2**63), "c": 2**63, "d": 10**38 - 1, "e": 10**38})}],
         TYPES, [["a", "BIGINT"], ["b", "BIGINT"], ["c", "DECIMAL(38,0)"], ["d", "DECIMAL(38,0)"], ["e", "VARCHAR"]]),
    Case("number-widens-to-decimal", [{"a.json": lines({"k": 2**53 + 1})}, {"b.json": lines({"k": 2**70})}], AS_TEXT, [[str(2**53 + 1)], [str(2**70)]]),
    Case("number-large-but-exact-widens", [{"a.json": lines({"k": 2**60})}, {"b.json": lines({"k": 0.5})}], ALL, [[2.0**60], [0.5]]),
    Case("number-long-into-double", [{"a.json": lines({"k": 0.5}, {"k": 2**53 + 1})}], "select sum(k)::decimal(38,1)::varchar from p.t", [[f"{2**53 + 1}.5"]]),
    Case("number-out-of-range", [{"a.json": '{"x":1e999}\n{"x":1e-999}\n{"x":0.30000000000000004}\n'}], "select x_exact from p.t", [["1e999"], ["1e-999"], [None]]),
    Case("number-in-string", [{"a.json": lines({"x": 1}, {"x": "12.5"})}, {"b.json": lines({"x": "007"})}], ALL, [[1.0, None], [12.5, None], [None, "007"]]),
    Case("number-in-text-column", [{"a.json": '{"x":"a"}\n{"x":1.50}\n{"x":true}\n{"x":[1]}\n'}], ALL, [["a", None], ["1.50", None], ["true", None], [None, "[1]"]]),
    Case("number-rounded-in-list", [{"a.json": '{"v":[0.5,0.12345678901234567891]}\n'}], "select v[1], v_exact from p.t", [[0.5, "[0.5,0.12345678901234567891]"]]),
    # More drift
    Case("drift-widens-nested", [{"a.json": lines({"o": {"v": 1}, "xs": [2], "ys": [{"w": 3}]})}, {"b.json": lines({"o": {"v": 0.5}, "xs": [0.25], "ys": [{"w": 1.5}]})}],
         ALL, [[{"v": 1.0}, [2.0], [{"w": 3.0}]], [{"v": 0.5}, [0.25], [{"w": 1.5}]]]),
    Case("drift-siblings-by-type", [{"a.json": lines({"q": 1})}, {"b.json": lines({"q": True}, {"q": "x"}, {"q": {"a": 1}}, {"q": "2031-01-09"})}],
         "select column_name from (describe p.t)", [["q"], ["q_boolean"], ["q_string"], ["q_json"], ["q_date"]], mentions="MERGE COLUMN q_boolean INTO q"),
    Case("drift-sibling-name-taken", [{"a.json": lines({"q": 1, "q_string": "own"})}, {"b.json": lines({"q": "x"})}], ALL, [[1, "own", None], [None, None, "x"]]),
    Case("drift-list-misfit", [{"a.json": lines({"v": [1]})}, {"b.json": lines({"v": [2, "x"]}, {"v": 3})}], ALL, [[[1], None, None], [None, '[2,"x"]', None], [None, None, 3]]),
    Case("drift-keys-past-the-thousandth", [{"a.json": lines({"m": {f"k{i}": i for i in range(999)}})}, {"b.json": lines({"m": {"x": 1, "y": 2, "k5": 3}})}],
         "select m.x, m.k5, m_json from p.t", [[None, 5, None], [1, 3, '{"y":2}']]),
    Case("drift-text-that-opens-with-a-date", [{"a.json": lines({"s": "2031-01-09"}, {"s": "soon"}, {"s": "2031-02-30"})}], ALL, [["2031-01-09"], ["soon"], ["2031-02-30"]]),
    Case("contract-deadletter", [{"a.json": lines({"n": 1, "z": None})}, {"b.json": lines({"n": 2, "x": 1}, {"n": 0.5}, {"n": "a"}, {"n": 3, "z": "typed"})}],
         ALL, [[1, None], [3, "typed"]], pipeline={"on_schema_change": "deadletter"}, deadletters=3),
    Case("contract-spares-the-sample", [{"a.json": lines({"n": 1}, {"n": 3}, {"n": ["a"], "x": 2})}], ALL, [[1, None, None], [3, None, None], [None, 2, '["a"]']], pipeline={"on_schema_change": "fail"}),
    Case("contract-fail", [{"a.json": numbered(1)}, {"b.json": lines({"n": 1, "x": 1})}], ALL, [[0]], pipeline={"on_schema_change": "fail"}, failing_runs=(1,), mentions="b.json: line 1"),
    Case("declared-types", [{"a.csv": 'a,b,c,d,e\n007,TRUE,"{""k"":1}",2031-01-09,1900000000.5\n4.5,false,x,2031-01-09,0\n'}],
         AS_TEXT, [["7", "true", '{"k":1}', "2031-01-09 00:00:00", "2030-03-17 17:46:40.5+00", None]], deadletters=1,
         pipeline={"columns": {"a": "long", "b": "boolean", "c": "json", "d": "timestamp", "e": "epoch_s", "absent": "date"}}),
    Case("declared-decimal-never-rounds", [{"a.json": '{"o":{"x":1.25e1}}\n{"o":{"x":1.005}}\n{"o":{"x":1000}}\n{"o":{"x":"-0.10"}}\n'}],
         "select o.x::varchar from p.t", [["12.50"], ["-0.10"]], pipeline={"columns": {"o.x": "decimal(5,2)"}}, deadletters=2),
    Case("declared-late-column", [{"a.json": numbered(1)}, {"b.json": lines({"o": {"zip": 1234}})}], "select o.zip from p.t", [[None], ["1234"]], pipeline={"columns": {"o.zip": "string"}}),
    Case("key-never-widens", [{"a.json": lines({"id": 1})}, {"b.json": lines({"id": 1.5}, {"id": "A"}, {"id": 2})}], ALL, [[1], [2]], pipeline={"primary_key": ["id"], "write_policy": "append"}, deadletters=2),
    # More names and times
    Case("name-shared-until-met", [{"a.json": lines({"userId": 1}, {"user_id": 2}, {"user_id": 4, "userId": 3})}, {"b.json": lines({"user_id": 5})}],
         ALL, [[1, None], [2, None], [3, 4], [None, 5]], mentions="user_id_2"),
    Case("name-scripts-and-symbols", [{"a.json": lines({"Größe": 1, "価格": 2, "_id": 3, "id": 4, "": 5, "a\"; drop table t; --": 6, "HTTPCode": 7})}],
         "select column_name from (describe p.t)", [["größe"], ["価格"], ["_id"], ["id"], ["column"], ["a_drop_table_t"], ["http_code"]]),
    Case("name-repeated-header", [{"a.csv": "a,a,,A,\n1,2,3,4,\n"}], "select a, a_2, column_3, a_3 from p.t", [[1, 2, 3, 4]]),
    Case("time-nanoseconds-are-counted", [{"a.json": lines({"t": "1969-12-31T23:59:59.9999999Z"})}], AS_TEXT, [["1969-12-31 23:59:59.999999+00"]], mentions="cut from 1 time"),
    Case("time-zoned-and-not", [{"a.json": lines({"t": "2031-03-04T09:00:00Z"}, {"t": "2031-03-04T09:00"})}], TYPES, [["t", "TIMESTAMP WITH TIME ZONE"], ["t_timestamp", "TIMESTAMP"]]),
    Case("time-format-option", [{"a.csv": "d\n03/04/2031\n"}], AS_TEXT, [["2031-03-04"]], source={"date_format": "%m/%d/%Y"}),
    Case("time-as-spreadsheets-write-it", [{"a.csv": 'a,b\n3/25/2031 9:05 PM,"Mar 4, 2031"\n'}, {"b.csv": "a\n3/4/2031 12:00 AM\n"}],
         AS_TEXT, [["2031-03-25 21:05:00", "2031-03-04"], ["2031-03-04 00:00:00", None]]),
    # More CSV
    Case("csv-sep-line-and-cr", [{"a.csv": "sep=|\rid|town|price\r1|Malmö|12.5\r2|Köln|7.25\r"}], PRICES, CLEAN),
    Case("csv-padding", [{"a.csv": ' id , town ,price,\n 1 , "Malmö" , 12.5,\n2,Köln,"7.25",\n'}], ALL, CLEAN),
    Case("csv-quotes", [{"a.csv": 'a,b\n"x,""y""\r\nz",""\n5" nail,\n'}], ALL, [['x,"y"\r\nz', ""], ['5" nail', None]]),
    Case("csv-unclosed-quote", [{"a.csv": 'n,s\n1,"a"\n9,"cut\n2,"b"\n9,"cut\n3,c\n'}], "select n from p.t", [[1], [2], [3]], deadletters=2),
    Case("csv-short-row", [{"a.csv": "a,b,c\n1\n2,3,4\n5,6,7\n"}], ALL, [[1, None, None], [2, 3, 4], [5, 6, 7]]),
    Case("csv-mixed-is-text", [{"a.csv": "a,b,c,d\n1,1,+44,tRuE\nx,2.5,5,FALSE\nNULL,N/A,\\N,na\n"}], ALL, [["1", 1.0, "+44", True], ["x", 2.5, "5", False], ["NULL", None, "\\N", None]]),
    Case("csv-misfit-after-sample", [{"a.csv": "n\n1\n"}, {"b.csv": "n\n007\n"}], ALL, [[1, None], [None, "007"]]),
    Case("csv-thousands", [{"a.csv": 'a;b;c\n"1,234.5";1.234,5;1 234\n2;3;4\n'}], ALL, [[1234.5, 1234.5, 1234], [2.0, 3.0, 4]]),
    Case("csv-ambiguous-number", [{"a.csv": "a;b\n1,234;x\n"}], ALL, [["1,234", "x"]], mentions="decimal_separator"),
    Case("csv-points-among-commas", [{"a.csv": "a;b\n1.234;0,5\n"}], ALL, [[1234, 0.5]]),
    Case("csv-separator-option", [{"a.csv": "a;b\n1,234;1.234\n"}], ALL, [[1.234, 1234]], source={"decimal_separator": ","}),
    Case("csv-title-as-wide-as-the-table", [{"a.csv": "Sales, March\n\nid,amt\n1,5\n"}], "select id, amt from p.t", [[1, 5]], mentions="left out a title row"),
    Case("csv-gap-under-the-header", [{"a.csv": "who,n\n\nann,NA\nbob,5\n"}], "select who, n from p.t", [["ann", None], ["bob", 5]]),
    Case("wrong-file-of-prose", [{"README.md": "Words, and more.\nMore, here.\n", "b.json": numbered(1)}], ALL, [[0]], mentions="README.md"),
    Case("csv-typeset-minus", [{"a.csv": "x\n\u22120.75\n1\n"}], ALL, [[-0.75], [1.0]]),
    Case("csv-one-odd-cell-is-named", [{"a.csv": "x\n1\nunknown\n2\n"}], ALL, [["1"], ["unknown"], ["2"]], mentions="because of 'unknown'"),
    Case("csv-address-is-text", [{"a.csv": "ip,n\n192.168.100.200,1\n"}], ALL, [["192.168.100.200", 1]]),
    Case("csv-one-column-of-commas", [{"a.csv": "price\n12,5\n7,25\n"}], ALL, [[12.5], [7.25]]),
    Case("csv-no-header", [{"a.csv": "junk\n1,-\n2,b\n"}], "select column_1, column_2 from p.t", [[1, None], [2, "b"]], source={"header": False, "skip_rows": 1, "null_values": ["-"]}),
    Case("csv-late-windows-1252", [{"a.csv": b"s\n" + b"abcdefghi\n" * 30_000 + b"\x80\n"}], "select max(s) from p.t", [["€"]], source={"encoding": "windows-1252"}),
    Case("csv-encoding-is-not-guessed", [{"a.csv": "id\n1\n", "b.csv": "id,town\n2,Тверь\n".encode("cp1251")}], ALL, [[1]], failing_runs=(0,), mentions="b.csv: line 2: the text is not valid UTF-8"),
    Case("csv-bad-byte-in-utf8", [{"a.csv": b"s\n\xf6\n" + b"abcdefghi\n" * 30_000 + "ö\n".encode()}], "select count(*), max(s) from p.t", [[30_001, "ö"]], deadletters=1, source={"encoding": "utf-8"}),
    Case("csv-encoding-option", [{"a.csv": "名,n\n東京,1\n".encode("shift_jis")}], 'select "名" from p.t', [["東京"]], source={"encoding": "shift_jis"}),
    # Write policies
    Case("policy-duplicate-in-batch", [{"a.csv": "sku,state\n31,packed\n32,packed\n31,sent\n"}],
         "from p.t order by sku", [[31, "sent"], [32, "packed"]], pipeline=MERGE),
    Case("policy-stale-version", [{"a.csv": "sku,seq\n31,12\n32,1\n"}, {"b.csv": "sku,seq\n31,3\n32,2\n"}],
         "from p.t order by sku", [[31, 12], [32, 2]], pipeline={**MERGE, "version_field": "seq"}),
    Case("policy-composite-key", [{"a.csv": "shop,sku,n\nno,rth,1\nnor,th,2\nno,,3\n"}, {"b.csv": "shop,sku,n\nno,,4\n,,5\n"}],
         "select n from p.t order by n", [[1], [2], [4]], pipeline={**MERGE, "primary_key": ["shop", "sku"]}, deadletters=1),
    Case("policy-key-misfit", [{"a.json": lines({"sku": 31})}, {"b.json": lines({"sku": "left"}, {"sku": 32}, {"sku": "right"})}],
         "from p.t order by sku", [[31], [32]], pipeline=MERGE, deadletters=2),
    Case("policy-replace-partition", [{"a.csv": "shop,n\nnorth,1\nsouth,2\nsouth,3\n"}, {"b.csv": "shop,n\nsouth,4\n"}],
         "from p.t order by n", [["north", 1], ["south", 4]], pipeline={"write_policy": "replace_partition", "transform": {"batch_partition_fields": "shop"}}, mentions="a.csv"),
    Case("policy-replace-table", [{"a.json": numbered(2), "b.json": numbered(4, 2)}, {"a.json": numbered(9, 8)}, {}],
         "from p.t order by n", [[2], [3], [8]], pipeline={"write_policy": "replace_table"}),
    # Transforms
    Case("transform-flatten", [{"a.json": lines({"a": {"b": 1, "c": {"d": [2]}}, "a_b": 3})}], "select a_b, a_c_d, a_b_2 from p.t", [[1, [2], 3]], pipeline={"transform": {"flatten_events": True}}),
    Case("transform-drop", [{"a.json": lines({"n": 1, "Card No": 2, "o": {"pin": 3, "k": 4}, "xs": [{"pin": 5, "k": 6}]})}], ALL, [[1, {"k": 4}, [{"k": 6}]]],
         pipeline={"transform": {"drop_fields": "card_no, o.pin, xs.pin"}}),
    Case("transform-inject", [{"a.csv": "n,env\n1,old\n"}], ALL, [[1, "prod", 2, True]], pipeline={"transform": {"inject_fields": {"env": "prod", "v": 2, "ok": True}}}),
    Case("transform-record-path", [{"a.json": lines({"r": {"items": [{"n": 1}, 5, {"n": 2}]}}, {"r": {"items": []}}, {"r": {"items": {"n": 3}}}, {"other": 1})}],
         ALL, [[1], [2], [3]], pipeline={"transform": {"record_field_path": "r.items"}}, deadletters=2),
    Case("transform-namespaces", [{"a.json": lines({"k": {"t": "Page View"}, "v": 1}, {"k": {"t": "../../x"}, "v": "a"}, {"v": True})}],
         "select (select v from p.page_view), (select v from p.x), (select v from p.t)", [[1, "a", True]], pipeline={"transform": {"namespace_fields": "k.t"}}),
    Case("per-namespace-settings", [{"a/1.json": numbered(1), "b/1.json": numbered(1)}], "select (from p.a), (from p.b)", [["0", 0]],
         source={"namespace": None}, pipeline={"namespaces": {"a": {"columns": {"n": "string"}}}}),
    Case("metadata-columns", [{"a.json": lines({"_commit": "own"})}, {"b.json": lines({"_commit": "own"})}],
         "select _commit, _commit_2, parse_filename(_source_uri), _loaded_at <= now() from p.t", [[1, "own", "a.json", True], [2, "own", "b.json", True]], pipeline={"metadata_columns": True}),
]
# fmt: on
