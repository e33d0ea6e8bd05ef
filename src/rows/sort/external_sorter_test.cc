#include "rows/sort/external_sorter.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <ranges>
#include <tuple>

#include <arrow/array/array_primitive.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "io/arrow_status.h"
#include "io/projection.h"
#include "rows/sort/permutation.h"
#include "rows/take_rows.h"
#include "testing/errors.h"
#include "testing/temp_folder.h"

namespace skippr {
namespace {

/// Columns with the ids 1, 2..., each from a type and a JSON array.
std::shared_ptr<arrow::RecordBatch> batch_of(
    const std::vector<std::pair<std::shared_ptr<arrow::DataType>, std::string>>& columns) {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const auto& [type, json] : columns) {
    arrays.push_back(check(arrow::json::ArrayFromJSONString(type, json), "parse"));
    fields.push_back(with_field_id(*arrow::field("c", type), static_cast<int>(arrays.size())));
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), arrays[0]->length(), arrays);
}

/// The values of the first column, by partition.
std::vector<std::vector<int>> drain(ExternalSorter&& sorter) {
  std::vector<std::vector<int>> partitions;
  std::move(sorter).finish([&](const ExternalSorter::Portion& portion) {
    if (portion.opens_partition) partitions.emplace_back();
    for (const auto value : arrow::Int32Array(portion.rows->column_data(0))) {
      partitions.back().push_back(value.value_or(-1));
    }
  });
  return partitions;
}

TEST(ExternalSorter, SortsEveryTypeAscendingWithNullsFirst) {
  // Each holds its values in the order 3, 0, 4, 1, 2.
  const std::vector<std::pair<std::shared_ptr<arrow::DataType>, std::string>> columns = {
      {arrow::boolean(), "[true, null, true, false, false]"},
      {arrow::int32(), "[1, null, 2147483647, -2147483648, -1]"},
      {arrow::int64(), "[255, null, 256, -9223372036854775808, 0]"},
      {arrow::float32(), "[Inf, null, NaN, -2.5, -1]"},
      {arrow::float64(), "[0.0, null, NaN, -Inf, -0.0]"},
      {arrow::decimal128(38, 0), R"(["1", null, "99999999999999999999", "-256", "-1"])"},
      {arrow::utf8(), R"(["long prefix\u0000", null, "é", "", "long prefix"])"}};
  for (const auto& column : columns) {
    ExternalSorter sorter({.order = {{.field_id = 2}}}, 0, {}, {});
    sorter.add(*batch_of({{arrow::int32(), "[3, 0, 4, 1, 2]"}, column}));
    EXPECT_THAT(drain(std::move(sorter)), ::testing::ElementsAre(std::vector{0, 1, 2, 3, 4}))
        << column.second;
  }
}

TEST(ExternalSorter, KeepsKeysApartWhereTheirTextRunsTogether) {
  ExternalSorter sorter({.partition = {{.field_id = 2}, {.field_id = 0}, {.field_id = 3}}}, 0, {},
                        {});
  sorter.add(*batch_of({{arrow::int32(), "[0, 1, 2]"},
                        {arrow::utf8(), R"(["ab", "a", "ab"])"},
                        {arrow::utf8(), R"(["c", "bc", "c"])"}}));
  EXPECT_EQ(drain(std::move(sorter)), (std::vector<std::vector<int>>{{1}, {0, 2}}));
}

TEST(ExternalSorter, IsAStableSortHoweverOftenItSpills) {
  constexpr int kBatchRows = 100;
  constexpr int kPartitions = 7;
  // With no memory to speak of, these take no run, a few runs, and more than one merge can.
  for (const auto& [batches, has_ranks] :
       std::views::cartesian_product(std::array{1, 20, 300}, std::array{true, false})) {
    const testing::TempFolder folder;
    RowLayout layout{.partition = {{.field_id = 2}}};
    if (has_ranks) layout.order = {{.field_id = 3}};
    ExternalSorter sorter(layout, 0, folder.path(), {});
    std::mt19937 random(batches);
    std::vector<std::tuple<int, int, int>> rows;
    const std::string ballast =
        fmt::to_string(std::vector<std::string>(kBatchRows, std::string(700, 'x')));
    for (int batch = 0; batch < batches; ++batch) {
      std::vector<int> numbers;
      std::vector<int> partitions;
      std::vector<int> ranks;
      for (int row = 0; row < kBatchRows; ++row) {
        rows.emplace_back(partitions.emplace_back(random() % kPartitions),
                          ranks.emplace_back(has_ranks ? random() % 3 : 0),
                          numbers.emplace_back(rows.size()));
      }
      sorter.add(*batch_of({{arrow::int32(), fmt::to_string(numbers)},
                            {arrow::int64(), fmt::to_string(partitions)},
                            {arrow::int64(), fmt::to_string(ranks)},
                            {arrow::utf8(), ballast}}));
    }
    EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
    std::ranges::sort(rows);
    std::vector<std::vector<int>> expected(kPartitions);
    for (const auto& [partition, rank, number] : rows) expected[partition].push_back(number);
    EXPECT_EQ(drain(std::move(sorter)), expected) << batches;
  }
}

TEST(Permutation, GivesWhatTakingTheJoinedRowsDoes) {
  const auto point = arrow::struct_(
      {arrow::field("x", arrow::int64()), arrow::field("tags", arrow::list(arrow::utf8()))});
  const std::vector<std::pair<std::shared_ptr<arrow::DataType>, std::vector<std::string>>> kinds = {
      {arrow::boolean(), {"true", "false"}},
      {arrow::date32(), {"-1", "7"}},
      {arrow::float64(), {"-0.5", "1e300"}},
      {arrow::decimal128(38, 0), {R"("-1")", R"("99999999999999999999")"}},
      {arrow::utf8(), {R"("")", R"("a\u0000 longer text")"}},
      {arrow::large_binary(), {R"("")", R"("ab")"}},
      {point, {R"([1, ["a", null]])", "[null, []]"}}};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable
  for (const auto& [kind, round] : std::views::cartesian_product(kinds, std::views::iota(0, 20))) {
    const auto& [type, values] = kind;
    arrow::ArrayVector parts;
    arrow::ArrayDataVector data;
    for (int part = 0; part <= round % 4; ++part) {
      const std::size_t choices = random() % 2 == 0 ? 2 : 3;
      std::vector<std::string> cells(9 + (random() % 20));
      for (std::string& cell : cells) {
        const std::size_t choice = random() % choices;
        cell = choice < values.size() ? values[choice] : "null";
      }
      const std::string json = fmt::format("[{}]", fmt::join(cells, ","));
      const auto whole = check(arrow::json::ArrayFromJSONString(type, json), "parse");
      data.push_back(parts.emplace_back(whole->Slice(static_cast<int>(random() % 10)))->data());
    }
    const auto joined = check(arrow::Concatenate(parts), "join");
    std::vector<std::uint32_t> rows(joined->length());
    std::ranges::iota(rows, 0U);
    if (round % 5 > 0) std::ranges::shuffle(rows, random);
    const auto order =
        std::make_shared<arrow::UInt32Array>(joined->length(), arrow::Buffer::Wrap(rows));
    const auto permuted = arrow::MakeArray(Permutation(order).apply(data));
    ASSERT_TRUE(permuted->ValidateFull().ok()) << type->ToString();
    EXPECT_TRUE(permuted->Equals(take_rows(joined, {rows.begin(), rows.end()})))
        << type->ToString();
  }
}

TEST(ExternalSorter, NamesTheFolderThatItCannotSpillTo) {
  const testing::TempFolder folder;
  ExternalSorter sorter({.order = {{.field_id = 1}}}, 0, folder.path() / "gone", {});
  const auto large = batch_of({{arrow::utf8(), fmt::format(R"(["{:300000}"])", "")}});
  sorter.add(*large);
  EXPECT_THAT([&] { sorter.add(*large); }, testing::fails_with(ErrorKind::kRetryable, "gone"));
}

}  // namespace
}  // namespace skippr
