#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "decode/formats/chunk.h"
#include "decode/formats/csv/footer.h"
#include "decode/formats/csv/options.h"
#include "decode/formats/csv/quoting.h"

namespace skippr {

/// What the first bytes of a file say about it.
struct CsvHead {
  /// It has no notations or totals yet.
  CsvShape shape;
  /// Where the first row of data begins.
  std::size_t data_offset = 0;
  /// What is left out above that.
  std::vector<OuterRow> outer_rows;
  /// What CsvOptions would have to say to give this reading.
  int skip_rows = 0;
  int skip_after_header = 0;
  /// It has examined no row yet.
  std::optional<QuotingTrial> quoting;
  FooterFinder footer;
  /// Set if the reading is a toss-up, which only the user can settle.
  std::optional<Error> doubt;
};

/// Finds the dialect and the header in the first bytes of a file; `complete` if they are all of it.
/// Nothing if they do not reach the end of the header.
std::optional<CsvHead> sniff_csv(std::string_view head, bool complete, const CsvOptions& options);

/// The same for the Rendering of a sheet.
std::optional<CsvHead> sniff_sheet(std::string_view head, bool complete, const CsvOptions& options);

/// Whether `head` has at least two rows that agree on having several columns.
bool looks_tabular(std::string_view head, bool complete);

}  // namespace skippr
