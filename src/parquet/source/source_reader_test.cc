// Arrow's reader is the judge of our values, and plain arrays of what the writer makes of them.

#include "parquet/source/source_reader.h"

#include <arrow/io/memory.h>
#include <gtest/gtest.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>

#include "io/arrow_status.h"
#include "io/projection.h"
#include "io/shredded.h"
#include "io/thread_pool.h"
#include "parquet/writer.h"
#include "testing/random_arrays.h"
#include "testing/string_output.h"

namespace skippr {
namespace {

using Batches = arrow::RecordBatchVector;
using testing::RandomArrays;

std::shared_ptr<arrow::io::BufferReader> file_of(const std::string& bytes) {
  return std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(bytes));
}

std::shared_ptr<parquet::WriterProperties> any_properties(RandomArrays& random) {
  parquet::WriterProperties::Builder properties;
  properties.data_pagesize(16 << random.below(12))->write_batch_size(1 + random.below(2000));
  properties.dictionary_pagesize_limit(16 << random.below(16));
  if (random.below(4) == 0) properties.disable_dictionary();
  if (random.below(2) == 0) properties.enable_store_decimal_as_integer();
  if (random.below(2) == 0) properties.data_page_version(parquet::ParquetDataPageVersion::V2);
  return properties.build();
}

std::string any_rows(RandomArrays& random, std::int64_t rows) {
  const auto schema = arrow::schema({random.any_field("a", 3), random.any_field("b", 1)});
  std::string ours;
  ParquetWriter writer(std::make_unique<testing::StringOutput>(ours), schema);
  writer.write(*arrow::RecordBatch::Make(
      schema, rows,
      {random.any_data(*schema->field(0), rows), random.any_data(*schema->field(1), rows)}));
  writer.finish();
  return ours;
}

/// The rows of a file, as Arrow's writer lays them out under any options.
std::string any_layout(const std::string& ours, RandomArrays& random) {
  const auto reader =
      check(parquet::arrow::OpenFile(file_of(ours), arrow::default_memory_pool()), "open");
  const std::int64_t rows = reader->parquet_reader()->metadata()->num_rows();
  const auto output = check(arrow::io::BufferOutputStream::Create(), "allocate");
  check(parquet::arrow::WriteTable(*check(reader->ReadTable(), "read"),
                                   arrow::default_memory_pool(), output,
                                   1 + (rows / 8) + random.below(rows), any_properties(random)),
        "write");
  return check(output->Finish(), "write")->ToString();
}

Batches read_all(const std::string& bytes, std::int64_t most, ThreadPool* pool = nullptr) {
  ParquetSourceReader reader(file_of(bytes));
  EXPECT_TRUE(reader.admit_rows(1 << 30));
  Batches batches;
  while (auto batch = reader.next(most, pool)) batches.push_back(std::move(batch));
  return batches;
}

std::string rewrite(const Batches& batches, const std::shared_ptr<arrow::Schema>& schema) {
  std::string bytes;
  ParquetWriter writer(std::make_unique<testing::StringOutput>(bytes), schema);
  for (const auto& batch : batches) writer.write(*batch);
  writer.finish();
  return bytes;
}

void expect_values(const std::string& file, const Batches& plain) {
  const auto reader =
      check(parquet::arrow::OpenFile(file_of(file), arrow::default_memory_pool()), "open");
  const auto theirs = check(check(reader->ReadTable(), "read")->CombineChunksToBatch(), "join");
  const auto ours = check(arrow::ConcatenateRecordBatches(plain), "join");
  EXPECT_TRUE(ours->Equals(*project(*theirs, ours->schema(), {FieldMatch::By::kName}),
                           arrow::EqualOptions().nans_equal(true).signed_zeros_equal(false)))
      << theirs->schema()->ToString();
  // Random times and damaged text are invalid for both. A slice also has elements of other rows.
  for (const auto& batch : plain) {
    const bool is_slice = batch->column_data(0)->offset > 0;
    const arrow::Status validity = is_slice ? batch->Validate() : batch->ValidateFull();
    EXPECT_TRUE(validity.ok() || !theirs->ValidateFull().ok()) << validity.ToString();
  }
}

/// Returns the rows, assembled.
Batches expect_same_output(const Batches& batches) {
  Batches plain;
  for (const auto& batch : batches) plain.push_back(assemble(*batch));
  const std::string written = rewrite(batches, plain[0]->schema());
  EXPECT_TRUE(written == rewrite(plain, plain[0]->schema())) << plain[0]->schema()->ToString();
  expect_values(written, plain);
  return plain;
}

TEST(ParquetSourceReader, ShreddedColumnsHaveArrowsValuesAndAreWrittenAsPlainOnesAre) {
  ThreadPool pool(3);
  for (unsigned seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomArrays random(seed);
    const std::int64_t rows = seed % 20 == 0 ? 40'000 : 1 + random.below(1 << random.below(12));
    const std::string original = any_rows(random, rows);
    const std::string file = any_layout(original, random);
    const Batches batches = read_all(file, 1 + (rows / 10) + random.below(rows), &pool);
    const Batches plain = expect_same_output(batches);
    expect_values(original, plain);
    expect_same_output({batches[0]->Slice(batches[0]->num_rows() / 2)});
  }
}

TEST(ParquetSourceReader, DamagedPagesAreRefusedOrGiveWhatArrowReads) {
  int refused = 0;
  int read = 0;
  for (unsigned seed = 0; seed < 60 && !HasFailure(); ++seed) {
    RandomArrays random(seed);
    const std::string whole = any_layout(any_rows(random, 30), random);
    const std::int64_t pages_end =
        std::ssize(whole) - ParquetSourceReader(file_of(whole)).footer()->size() - 8;
    for (int trial = 0; trial < 40; ++trial) {
      SCOPED_TRACE(fmt::format("seed {}, trial {}", seed, trial));
      std::string file = whole;
      file[4 + random.below(pages_end - 4)] ^= static_cast<char>(1 << random.below(8));
      Batches batches;
      try {
        batches = read_all(file, 1 + random.below(40));
      } catch (const Error& error) {
        EXPECT_EQ(error.kind(), ErrorKind::kSource) << error.message();
        ++refused;
        continue;
      }
      ++read;
      Batches plain;
      for (const auto& batch : batches) plain.push_back(assemble(*batch));
      expect_values(file, plain);
      expect_same_output(batches);
    }
  }
  EXPECT_GT(refused, 200);
  EXPECT_GT(read, 200);
}

}  // namespace
}  // namespace skippr
