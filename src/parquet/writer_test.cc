// Arrow's reader and writer are the judges of our pages and statistics.

#include "parquet/writer.h"

#include <bit>
#include <limits>
#include <random>

#include <arrow/api.h>
#include <arrow/io/memory.h>
#include <arrow/json/from_string.h>
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/statistics.h>

#include "base/checksum.h"
#include "io/arrow_status.h"
#include "io/thread_pool.h"
#include "testing/errors.h"

namespace skippr {
namespace {

using arrow::field;
using testing::fails_with;
using Type = std::shared_ptr<arrow::DataType>;
using Batch = std::shared_ptr<arrow::RecordBatch>;

class StringOutput final : public FileWriter {
 public:
  explicit StringOutput(std::string& bytes) : bytes_(bytes) {}
  void append(std::string_view bytes) override { bytes_ += bytes; }
  void finish() override {}

 private:
  std::string& bytes_;
};

/// Makes arrays from raw buffers, so that nulls hide values and elements, as Arrow allows.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random_() % limit); }

  std::shared_ptr<arrow::Field> any_field(const std::string& name, int depth) {
    const std::vector<Type> leaves = {arrow::boolean(),
                                      arrow::int32(),
                                      arrow::int64(),
                                      arrow::float32(),
                                      arrow::float64(),
                                      arrow::date32(),
                                      arrow::decimal128(9, 2),
                                      arrow::time64(arrow::TimeUnit::MICRO),
                                      arrow::decimal128(18, 0),
                                      arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"),
                                      arrow::decimal128(25, 5),
                                      arrow::utf8(),
                                      arrow::decimal128(38, 9),
                                      arrow::binary(),
                                      arrow::utf8(),
                                      arrow::fixed_size_binary(5)};
    Type type = leaves[below(std::ssize(leaves))];
    switch (depth > 0 ? below(6) : 6) {
      case 0: type = arrow::list(any_field("element", depth - 1)); break;
      case 1: type = arrow::struct_({any_field("a", depth - 1), any_field("b", depth - 1)}); break;
      case 2: type = arrow::map(arrow::utf8(), any_field("value", depth - 1)); break;
      default: break;
    }
    return field(name, type, /*nullable=*/below(4) > 0);
  }

  std::shared_ptr<arrow::ArrayData> any_data(const arrow::Field& of, std::int64_t length) {
    const Type& type = of.type();
    const std::int64_t offset = below(10);
    const std::int64_t slots = offset + length;
    const auto validity = of.nullable() && below(3) > 0 ? bits(slots, below(11)) : nullptr;
    const auto data =
        arrow::ArrayData::Make(type, length, {validity}, arrow::kUnknownNullCount, offset);
    if (type->id() == arrow::Type::STRUCT) {
      for (const auto& member : type->fields())
        data->child_data.push_back(any_data(*member, slots));
    } else if (type->num_fields() == 1) {
      std::vector<std::int32_t> offsets = {static_cast<std::int32_t>(below(3))};
      while (std::ssize(offsets) <= slots) offsets.push_back(offsets.back() + below(3));
      data->child_data = {any_data(*type->field(0), offsets.back())};
      data->buffers.push_back(arrow::Buffer::FromVector(std::move(offsets)));
    } else if (type->id() == arrow::Type::BOOL) {
      data->buffers.push_back(bits(slots, below(11)));
    } else {
      fill(*data, numbers(slots));
    }
    return data;
  }

 private:
  /// Runs, few values, many, and few that turn into too many for a dictionary.
  std::vector<std::int64_t> numbers(std::int64_t count) {
    const std::int64_t kinds = std::int64_t{1} << below(30);
    const std::int64_t longest_run = below(3) == 0 ? 40 : 1;
    const std::int64_t turn = below(3) == 0 ? count / 3 : count;
    std::vector<std::int64_t> values;
    while (std::ssize(values) < count) {
      const std::int64_t range = std::ssize(values) < turn ? kinds : 1 << 29;
      values.insert(values.end(), 1 + below(longest_run), below(range) - (range / 2));
    }
    return values;
  }

  std::shared_ptr<arrow::Buffer> bits(std::int64_t count, std::int64_t tenths_set) {
    std::vector<std::uint8_t> bytes((count / 8) + 1);
    for (std::int64_t bit = 0; bit < count; ++bit) {
      arrow::bit_util::SetBitTo(bytes.data(), bit, below(10) < tenths_set);
    }
    return arrow::Buffer::FromVector(std::move(bytes));
  }

  static double real(std::int64_t number) {
    constexpr std::array kOdd = {0.0, -0.0, std::numeric_limits<double>::quiet_NaN(),
                                 std::numeric_limits<double>::infinity()};
    return number >= 0 && number < 4 ? kOdd[number] : static_cast<double>(number) / 7;
  }

  static void fill(arrow::ArrayData& data, const std::vector<std::int64_t>& numbers) {
    std::string bytes;
    std::vector<std::int32_t> offsets = {0};
    const auto put = [&](auto value) {
      bytes.append(reinterpret_cast<const char*>(&value), data.type->byte_width());
    };
    for (const std::int64_t number : numbers) {
      if (data.type->byte_width() < 0) {
        if (number != 0) bytes += fmt::format("{}{:x}", number % 3 == 0 ? "é" : "", number);
        offsets.push_back(static_cast<std::int32_t>(bytes.size()));
      } else if (data.type->id() == arrow::Type::FLOAT) {
        put(static_cast<float>(real(number)));
      } else if (data.type->id() == arrow::Type::DOUBLE) {
        put(real(number));
      } else {
        const auto* decimal = dynamic_cast<const arrow::DecimalType*>(data.type.get());
        const bool is_wide = decimal != nullptr && decimal->precision() > 18;
        put(static_cast<__int128>(number) * (is_wide ? std::int64_t{1} << 50 : 1));
      }
    }
    if (data.type->byte_width() < 0) data.buffers.push_back(arrow::Buffer::FromVector(offsets));
    data.buffers.push_back(arrow::Buffer::FromString(std::move(bytes)));
  }

  std::mt19937_64 random_;
};

std::unique_ptr<parquet::arrow::FileReader> open(std::string bytes) {
  const auto file =
      std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(std::move(bytes)));
  return check(parquet::arrow::OpenFile(file, arrow::default_memory_pool()), "open");
}

std::string write(const std::vector<Batch>& batches, ThreadPool* pool = nullptr) {
  std::string bytes;
  ParquetWriter writer(std::make_unique<StringOutput>(bytes), batches.front()->schema(), pool);
  for (const Batch& batch : batches) writer.write(*batch);
  const WrittenParquet written = writer.finish();
  EXPECT_EQ(written.bytes, std::ssize(bytes));
  EXPECT_EQ(written.checksum, Checksum::of(bytes));
  return bytes;
}

void expect_rows(parquet::arrow::FileReader& file, const std::vector<Batch>& batches) {
  const auto expected = check(arrow::Table::FromRecordBatches(batches), "join");
  const auto found = check(file.ReadTable(), "read");
  const auto bit_for_bit = arrow::EqualOptions().nans_equal(true).signed_zeros_equal(false);
  ASSERT_EQ(found->num_columns(), expected->num_columns());
  for (int column = 0; column < found->num_columns(); ++column) {
    EXPECT_TRUE(found->column(column)->Equals(*expected->column(column), bit_for_bit))
        << expected->field(column)->ToString();
  }
}

/// Arrow writes the rows again as it has read them, with nothing hidden under a null.
void expect_arrows_statistics(parquet::arrow::FileReader& file) {
  const auto output = check(arrow::io::BufferOutputStream::Create(), "allocate");
  check(parquet::arrow::WriteTable(
            *check(file.ReadRowGroup(0), "read"), arrow::default_memory_pool(), output, 1 << 30,
            parquet::WriterProperties::Builder().enable_store_decimal_as_integer()->build()),
        "write");
  const auto again = open(check(output->Finish(), "write")->ToString());
  const auto ours = file.parquet_reader()->metadata()->RowGroup(0);
  const auto theirs = again->parquet_reader()->metadata()->RowGroup(0);
  const auto facts = [](const parquet::ColumnChunkMetaData& chunk) {
    const auto statistics = chunk.encoded_statistics();
    // Inside a list we count every entry that has no value, as Java does, and Arrow only some.
    const bool repeats = chunk.statistics()->descr()->max_repetition_level() > 0;
    return std::tuple(chunk.num_values(), repeats ? 0 : statistics->null_count, statistics->has_min,
                      statistics->min(), statistics->has_max, statistics->max());
  };
  for (int column = 0; column < ours->num_columns(); ++column) {
    EXPECT_EQ(facts(*ours->ColumnChunk(column)), facts(*theirs->ColumnChunk(column)))
        << ours->schema()->Column(column)->ToString();
  }
}

void check_random_file(unsigned seed, int depth, std::int64_t most_rows, ThreadPool* pool) {
  SCOPED_TRACE(fmt::format("seed {}", seed));
  Generator generate(seed);
  const auto schema =
      arrow::schema({generate.any_field("x", depth), generate.any_field("y", depth)});
  std::vector<Batch> batches;
  for (std::int64_t count = 1 + generate.below(3); count > 0; --count) {
    const std::int64_t rows = 1 + generate.below(most_rows);
    batches.push_back(arrow::RecordBatch::Make(
        schema, rows,
        {generate.any_data(*schema->field(0), rows), generate.any_data(*schema->field(1), rows)}));
  }
  const auto file = open(write(batches, pool));
  expect_rows(*file, batches);
  expect_arrows_statistics(*file);
}

Batch batch_of(const std::shared_ptr<arrow::Field>& column, const std::string& json) {
  const auto values = check(arrow::json::ArrayFromJSONString(column->type(), json), "parse");
  return arrow::RecordBatch::Make(arrow::schema({column}), values->length(), {values});
}

TEST(ParquetWriter, KeepsNestedRows) {
  for (unsigned seed = 0; seed < 600; ++seed) check_random_file(seed, 4, 100, nullptr);
}

TEST(ParquetWriter, KeepsRowsOverManyPages) {
  ThreadPool pool(2);
  for (unsigned seed = 0; seed < 24; ++seed) check_random_file(seed, 1, 150'000, &pool);
}

TEST(ParquetWriter, EndsRowGroups) {
  const auto column = field("n", arrow::int64());
  std::vector<Batch> batches;
  for (Generator generate(1); batches.size() < 4;) {
    batches.push_back(arrow::RecordBatch::Make(arrow::schema({column}), 300'000,
                                               {generate.any_data(*column, 300'000)}));
  }
  const auto file = open(write(batches));
  EXPECT_EQ(file->num_row_groups(), 2);
  expect_rows(*file, batches);
}

TEST(ParquetWriter, GivesTheSameBytesOnAnyNumberOfThreads) {
  const auto schema = arrow::schema({field("s", arrow::utf8()), field("n", arrow::float64())});
  std::vector<Batch> batches;
  for (Generator generate(2); batches.size() < 20;) {
    batches.push_back(arrow::RecordBatch::Make(schema, 40'000,
                                               {generate.any_data(*schema->field(0), 40'000),
                                                generate.any_data(*schema->field(1), 40'000)}));
  }
  ThreadPool one(1);
  ThreadPool four(4);
  const std::string bytes = write(batches, &four);
  EXPECT_TRUE(bytes == write(batches, &one));
  expect_rows(*open(bytes), batches);
}

TEST(ParquetWriter, CarriesNoRowsOrStatisticsIntoTheNextFile) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Generator generate(seed);
    const auto schema = arrow::schema({generate.any_field("x", 1)});
    std::string bytes;
    ParquetWriter writer(std::make_unique<StringOutput>(bytes), schema);
    for (int files = 0; files < 4; ++files) {
      const std::int64_t rows = 1 + generate.below(5000);
      const Batch batch =
          arrow::RecordBatch::Make(schema, rows, {generate.any_data(*schema->field(0), rows)});
      writer.write(*batch);
      const WrittenParquet written = writer.finish();
      EXPECT_EQ(written.checksum, Checksum::of(bytes));
      const auto file = open(std::exchange(bytes, {}));
      expect_rows(*file, {batch});
      expect_arrows_statistics(*file);
      writer.begin_next(std::make_unique<StringOutput>(bytes));
    }
  }
}

TEST(ParquetWriter, CutsLongValuesIntoSmallPages) {
  arrow::StringBuilder values;
  for (int row = 0; row < 1000; ++row) check(values.Append(fmt::format("{:8000}", row)), "append");
  const Batch batch = arrow::RecordBatch::Make(arrow::schema({field("s", arrow::utf8())}), 1000,
                                               {check(values.Finish(), "finish")});
  const auto file = open(write({batch}));
  const auto pages = file->parquet_reader()->RowGroup(0)->GetColumnPageReader(0);
  while (const auto page = pages->NextPage()) EXPECT_LT(page->size(), 2 << 20);
  expect_rows(*file, {batch});
}

TEST(ParquetWriter, WritesAFileWithNoRows) {
  const std::vector batches = {batch_of(field("n", arrow::int64()), "[]")};
  expect_rows(*open(write(batches)), batches);
}

TEST(ParquetWriter, LeavesOutABoundThatIsTooLong) {
  const std::string json = fmt::format(R"(["a", "{}"])", std::string(5000, 'z'));
  const auto file = open(write({batch_of(field("s", arrow::utf8()), json)}));
  const auto statistics =
      file->parquet_reader()->metadata()->RowGroup(0)->ColumnChunk(0)->encoded_statistics();
  EXPECT_EQ(statistics->min(), "a");
  EXPECT_FALSE(statistics->has_max);
}

TEST(ParquetWriter, RefusesANullInARequiredField) {
  const auto column = field("s", arrow::struct_({field("n", arrow::int64(), /*nullable=*/false)}));
  write({batch_of(column, R"([{"n": 1}, null])")});
  EXPECT_THAT([&] { write({batch_of(column, R"([{"n": null}])")}); },
              fails_with(ErrorKind::kCorruptState, "n is required"));
}

TEST(ParquetWriter, RefusesRowsThatItWouldMisread) {
  const auto batch = [](const Type& type) { return batch_of(field("n", type), "[1]"); };
  EXPECT_THAT([&] { write({batch(arrow::int8())}); }, fails_with(ErrorKind::kConfig, "int8"));
  const std::vector mixed = {batch(arrow::int64()), batch(arrow::int32())};
  EXPECT_THAT([&] { write(mixed); }, fails_with(ErrorKind::kCorruptState, "columns"));
}

}  // namespace
}  // namespace skippr
