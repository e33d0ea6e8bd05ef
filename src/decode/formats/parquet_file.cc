#include "decode/formats/parquet_file.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "decode/input/whole_file_reader.h"
#include "parquet/reader.h"

namespace skippr {
namespace {

class ParquetFile final : public WholeFileReader {
 public:
  explicit ParquetFile(const InputFile& input)
      : WholeFileReader(input.file), reader_(input.file, "it as Parquet", ErrorKind::kSource) {
    const std::size_t limit = input.limits.max_record_bytes;
    // A footer's sizes include overheads, which could trip a low limit.
    if (reader_.admit_rows(std::max(limit, Limits().max_record_bytes))) return;
    throw Error(
        ErrorKind::kSource,
        fmt::format("a row is larger than the limit max_record_bytes ({})", counted(limit, "byte")),
        "Raise the pipeline's max_record_bytes, or leave the file out with `exclude`.");
  }

 private:
  Rows next_rows() override { return reader_.next(); }

  std::shared_ptr<arrow::Schema> schema() const override { return reader_.schema(); }

  double share_of(std::int64_t rows) const override {
    return static_cast<double>(rows) / static_cast<double>(reader_.rows() + 1);
  }

  ParquetReader reader_;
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
