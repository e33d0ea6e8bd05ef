#include "sql/nameless_file.h"

#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "io/private_files.h"
#include "parquet/writer.h"

namespace skippr::sql {
namespace {

class Appender final : public FileWriter {
 public:
  explicit Appender(int fd) : fd_(fd) {}

  void append(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t count = ::write(fd_, bytes.data(), bytes.size());
      if (count < 0) throw_system_error("write", "a temporary file");
      bytes.remove_prefix(count);
    }
  }

  void finish() override {}

 private:
  int fd_;
};

}  // namespace

NamelessFile::NamelessFile() : fd_(open_nameless_file()) {}

NamelessFile::NamelessFile(const arrow::RecordBatch& rows)
    : fd_(::memfd_create("skippr", MFD_CLOEXEC)) {
  if (!fd_) throw_system_error("create", "a file in memory");
  ParquetWriter parquet(writer(), rows.schema());
  parquet.write(rows);
  parquet.finish();
}

std::unique_ptr<FileWriter> NamelessFile::writer() const {
  return std::make_unique<Appender>(fd_.get());
}

std::string NamelessFile::uri() const { return fmt::format("file:///proc/self/fd/{}", fd_.get()); }

}  // namespace skippr::sql
