#include "rows/sort/spill_file.h"

#include <limits>
#include <utility>

#include <arrow/io/buffered.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include "io/arrow_status.h"
#include "io/disk.h"
#include "io/private_files.h"

namespace skippr {
namespace {

/// The system keeps a file in larger pieces, at far less cost, if it is written in large ones.
constexpr std::int64_t kGatheredBytes = 1 << 20;

/// Arrow's defaults would limit nesting, and start threads of its own.
template <typename IpcOptions>
IpcOptions ipc_options() {
  auto options = IpcOptions::Defaults();
  options.max_recursion_depth = std::numeric_limits<int>::max();
  options.use_threads = false;
  return options;
}

}  // namespace

SpillFile::SpillFile(const std::filesystem::path& folder)
    : action_("sort rows in a temporary file in " + folder.string()) {
  const std::filesystem::path file = create_private_file(folder);
  // Were the file truncated, ext4 would write all of it to the disk when it is closed.
  auto output = arrow::io::FileOutputStream::Open(file, /*append=*/true);
  auto input = arrow::io::ReadableFile::Open(file);
  local_disk().remove(file);
  output_ =
      check(arrow::io::BufferedOutputStream::Create(kGatheredBytes, arrow::default_memory_pool(),
                                                    check(std::move(output), action_)),
            action_);
  input_ = check(std::move(input), action_);
}

SpillFile::Block SpillFile::write(const arrow::RecordBatch& batch) {
  const std::int64_t offset = check(output_->Tell(), action_);
  check(arrow::ipc::SerializeRecordBatch(batch, ipc_options<arrow::ipc::IpcWriteOptions>(),
                                         output_.get()),
        action_);
  check(output_->Flush(), action_);
  return {offset, check(output_->Tell(), action_) - offset, batch.schema()};
}

std::shared_ptr<arrow::RecordBatch> SpillFile::read(const Block& block) const {
  arrow::io::BufferReader bytes(check(input_->ReadAt(block.offset, block.bytes), action_));
  const arrow::ipc::DictionaryMemo no_dictionaries;
  return check(arrow::ipc::ReadRecordBatch(block.schema, &no_dictionaries,
                                           ipc_options<arrow::ipc::IpcReadOptions>(), &bytes),
               action_);
}

}  // namespace skippr
