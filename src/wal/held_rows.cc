#include "wal/held_rows.h"

#include <array>

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include "base/checksum.h"
#include "io/arrow_status.h"
#include "io/projection.h"
#include "schema/arrow_schema.h"
#include "wal/commit_group.h"

namespace skippr {
namespace {

constexpr std::string_view kEncode = "encode rows for the journal";
constexpr std::string_view kDecode = "decode rows from the journal";
/// A map is two levels to Arrow.
constexpr int kMaxDepth = 256;
/// Held rows are bounded, and far below this.
constexpr std::int64_t kSealBytes = 64 << 20;

std::shared_ptr<arrow::RecordBatch> decode(const HeldRows& held) {
  check_held_rows({&held, 1});
  auto options = arrow::ipc::IpcReadOptions::Defaults();
  options.max_recursion_depth = kMaxDepth;
  options.use_threads = false;
  const auto input =
      std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(held.bytes));
  return check(check(arrow::ipc::RecordBatchStreamReader::Open(input, options), kDecode)->Next(),
               kDecode);
}

}  // namespace

HeldRows hold_rows(std::string table, const arrow::RecordBatch& rows) {
  auto options = arrow::ipc::IpcWriteOptions::Defaults();
  options.max_recursion_depth = kMaxDepth;
  const auto output = check(arrow::io::BufferOutputStream::Create(), kEncode);
  const auto writer = check(arrow::ipc::MakeStreamWriter(output, rows.schema(), options), kEncode);
  check(writer->WriteRecordBatch(rows), kEncode);
  check(writer->Close(), kEncode);
  HeldRows held{.table = std::move(table), .rows = rows.num_rows()};
  held.bytes = check(output->Finish(), kEncode)->ToString();
  held.checksum = Checksum::of(held.bytes);
  return held;
}

std::shared_ptr<arrow::RecordBatch> read_held_rows(const WalState& wal, const std::string& table) {
  const auto columns = arrow_schema(wal.tables.at(table).schema);
  arrow::RecordBatchVector batches;
  for (const HeldRows& held : wal.held) {
    if (held.table == table) batches.push_back(project(*decode(held), columns, {}));
  }
  return batches.empty() ? nullptr : check(arrow::ConcatenateRecordBatches(batches), kDecode);
}

void check_held_rows(std::span<const HeldRows> held) {
  for (const HeldRows& rows : held) {
    if (Checksum::of(rows.bytes) == rows.checksum) continue;
    throw Error(ErrorKind::kCorruptState,
                fmt::format("the journal holds rows of {} that fail their checksum", rows.table),
                "Restore the pipeline's state folder from a backup.");
  }
}

std::int64_t count_bytes(std::span<const HeldRows> held) {
  std::int64_t bytes = 0;
  for (const HeldRows& rows : held) bytes += std::ssize(rows.bytes);
  return bytes;
}

bool has_many_segments(const WalState& wal) {
  constexpr std::size_t kMany = 8;
  std::size_t segments = 0;
  for (const auto& [name, table] : wal.tables) segments += table.segments.size();
  return segments >= kMany;
}

void seal_held_rows(CommitTarget& wal) {
  if (wal.state().held.empty()) return;
  CommitGroup group(wal, nullptr, kSealBytes);
  for (const auto& [name, table] : wal.state().tables) {
    if (const auto rows = read_held_rows(wal.state(), name))
      group.write(name, table.schema, std::array{rows});
  }
  group.close({.seals = true});
}

}  // namespace skippr
