#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "config/options.h"
#include "connector/intake.h"
#include "io/http/client.h"

namespace skippr::http_client {

enum class Style : std::uint8_t { kOnePage, kLinkHeader, kNextUrl, kCursor, kPage, kOffset };

/// Paths are dotted, and empty if they are not set.
struct Pagination {
  Style style = Style::kOnePage;
  std::string param;
  std::int64_t start = 0;
  std::string next_path;
  std::string has_more_path;

  /// Whether only a page without records tells that there are no more.
  bool counts() const { return style == Style::kPage || style == Style::kOffset; }
};

struct Incremental {
  std::string cursor_field;
  std::string param;
  std::optional<std::string> start;
};

struct Settings {
  Origin origin;
  /// As configured, with its credentials among its headers.
  http::Request request;
  std::string records_path;
  Pagination pagination;
  std::optional<Incremental> incremental;
  std::int64_t max_attempts = 1;
  std::optional<std::chrono::seconds> scrape_interval;
};

std::vector<Option> declared_options();

/// Throws kConfig if the options do not fit together.
Settings read_settings(const Options& options);

}  // namespace skippr::http_client
