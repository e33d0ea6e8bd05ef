#include "sinks/folder/audit.h"

#include <algorithm>

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <fmt/format.h>

#include "base/stop.h"
#include "base/text.h"
#include "io/arrow_status.h"
#include "parquet/reader.h"
#include "wal/segment_name.h"

namespace skippr {
namespace {

std::int64_t count_file(ObjectStore& store, const std::string& uri, const std::stop_token& stop) {
  constexpr std::int64_t kBlockBytes = 4 << 20;
  const auto input = store.open(uri);
  if (uri.ends_with(".parquet")) return ParquetReader(input, uri).rows();
  const std::int64_t size = check(input->GetSize(), "measure " + uri);
  std::int64_t lines = 0;
  for (std::int64_t offset = 0; offset < size; offset += kBlockBytes) {
    throw_if_stopped(stop);
    const auto block = input->ReadAt(offset, std::min(kBlockBytes, size - offset));
    lines += std::ranges::count(std::string_view(*check(block, "read " + uri)), '\n');
  }
  return lines;
}

}  // namespace

Holdings audit_folder(ObjectStore& store, const std::string& location, const Audit& request) {
  Holdings holdings{.where = location};
  auto& rows_by_commit = holdings.rows_by_commit.emplace();
  for (const StoredObject& object : store.list(location)) {
    throw_if_stopped(request.stop);
    const std::string& uri = object.uri;
    const std::string name = uri.substr(uri.rfind('/') + 1);
    if (name.starts_with('.') || name.starts_with('_') || object.bytes == 0) continue;
    const std::optional<std::int64_t> commit = commit_in_name(name);
    try {
      const std::int64_t rows = count_file(store, uri, request.stop);
      if (commit) {
        rows_by_commit[*commit] += rows;
        continue;
      }
      holdings.rows += rows;
      holdings.incidents.push_back(
          {.key = fmt::format("{} with {}", uri, rows),
           .change = rows,
           .description = fmt::format("another writer added {} in {}", counted(rows, "row"), uri)});
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) throw;
      const CommitRange commits{commit.value_or(0), commit.value_or(0)};
      holdings.incidents.push_back({.commits = commits, .description = error.message()});
    }
  }
  return holdings;
}

}  // namespace skippr
