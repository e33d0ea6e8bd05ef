#include "sql/memory_file.h"

#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "io/parquet_writer.h"

namespace skippr::sql {
namespace {

class Appender final : public FileWriter {
 public:
  explicit Appender(int fd) : fd_(fd) {}

  void append(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t count = ::write(fd_, bytes.data(), bytes.size());
      if (count < 0) throw_system_error("write", "a file in memory");
      bytes.remove_prefix(count);
    }
  }

  void finish() override {}

 private:
  int fd_;
};

}  // namespace

MemoryFile::MemoryFile(const arrow::RecordBatch& rows)
    : fd_(::memfd_create("skippr", MFD_CLOEXEC)) {
  if (!fd_) throw_system_error("create", "a file in memory");
  ParquetWriter writer(std::make_unique<Appender>(fd_.get()), rows.schema());
  writer.write(rows);
  writer.finish();
}

std::string MemoryFile::uri() const { return fmt::format("file:///proc/self/fd/{}", fd_.get()); }

}  // namespace skippr::sql
