#include "decode/formats/parquet_file.h"

#include <limits>
#include <utility>

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <parquet/metadata.h>

#include "decode/formats/parquet_types.h"
#include "decode/formats/row_limits.h"
#include "decode/input/whole_file_reader.h"
#include "decode/sampler.h"
#include "io/arrow_status.h"
#include "parquet/source/source_reader.h"

namespace skippr {
namespace {

class ParquetFile final : public WholeFileReader {
 public:
  explicit ParquetFile(const InputFile& input)
      : WholeFileReader(input.file), reader_(input.file), types_(*reader_.footer()) {
    if (!reader_.admit_rows(max_row_weight(input.limits))) throw_row_too_large(input.limits);
  }

 private:
  Rows next_rows() override {
    const std::int64_t most = std::exchange(most_rows_, std::numeric_limits<std::int64_t>::max());
    return types_.restore(reader_.next(most, pool()));
  }

  Rows no_rows() override {
    // RecordBatch::MakeEmpty() refuses an extension type inside a nested one.
    arrow::ArrayVector columns;
    for (const auto& field : reader_.schema()->fields()) {
      columns.push_back(check(arrow::MakeArrayOfNull(field->type(), 0), "allocate"));
    }
    return types_.restore(arrow::RecordBatch::Make(reader_.schema(), 0, std::move(columns)));
  }

  double share_of(std::int64_t rows) const override {
    return static_cast<double>(rows) / (static_cast<double>(reader_.footer()->num_rows()) + 1);
  }

  ParquetSourceReader reader_;
  ParquetTypes types_;
  /// A sample reads the first batch by itself, and row by row.
  std::int64_t most_rows_ = Sampler::kMaxRecords;
};

}  // namespace

bool is_parquet(std::string_view head) {
  // A column chunk or the footer follows the mark, where a CSV header would go on with text.
  return head.starts_with("PAR1") &&
         (head.size() == 4 || static_cast<unsigned char>(head[4]) < '\t' || head[4] == '\x15');
}

std::unique_ptr<FileReader> open_parquet_file(const InputFile& input) {
  return std::make_unique<ParquetFile>(input);
}

}  // namespace skippr
