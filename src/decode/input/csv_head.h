#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "decode/formats/csv/sniffer.h"
#include "decode/input/text_state.h"
#include "decode/input/text_window.h"

namespace skippr {

/// A CsvHead, with the text that it was found in.
struct SniffedCsv {
  CsvHead head;
  std::string_view text;
  std::shared_ptr<const void> storage;
  /// The text is all that there is for now.
  bool complete = false;
  /// A reader with no position would not have found it so.
  bool is_inherited = false;
  /// If so, how many bytes such a reader would know to lie above the data.
  std::size_t bytes_above_data = 0;
};

/// Reads the head of `text`, which is at its start. A file that was read in part keeps the header
/// and the delimiter that it had `earlier`, where the options leave them open.
SniffedCsv read_csv_head(TextWindow& text, const CsvOptions& options, bool is_sheet,
                         const std::optional<TextState>& earlier,
                         const std::function<bool()>& is_being_written);

}  // namespace skippr
