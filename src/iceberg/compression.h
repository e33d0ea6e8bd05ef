#pragma once

#include <string>
#include <string_view>

namespace skippr::iceberg {

bool is_gzip(std::string_view bytes);

/// Throws kCorruptState for input that is damaged, cut short, or expands beyond any real metadata.
std::string gunzip(std::string_view bytes);

}  // namespace skippr::iceberg
