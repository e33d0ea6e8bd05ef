#include "sql/statement.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "testing/errors.h"

namespace skippr::sql {
namespace {

using ::testing::ElementsAre;

AlterTable alter(std::string_view sql) { return std::get<AlterTable>(parse_statements(sql).at(0)); }

TEST(Statement, LeavesOtherSqlToDuckDb) {
  for (const char* sql : {"", "SELECT '", "SHOW TABLES", "show pipeline;", "DROP TABLE pipeline",
                          "ALTER VIEW v RENAME TO w", "-- DROP PIPELINE p\nFROM p", "\"DROP\" x"}) {
    EXPECT_TRUE(parse_statements(sql).empty()) << sql;
  }
}

TEST(Statement, ReadsQuotesCommentsAndPaths) {
  const AlterTable rename =
      alter(R"(/* a */ alter Table bike-hire."t;""x" RENAME column a[].é TO a.New--b)");
  EXPECT_THAT(rename.table, ElementsAre("bike-hire", "t;\"x"));
  EXPECT_THAT(rename.edit.column, ElementsAre("a", "", "é"));
  EXPECT_THAT(rename.edit.other, ElementsAre("new"));
  EXPECT_THAT(alter("ALTER TABLE t DROP COLUMN column").edit.column, ElementsAre("column"));
  EXPECT_EQ(parse_statements(";DISABLE PIPELINE p;; ENABLE PIPELINE p;").size(), 2);
}

TEST(Statement, ReadsTypes) {
  EXPECT_EQ(alter("ALTER TABLE t ALTER a SET DATA TYPE Numeric (10, 2)").edit.type,
            Type::decimal(10, 2));
  EXPECT_EQ(alter("ALTER TABLE t ALTER a TYPE TIMESTAMP WITH TIME ZONE").edit.type,
            Type{Kind::kTimestampTz});
  EXPECT_EQ(alter("ALTER TABLE t ALTER a TYPE EPOCH_MS").edit.spelling.epoch_exponent, 3);
  EXPECT_THAT(alter("ALTER TABLE t ALTER a TYPE TEXT[]").edit.column, ElementsAre("a", ""));
}

TEST(Statement, NamesThePlaceOfAnError) {
  const auto fails = [](const char* sql, const char* message) {
    EXPECT_THAT([&] { parse_statements(sql); }, testing::fails_with(ErrorKind::kConfig, message));
  };
  fails("ALTER TABLE é ADD a", "line 1, column 15: expected RENAME, MERGE, DROP or ALTER");
  fails("ALTER TABLE t\nDROP \"a", "line 2, column 6: expected the name of a column");
  fails("ALTER TABLE t DROP \"\"", "expected the name of a column");
  fails("ALTER TABLE t DROP a /* b", "expected the end of the statement");
  fails("ALTER TABLE t ALTER a TYPE DECIMAL(39,0)", "found 'DECIMAL(39,0)'");
  fails("ALTER TABLE t ALTER a TYPE STRUCT", "expected a type");
  fails("ALTER TABLE t RENAME a.b TO c.b", "expected the new name alone");
  fails("ALTER TABLE t RENAME a TO \"\n\"", "expected a printable name");
  fails("RESET PIPELINE", "but found the end");
}

}  // namespace
}  // namespace skippr::sql
