#include "sql/plan.h"

#include <gmock/gmock.h>

namespace skippr::sql {
namespace {

TEST(NamedColumns, AreThoseOfEveryClause) {
  Database database({.threads = 1}, {});
  const auto names = named_columns(
      database,
      R"(SELECT count(*), sum("A") FROM p.t JOIN u USING (b) WHERE t.c.d > 0 GROUP BY e ORDER BY f)");
  ASSERT_TRUE(names);
  EXPECT_THAT(*names, ::testing::IsSupersetOf({"a", "b", "c", "e", "f"}));
}

TEST(NamedColumns, AreUnknownIfAQueryMayReadOthers) {
  Database database({.threads = 1}, {});
  for (const char* sql :
       {"FROM t", "SELECT max(COLUMNS('c.*')) FROM t", "SELECT #2 FROM t", "SELECT T FROM t",
        "SELECT p.t FROM p.t", "SELECT to_json(x) FROM t AS x", "SELECT t.to_json() FROM t",
        "SELECT b FROM t AS x(a, b)", "SELECT a FROM t NATURAL JOIN u",
        "SELECT a FROM t PIVOT (sum(b) FOR c IN (1))", "SELECT column_name FROM (DESCRIBE t)",
        "SELECT count(*) FROM information_schema.columns", "SELECT count(*) FROM duckdb_columns",
        "SELECT a FROM query_table('t')", "SELECT a FROM t; SELECT b FROM t", "COPY t TO 'out.csv'",
        "SELECT (a"}) {
    EXPECT_FALSE(named_columns(database, sql)) << sql;
  }
}

}  // namespace
}  // namespace skippr::sql
