#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <stop_token>
#include <string>

#include "connector/source.h"
#include "io/byte_stream.h"

namespace skippr {

/// Opens the members of archives, and keeps the last few archives open for their other members.
class Unpacker {
 public:
  using File = std::shared_ptr<arrow::io::RandomAccessFile>;

  /// The innermost member, or the stored file if there is none.
  File open(const Packing& packing, const std::function<File()>& open_stored,
            const std::stop_token& stop);

 private:
  struct Archive {
    std::string identity;
    std::function<std::unique_ptr<ByteStream>(const MemberPlace&)> open;
  };

  struct Request {
    const Packing& packing;
    const std::function<File()>& open_stored;
    const std::stop_token& stop;
  };

  /// `depth` counts the archives around it.
  File open_file(const Request& request, std::size_t depth);
  const Archive& open_archive(const Request& request, std::size_t depth);

  /// The latest first.
  std::list<Archive> archives_;
};

}  // namespace skippr
