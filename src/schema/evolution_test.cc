#include "schema/evolution.h"

#include <gtest/gtest.h>

#include "schema/names.h"
#include "schema/schema_json.h"

namespace skippr {
namespace {

Field column(const std::string& key, Kind kind, std::vector<Field> children = {}) {
  return {.name = column_name(key), .type = {kind}, .children = std::move(children), .keys = {key}};
}

Schema schema_of(std::vector<Field> fields) {
  Schema schema;
  schema.root.children = std::move(fields);
  return schema;
}

TEST(Names, BecomeLowerSnakeCase) {
  for (const char* key : {"userId", "User ID", "user-id", "USER_ID", " user.id ", "UserID"}) {
    EXPECT_EQ(column_name(key), "user_id") << key;
  }
  EXPECT_EQ(column_name("orderIDs"), "order_ids");
  EXPECT_EQ(column_name("line2Total"), "line2_total");
  EXPECT_EQ(column_name("Cafe\u0301"), "café");
  EXPECT_EQ(column_name("__typename"), "__typename");
  EXPECT_EQ(table_name("_dl_x/../y"), "dl_x_y");
}

TEST(Merge, KeepsTheAdditionsOfBothInSourceOrder) {
  const Schema current =
      schema_of({column("a", Kind::kLong), column("z", Kind::kUntyped), column("b", Kind::kDate)});
  const Schema branch = schema_of({column("a", Kind::kLong), column("z", Kind::kString),
                                   column("c", Kind::kLong), column("b", Kind::kDate)});
  EXPECT_EQ(merge(current, branch),
            schema_of({column("a", Kind::kLong), column("z", Kind::kString),
                       column("b", Kind::kDate), column("c", Kind::kLong)}));
}

TEST(Merge, RefusesWhatWouldHaveDecodedDifferently) {
  EXPECT_FALSE(
      merge(schema_of({column("a", Kind::kLong)}), schema_of({column("a", Kind::kString)})));
  EXPECT_FALSE(merge(schema_of({column("userId", Kind::kLong)}),
                     schema_of({column("user_id", Kind::kLong)})));
}

TEST(Widening, NeverRoundsAStoredValue) {
  Field field = column("a", Kind::kLong);
  EXPECT_EQ(widened(field, {Kind::kDouble}), Type{Kind::kDouble});
  field.beyond_double = true;
  EXPECT_FALSE(widened(field, {Kind::kDouble}));
  EXPECT_EQ(widened(field, kBigInteger), kBigInteger);
}

TEST(Versions, AFieldGetsItsIdWhenItIsFirstStoredAndKeepsIt) {
  const Schema first =
      next_version({}, schema_of({column("z", Kind::kUntyped), column("a", Kind::kLong)}));
  const Schema second =
      next_version(first, schema_of({column("z", Kind::kDate), column("a", Kind::kDouble)}));
  EXPECT_EQ(first.root.children[0].id, 0);
  EXPECT_EQ(second.root.children[0].id, 2);
  EXPECT_EQ(second.root.children[1].id, 1);
  EXPECT_EQ(second.version, 2);
  EXPECT_EQ(next_version(second, second), second);
}

TEST(Versions, SurviveTheJournal) {
  Schema draft =
      schema_of({column("A", Kind::kLong), column("o", Kind::kStruct, {column("d", Kind::kDate)})});
  draft.root.children[0].beyond_double = true;
  draft.root.children[0].spelling = {',', "%d/%m/%Y", 3};
  add_sibling(draft.root, draft.root.children[0], Type::decimal(9, 2));
  const Schema stored = next_version({}, draft);
  EXPECT_EQ(schema_from_json(schema_to_json(stored)), stored);
}

}  // namespace
}  // namespace skippr
