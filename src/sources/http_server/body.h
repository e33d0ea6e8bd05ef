#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace skippr::http_server {

/// Well-formed JSON objects, one a line, which can stand next to those of any other request.
struct Records {
  std::string lines;
  std::int64_t count = 0;
};

/// The records of a body that is an object, an array of them, or JSON lines. Only line breaks are
/// changed. Throws kSource, with a message for the sender, if any part of it is something else.
Records read_records(std::string body);

/// Nothing if the content is larger than `max_bytes`. Throws kSource unless it is whole gzip.
std::optional<std::string> gunzip(std::string_view body, std::size_t max_bytes);

}  // namespace skippr::http_server
