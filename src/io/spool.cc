#include "io/spool.h"

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>

#include <arrow/buffer.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "io/arrow_status.h"
#include "io/private_files.h"

namespace skippr {

std::shared_ptr<arrow::io::RandomAccessFile> spool_to_file(ByteStream& input) {
  constexpr std::size_t kBlockBytes = 1 << 20;
  constexpr std::string_view kAction = "write a temporary file";
  std::string block(kBlockBytes, '\0');
  std::size_t count = input.read(block.data(), block.size());
  if (count < block.size()) {
    return std::make_shared<arrow::io::BufferReader>(
        arrow::Buffer::FromString(block.substr(0, count)));
  }

  std::error_code ignored;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(ignored);
  const Descriptor file = open_nameless_file();
  // Arrow closes the descriptors that it is given.
  const auto output = check(arrow::io::FileOutputStream::Open(::dup(file.get())), kAction);

  const std::uintmax_t room = std::filesystem::space(folder, ignored).available / 2;
  for (std::uintmax_t size = 0; count > 0; count = input.read(block.data(), block.size())) {
    size += count;
    if (size > room) {
      throw Error(ErrorKind::kSource,
                  fmt::format("it unpacks to over {}, which is half of the free space in {}",
                              human_bytes(room), folder.native()),
                  "Set TMPDIR to a folder with more room, or unpack the file yourself.");
    }
    check(output->Write(block.data(), static_cast<std::int64_t>(count)), kAction);
  }
  check(output->Close(), kAction);
  return check(arrow::io::ReadableFile::Open(::dup(file.get())), kAction);
}

}  // namespace skippr
