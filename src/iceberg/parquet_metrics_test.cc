#include "iceberg/parquet_metrics.h"

#include <arrow/io/memory.h>
#include <arrow/json/from_string.h>
#include <arrow/table.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_reader.h>

#include "iceberg/schema_arrow.h"
#include "iceberg/test_fields.h"
#include "testing/errors.h"

namespace skippr::iceberg {
namespace {

using ::testing::ElementsAre;
using testing::fails_with;
using ::testing::IsEmpty;
using ::testing::Key;
using ::testing::Pair;

/// The footer of a file with one column, given as a JSON array, and two rows in each row group.
std::shared_ptr<parquet::FileMetaData> footer_of(const std::shared_ptr<arrow::Field>& field,
                                                 const std::string& values) {
  const auto array = arrow::json::ArrayFromJSONString(field->type(), values).ValueOrDie();
  const auto sink = arrow::io::BufferOutputStream::Create().ValueOrDie();
  const auto properties =
      parquet::WriterProperties::Builder().enable_store_decimal_as_integer()->build();
  EXPECT_TRUE(parquet::arrow::WriteTable(*arrow::Table::Make(arrow::schema({field}), {array}),
                                         arrow::default_memory_pool(), sink, 2, properties)
                  .ok());
  return parquet::ReadMetaData(
      std::make_shared<arrow::io::BufferReader>(sink->Finish().ValueOrDie()));
}

DataFile describe(const Field& written, const std::string& values, const Field& read) {
  return describe_parquet_file("f", 1, *footer_of(to_arrow({{written}})->field(0), values),
                               {{read}});
}

Field column(std::string_view type) { return optional_field(1, "c", type); }

DataFile describe(std::string_view type, const std::string& values) {
  return describe(column(type), values, column(type));
}

/// "lower..upper" in hex, with "?" for a bound that is left out.
std::string range(const DataFile& file) {
  const auto hex = [](const std::map<std::int32_t, std::string>& bounds) -> std::string {
    if (bounds.empty()) return "?";
    const std::string& bytes = bounds.begin()->second;
    return fmt::format("{:02x}",
                       fmt::join(std::vector<std::uint8_t>(bytes.begin(), bytes.end()), ""));
  };
  return hex(file.lower_bounds) + ".." + hex(file.upper_bounds);
}

std::string range(std::string_view type, const std::string& values) {
  return range(describe(type, values));
}

TEST(ParquetMetrics, CountsAcrossRowGroups) {
  const DataFile file = describe("int", "[7, null, null, null, 9]");
  EXPECT_EQ(file.record_count, 5);
  EXPECT_THAT(file.value_counts, ElementsAre(Pair(1, 5)));
  EXPECT_THAT(file.null_counts, ElementsAre(Pair(1, 3)));
  EXPECT_GT(file.column_sizes.at(1), 0);
  ASSERT_EQ(file.split_offsets.size(), 3);
  EXPECT_EQ(file.split_offsets[0], 4);
  EXPECT_EQ(range(file), "07000000..09000000");
}

TEST(ParquetMetrics, EncodesBoundsAsTheSpecSays) {
  EXPECT_EQ(range("boolean", "[true, true, false]"), "00..01");
  EXPECT_EQ(range("int", "[1, 256, -2]"), "feffffff..00010000");
  EXPECT_EQ(range("date", "[1, 256, -2]"), "feffffff..00010000");
  for (const char* type : {"long", "timestamp", "timestamptz"}) {
    EXPECT_EQ(range(type, "[1, 256, -2]"), "feffffffffffffff..0001000000000000");
  }
  EXPECT_EQ(range("time", "[256, 2, 1]"), "0100000000000000..0001000000000000");
  EXPECT_EQ(range("float", "[1, -1, -2]"), "000000c0..0000803f");
  EXPECT_EQ(range("double", "[1, -1, -2]"), "00000000000000c0..000000000000f03f");
  EXPECT_EQ(range("string", R"(["b", "z", "é", "é", ""])"), "..c3a9");
  EXPECT_EQ(range("binary", R"(["b", "z", "é"])"), "62..c3a9");
  EXPECT_EQ(range("fixed[2]", R"(["ab", "zz", "é"])"), "6162..c3a9");
  for (const char* type : {"decimal(9, 2)", "decimal(18, 2)", "decimal(38, 2)"}) {
    EXPECT_EQ(range(type, R"(["1.27", "-1.29", "1.28", "-0.01"])"), "ff7f..0080");
    EXPECT_EQ(range(type, R"(["0.00", "-1.28"])"), "80..00");
  }
}

TEST(ParquetMetrics, BoundsHoldBothZerosAndNoNan) {
  EXPECT_EQ(range("float", "[0.0]"), "00000080..00000000");
  EXPECT_EQ(range("float", "[-0.0]"), "00000080..00000000");
  EXPECT_EQ(range("float", "[NaN, 1]"), "0000803f..0000803f");
  EXPECT_EQ(range("double", "[NaN, NaN]"), "?..?");
}

TEST(ParquetMetrics, ARowGroupWithoutAnEndLeavesThatBoundOut) {
  const std::string too_long(5000, 'm');
  EXPECT_EQ(range("string", fmt::format(R"(["b", "c", "a", "{}", "d"])", too_long)), "61..?");
  EXPECT_EQ(range("string", fmt::format(R"(["x", "y", "z", "{}", "x"])", too_long)), "?..7a");
  EXPECT_EQ(range("string", "[null, null]"), "?..?");
  EXPECT_EQ(range("string", "[]"), "?..?");
}

TEST(ParquetMetrics, CoversStructsButNothingUnderListsOrMaps) {
  const Field nested = optional_field(
      1, "s", "struct",
      {optional_field(2, "n", "int"),
       optional_field(3, "l", "list", {optional_field(4, "element", "int")}),
       optional_field(5, "m", "map",
                      {required_field(6, "key", "int"), optional_field(7, "value", "int")})});
  const std::string values = "[[1, [2], [[3, 4]]], null]";
  const DataFile file = describe(nested, values, nested);
  EXPECT_THAT(file.null_counts, ElementsAre(Pair(2, 1)));
  EXPECT_THAT(file.value_counts, ElementsAre(Key(2)));
  EXPECT_THAT(file.lower_bounds, ElementsAre(Key(2)));

  const auto footer = footer_of(to_arrow({{nested}})->field(0), values);
  std::vector<int> ids;
  for (const int leaf : {0, 1, 2, 3}) {
    ids.push_back(footer->schema()->Column(leaf)->schema_node()->field_id());
  }
  EXPECT_THAT(ids, ElementsAre(2, 4, 6, 7));
}

TEST(ParquetMetrics, WidensBoundsToThePromotedType) {
  EXPECT_EQ(range(describe(column("int"), "[-1, 2]", column("long"))),
            "ffffffffffffffff..0200000000000000");
  EXPECT_EQ(range(describe(column("float"), "[-2, 1]", column("double"))),
            "00000000000000c0..000000000000f03f");
}

TEST(ParquetMetrics, RefusesAFileThatTheTableWouldMisread) {
  EXPECT_THAT([] { describe(column("long"), "[1]", column("double")); },
              fails_with(ErrorKind::kCorruptState, "cannot be read as the table's double 'c'"));
  EXPECT_THAT([] { describe(column("timestamp"), "[1]", column("timestamptz")); },
              fails_with(ErrorKind::kCorruptState, "cannot be read"));
  const auto without_id = footer_of(arrow::field("c", arrow::int32()), "[1]");
  EXPECT_THAT([&] { describe_parquet_file("f", 1, *without_id, {{column("int")}}); },
              fails_with(ErrorKind::kCorruptState, "f: the column 'c' has no field id"));
}

TEST(ParquetMetrics, IgnoresColumnsThatTheTableLacks) {
  EXPECT_THAT(describe(column("int"), "[1]", optional_field(2, "c", "int")).value_counts,
              IsEmpty());
}

}  // namespace
}  // namespace skippr::iceberg
