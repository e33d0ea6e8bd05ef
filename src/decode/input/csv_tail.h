#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "decode/formats/chunk.h"
#include "decode/formats/csv/footer.h"

namespace skippr {

/// The last rows of a CSV file, where its footer may be. That stays out of the file's position, as
/// what closes a JSON array does, so a file that gains rows above its footer has merely grown.
struct CsvTail {
  const CsvShape& shape;
  const FooterFinder& finder;
  /// CsvOptions::skip_footer
  std::optional<int> footer_rows;

  /// The tail is the rows that end in this many of the last bytes.
  std::size_t bytes() const;

  /// Where it begins in the file's last `rows`, which follow the byte `previous`.
  std::size_t find(std::string_view rows, char previous) const;

  /// The file's last `rows` without as many as the user has said to skip.
  std::string_view without_skipped(std::string_view rows) const;

  /// Adds the footer of `tail`, which begins at `offset`, to `footer`. Returns where it begins in
  /// `tail`, with the blank lines above it.
  std::size_t take_footer(std::string_view tail, std::int64_t offset,
                          std::vector<OuterRow>& footer) const;
};

}  // namespace skippr
