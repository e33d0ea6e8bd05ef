#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string_view>

#include "decode/formats/csv/shape.h"
#include "decode/input/text_window.h"

namespace skippr {

class QuotingTrial;

/// Goes over the rows of a file for evidence, apart from the reader that cuts it into chunks. Its
/// blocks depend on nothing but the text.
class CsvPasses {
 public:
  struct Access {
    /// Gives the text from its start.
    std::function<TextWindow()> reopen;
    std::function<bool()> is_being_written;
    std::stop_token stop;
  };

  /// It is given whole rows, where they begin, and whether they are the last.
  using Visit = std::function<void(std::string_view rows, std::int64_t offset, bool is_last)>;

  /// The rows begin at `data_offset` in `head`, which must outlive this. If it is `complete`, the
  /// file is never read again.
  CsvPasses(Access access, std::string_view head, bool complete, std::size_t data_offset);

  void examine(QuotingTrial& trial) const;
  void visit_all(const CsvDialect& dialect, const Visit& visit) const;
  void visit_head(const CsvDialect& dialect, const Visit& visit) const;

 private:
  /// The last `text` of the file, without a row that its writer may yet go on with.
  std::string_view finished_part(std::string_view text, const CsvDialect& dialect) const;
  TextWindow open_rows() const;

  Access access_;
  std::string_view head_rows_;
  bool complete_;
  std::size_t data_offset_;
};

}  // namespace skippr
