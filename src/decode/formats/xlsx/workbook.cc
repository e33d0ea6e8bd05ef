#include "decode/formats/xlsx/workbook.h"

#include <algorithm>
#include <utility>

#include <arrow/io/interfaces.h>
#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "decode/formats/xlsx/sheet_text.h"
#include "decode/input/text_reader.h"
#include "io/arrow_status.h"

namespace skippr {
namespace xlsx {
namespace {

class ValueFinder final : public SheetParser {
 public:
  using SheetParser::SheetParser;

  bool find() {
    while (!has_found_ && advance()) {
    }
    return has_found_;
  }

 private:
  void accept(const Cell& /*cell*/) override {
    has_found_ = true;
    pause();
  }

  bool has_found_ = false;
};

bool may_have_values(const ZipArchive& archive, const Sheet& sheet) {
  try {
    return ValueFinder(open_part(archive, sheet.part), Limits()).find();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kSource) throw;
    return true;  // It will fail when it is read, and the other sheets will load.
  }
}

std::vector<std::string> names_with_values(const ZipArchive& archive, const Package& package) {
  std::vector<std::string> names;
  for (const Sheet& sheet : package.sheets) {
    if (may_have_values(archive, sheet)) names.push_back(sheet.name);
  }
  return names;
}

/// The sheet called `name`, in any case. With no name, the only one that has values.
const Sheet& choose_sheet(const ZipArchive& archive, const Package& package, std::string name) {
  if (package.sheets.empty()) {
    throw Error(ErrorKind::kSource, "the workbook has no worksheet",
                "Leave it out with the source's `exclude`.");
  }
  if (name.empty()) {
    const std::vector<std::string> names = names_with_values(archive, package);
    if (names.size() > 1) {
      throw Error(ErrorKind::kSource,
                  fmt::format("the workbook has {}", counted(names.size(), "sheet")),
                  fmt::format("Choose one with `sheet`, as in `sheet: {}`.", names.front()));
    }
    name = names.empty() ? package.sheets.front().name : names.front();
  }
  const auto found = std::ranges::find_if(
      package.sheets, [&](const Sheet& sheet) { return equals_ignoring_case(sheet.name, name); });
  if (found != package.sheets.end()) return *found;
  throw Error(ErrorKind::kSource, fmt::format("the workbook has no sheet '{}'", name),
              suggest(name, names_with_values(archive, package)));
}

void detect_stacked_header(OpenSheet& sheet, const std::stop_token& stop) {
  CellReader cells(sheet.archive, sheet.package, sheet.limits);
  sheet.header = find_stacked_header(
      stream_until_stopped(open_part(sheet.archive, sheet.part), stop), cells, sheet.limits);
  if (!sheet.header) return;
  sheet.warnings.push_back(
      fmt::format("joined rows {} to {} into one header, since merged cells group its columns; set "
                  "skip_rows to say where the header is",
                  sheet.header->first_row, sheet.header->last_row));
}

}  // namespace
}  // namespace xlsx

bool is_workbook(const ZipArchive& archive) {
  const std::string part = ascii_lower(xlsx::find_main_part(archive));
  return part.ends_with(".xml") && (part.starts_with("xl/") || part.contains("workbook"));
}

std::vector<std::string> list_sheets(const ZipArchive& archive) {
  return xlsx::names_with_values(archive, xlsx::read_package(archive));
}

std::unique_ptr<FileReader> open_sheet(const InputFile& input) {
  const auto sheet = std::make_shared<xlsx::OpenSheet>(
      xlsx::OpenSheet{.archive = ZipArchive(input.file), .limits = input.limits});
  sheet->package = xlsx::read_package(sheet->archive);
  const std::string& name = input.sheet.empty() ? input.options.sheet : input.sheet;
  sheet->part = xlsx::choose_sheet(sheet->archive, sheet->package, name).part;
  sheet->stored_bytes = check(input.file->GetSize(), "read");
  const CsvOptions& layout = input.options.csv;
  if (layout.header.value_or(true) && !layout.skip_rows && !layout.skip_after_header) {
    xlsx::detect_stacked_header(*sheet, input.stop);
  }
  return open_rendered(
      input,
      {.form = Rendering::Form::kSheet,
       .open = [sheet](std::int64_t& position) { return xlsx::render_sheet(sheet, position); },
       .take_warnings = [sheet] { return std::exchange(sheet->warnings, {}); }});
}

}  // namespace skippr
