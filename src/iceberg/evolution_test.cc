#include "iceberg/evolution.h"

#include <algorithm>

#include <gtest/gtest.h>

#include "iceberg/metadata_json.h"
#include "iceberg/test_fields.h"
#include "testing/errors.h"

namespace skippr::iceberg {
namespace {

using testing::fails_with;

class Evolution : public ::testing::Test {
 protected:
  void SetUp() override { set_current_schema(metadata, next); }

  void expect_refused(const std::string& reason) {
    EXPECT_THAT([&] { set_current_schema(metadata, next); },
                fails_with(ErrorKind::kConfig, reason));
    EXPECT_EQ(metadata.schemas.size(), 1);
    next = metadata.current_schema();
  }

  TableMetadata metadata;
  Schema next{
      {required_field(1, "id", "int"),
       optional_field(2, "place", "struct", {optional_field(3, "lat", "float")}),
       optional_field(4, "tags", "list", {optional_field(5, "element", "string")}),
       optional_field(7, "scores", "map",
                      {required_field(8, "key", "string"), optional_field(9, "value", "long")})}};
};

TEST_F(Evolution, AllowsEveryLegalChangeAtOnce) {
  next.fields[0] = optional_field(1, "renamed", "long");
  next.fields[1].children = {optional_field(10, "lon", "double"),
                             optional_field(3, "lat", "double")};
  next.fields[2] = optional_field(20, "tags", "struct", {required_field(21, "first", "string")});
  std::ranges::reverse(next.fields);
  set_current_schema(metadata, next);

  EXPECT_EQ(metadata.current_schema_id, 1);
  EXPECT_EQ(metadata.current_schema().fields, next.fields);
  EXPECT_EQ(metadata.last_column_id, 21);
}

TEST_F(Evolution, AnEqualSchemaKeepsItsId) {
  next.id = 42;
  set_current_schema(metadata, next);
  EXPECT_EQ(metadata.schemas.size(), 1);
  EXPECT_EQ(metadata.current_schema_id, 0);
}

TEST_F(Evolution, ADroppedIdStaysSpent) {
  const Schema original = next;
  next.fields.pop_back();
  set_current_schema(metadata, next);
  EXPECT_EQ(metadata.last_column_id, 9);
  EXPECT_THAT([&] { set_current_schema(metadata, original); },
              fails_with(ErrorKind::kConfig, "ids up to 9 are spent"));
}

TEST_F(Evolution, RefusesWhatExistingFilesCannotFollow) {
  next.fields[1].children[0].type = parse_type("string");
  expect_refused("'place.lat' cannot change from float to string");
  next.fields[1].required = true;
  expect_refused("'place' cannot become required");
  next.fields.push_back(required_field(10, "new", "int"));
  expect_refused("'new' must be optional");
  next.fields.push_back(optional_field(6, "new", "int"));
  expect_refused("cannot take the id 6");
  next.fields[1] = optional_field(3, "lat", "float");
  expect_refused("'place.lat' cannot move");
  next.fields[2].children[0].id = 10;
  expect_refused("'tags.element' cannot change its id");
}

TEST_F(Evolution, RefusesMalformedSchemas) {
  next.fields.push_back(optional_field(3, "new", "int"));
  expect_refused("shares the id 3 with 'place.lat'");
  next.fields.push_back(optional_field(10, "place.lat", "int"));
  expect_refused("'place.lat' appears twice");
  next.fields.push_back(optional_field(kMaxFieldId + 1, "new", "int"));
  expect_refused("cannot have the id");
  next.fields[3].children[0].required = false;
  expect_refused("wrong children for a map");
  next.fields.push_back({.id = 10, .name = "new", .type = {TypeId::kDecimal, 40, 0}});
  expect_refused("decimal(40, 0)");
  next.identifier_field_ids = {3};
  expect_refused("identifies rows");
  next.identifier_field_ids = {99};
  expect_refused("is not a column");
}

TEST_F(Evolution, KeepsColumnsThatFilesAreSortedBy) {
  metadata.sort_orders.push_back({.id = 1, .fields = {{.source_id = 3}}});
  metadata.default_sort_order_id = 1;
  next.fields.erase(next.fields.begin() + 1);
  expect_refused("'place.lat' cannot be dropped");
}

TEST_F(Evolution, TheDeepestSchemaAllowedCanBeReadBack) {
  Field nest = optional_field(10, "a", "int");
  for (int depth = 1; depth < 300; ++depth)
    nest = optional_field(10 + depth, "a", "struct", {nest});
  next.fields.push_back(optional_field(1000, "a", "struct", {nest}));
  expect_refused("nested too deeply");

  next.fields.push_back(nest);
  set_current_schema(metadata, next);
  EXPECT_EQ(decode_metadata(encode_metadata(metadata)).current_schema().fields, next.fields);
}

}  // namespace
}  // namespace skippr::iceberg
