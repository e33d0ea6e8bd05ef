#include "sinks/sql/snowflake/upload.h"

#include <cstdlib>
#include <optional>
#include <string>

#include <arrow/record_batch.h>
#include <fmt/format.h>

#include "parquet/writer.h"
#include "sinks/sql/pages.h"

namespace skippr::snowflake {
namespace {

namespace fs = std::filesystem;

/// Snowflake loads files in parallel, and advises 100 to 250 MB each.
constexpr std::int64_t kFileBytes = 128 << 20;

/// What TEXT, VARIANT and BINARY hold on every account.
std::string_view find_oversize(Kind kind, std::string_view value) {
  if (kind == Kind::kBinary) return value.size() > (8 << 20) ? "it is over 8 MiB" : "";
  return value.size() > (16 << 20) ? "it is over 16 MiB" : "";
}

/// A temporary folder that no other user can read.
class PrivateFolder {
 public:
  PrivateFolder() : path_(fs::temp_directory_path() / "skippr-snowflake-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) throw_system_error("create", path_);
  }
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  fs::path path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace

std::int64_t upload(const warehouse::Copy& copy, const std::function<void(const fs::path&)>& put) {
  const PrivateFolder folder;
  std::optional<ParquetWriter> writer;
  std::int64_t written = 0;
  const auto file = [&] { return folder.path() / fmt::format("{:012}.parquet", written); };
  const auto finish_file = [&] {
    const fs::path path = file();
    written += writer->finish().rows;
    writer.reset();
    put(path);
    local_disk().remove(path);
  };
  while (const std::optional<warehouse::Page> page = copy.next()) {
    for (const auto& rows : warehouse::screened(*page, copy, find_oversize)) {
      if (!writer) writer.emplace(local_disk().create(file()), rows->schema());
      writer->write(*rows);
      if (writer->bytes() >= kFileBytes) finish_file();
    }
  }
  if (writer) finish_file();
  return written;
}

}  // namespace skippr::snowflake
