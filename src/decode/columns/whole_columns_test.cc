#include "decode/columns/whole_columns.h"

#include <algorithm>

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/extension/json.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <gtest/gtest.h>

#include "decode/decoder.h"

namespace skippr {
namespace {

using Values = std::shared_ptr<arrow::Array>;

Values values(const std::shared_ptr<arrow::DataType>& type, std::string_view json) {
  return arrow::json::ArrayFromJSONString(type, json).ValueOrDie();
}

Rows batch_of(const std::vector<std::pair<std::string, Values>>& columns) {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const auto& [name, array] : columns) {
    fields.push_back(arrow::field(name, array->type()));
    arrays.push_back(array);
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), arrays.front()->length(), arrays);
}

DecodedChunk decode(const Rows& batch, const Schemas& schemas, const DecodeRules& rules) {
  return decode_chunk({.content = batch}, "t", schemas, rules);
}

/// Decodes `batch`, after `earlier` if any, and holds the outcome against that of going row by row.
/// Returns whether its columns could be taken whole.
bool is_taken_whole(const Rows& batch, const Rows& earlier = nullptr, DecodeRules rules = {}) {
  Schemas schemas;
  schemas["t"] = decode(earlier ? earlier : batch->Slice(0, 0), {}, rules).tables.at("t").schema;
  const DecodedChunk found = decode(batch, schemas, rules);
  rules.transform.dropped = {{"no_such_column"}};
  const DecodedChunk right = decode(batch, schemas, rules);

  EXPECT_EQ(found.routing.read, right.routing.read);
  EXPECT_EQ(found.routing.any_parsed, right.routing.any_parsed);
  EXPECT_EQ(found.routing.deadletters.size(), right.routing.deadletters.size());
  EXPECT_TRUE(*found.tables.at("t").schema == *right.tables.at("t").schema);
  EXPECT_TRUE(std::ranges::equal(found.tables.at("t").batches, right.tables.at("t").batches,
                                 [](const Rows& a, const Rows& b) { return a->Equals(*b); }));
  Field root = schemas["t"]->root;
  return take_whole_columns(*batch, root, !rules.every_table.primary_key.empty()) != nullptr;
}

Values as_text(const Values& bytes) { return bytes->View(arrow::utf8()).ValueOrDie(); }

TEST(WholeColumns, EverySliceOfEveryScalarComesOutAsRowByRow) {
  constexpr auto kMicros = arrow::TimeUnit::MICRO;
  const Rows batch = batch_of({
      {"isOn", values(arrow::boolean(), "[true, null, false]")},
      {"int", values(arrow::int32(), "[null, null, -1]")},
      {"long", values(arrow::int64(), "[9007199254740993, null, 2]")},
      {"float", values(arrow::float32(), "[0.1, null, -0.0]")},
      {"double", values(arrow::float64(), "[0.1, null, Inf]")},
      {"decimal", values(arrow::decimal128(12, 9), R"(["0.000000001", null, "-999.999999999"])")},
      {"date", values(arrow::date32(), "[-5, null, 20000]")},
      {"time", values(arrow::time64(kMicros), "[0, null, 86399999999]")},
      {"local", values(arrow::timestamp(kMicros), "[1, null, -1]")},
      {"instant", values(arrow::timestamp(kMicros, "UTC"), "[1, null, -1]")},
      {"text", values(arrow::utf8(), R"(["é", null, ""])")},
      {"bytes", values(arrow::binary(), R"(["\u0000", null, "b"])")},
      {"json", arrow::ExtensionType::WrapArray(arrow::extension::json(),
                                               values(arrow::utf8(), R"(["[1 ]", null, "2"])"))},
  });
  for (int offset = 0; offset < 3; ++offset) {
    for (int length = 1; offset + length <= 3; ++length) {
      EXPECT_TRUE(is_taken_whole(batch->Slice(offset, length)));
    }
  }
  EXPECT_TRUE(is_taken_whole(batch->SelectColumns({5, 2}).ValueOrDie(), batch));
}

TEST(WholeColumns, TwoSpellingsOfANameAreDeclaredAsAColumnEach) {
  const Values one = values(arrow::int64(), "[1]");
  EXPECT_TRUE(is_taken_whole(batch_of({{"userId", one}, {"user_id", one}})));
}

TEST(WholeColumns, WhateverNeedsARuleGoesRowByRow) {
  const Values one = values(arrow::int64(), "[1]");
  const Values text = values(arrow::utf8(), R"(["a"])");
  const Values json = arrow::ExtensionType::WrapArray(arrow::extension::json(), text);
  EXPECT_FALSE(is_taken_whole(batch_of({{"a", text}}), batch_of({{"a", one}})));
  EXPECT_FALSE(is_taken_whole(batch_of({{"a", text}}), batch_of({{"a", json}})));
  EXPECT_FALSE(is_taken_whole(batch_of({{"a", one}, {"a", one}})));
  EXPECT_FALSE(is_taken_whole(batch_of({{"a", values(arrow::int16(), "[1]")}})));

  const Values wide = values(arrow::decimal128(5, 0), R"(["12345"])");
  const Rows too_wide = batch_of({{"a", wide->View(arrow::decimal128(2, 0)).ValueOrDie()}});
  Field root = decode(too_wide->Slice(0, 0), {}, {}).tables.at("t").schema->root;
  EXPECT_EQ(take_whole_columns(*too_wide, root, /*needs_key=*/false), nullptr);

  arrow::BinaryBuilder halves;
  ASSERT_TRUE(halves.AppendValues({"\xC3", "\xA9", "whole"}).ok());
  EXPECT_FALSE(is_taken_whole(batch_of({{"a", as_text(halves.Finish().ValueOrDie())}})));
}

TEST(WholeColumns, EveryRowOfAMergeNeedsItsKey) {
  DecodeRules rules;
  rules.every_table.policy = WritePolicy::kMergeByKey;
  rules.every_table.keys = rules.every_table.primary_key = {{"id"}};
  const Rows batch = batch_of({{"id", values(arrow::int64(), "[1, null]")}});
  EXPECT_TRUE(is_taken_whole(batch->Slice(0, 1), nullptr, rules));
  EXPECT_FALSE(is_taken_whole(batch, nullptr, rules));
}

}  // namespace
}  // namespace skippr
