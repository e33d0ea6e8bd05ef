#include "parquet/opening.h"

#include <utility>

#include <parquet/arrow/reader.h>

#include "io/arrow_status.h"

namespace skippr {

void check_read(const arrow::Status& status, std::string_view action, ErrorKind when_damaged) {
  // Parquet reports damage as an I/O error. Real I/O errors carry a detail, such as errno.
  const bool damaged = status.IsIOError() && !status.detail();
  check(damaged ? arrow::Status::Invalid(status.message()) : status, action, when_damaged);
}

std::unique_ptr<parquet::arrow::FileReader> open_parquet(
    std::shared_ptr<arrow::io::RandomAccessFile> file, std::string_view action,
    ErrorKind when_damaged) {
  parquet::ReaderProperties file_properties;
  file_properties.enable_buffered_stream();
  file_properties.set_page_checksum_verification(true);
  parquet::arrow::FileReaderBuilder builder;
  check_read(builder.Open(std::move(file), file_properties), action, when_damaged);

  parquet::ArrowReaderProperties properties(/*use_threads=*/false);
  properties.set_pre_buffer(false);
  properties.set_arrow_extensions_enabled(true);
  // As nanoseconds, INT96 would overflow silently outside the years 1677 to 2262.
  properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  auto built = builder.properties(properties)->Build();
  check_read(built.status(), action, when_damaged);
  return built.MoveValueUnsafe();
}

}  // namespace skippr
