#include "cli/survey_text.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <string>

#include <fmt/ranges.h>

#include "base/text.h"

namespace skippr::cli {
namespace {

std::string list_briefly(const std::vector<std::string>& items) {
  constexpr std::size_t kShown = 12;
  const std::string shown = fmt::to_string(fmt::join(items | std::views::take(kShown), ", "));
  return items.size() > kShown ? fmt::format("{} and {} more", shown, items.size() - kShown)
                               : shown;
}

void print_surveyed_tables(Console& console, const std::vector<SurveyedTable>& tables) {
  std::size_t width = 0;
  for (const SurveyedTable& table : tables) width = std::max(width, display_width(table.name));
  const auto print_row = [&](const std::string& name, const std::string& text) {
    console.print(
        printable(fmt::format("  {}{:{}}{}", name, "", width + 2 - display_width(name), text)));
  };
  for (const SurveyedTable& table : tables) {
    const std::string files = counted(table.files, "file");
    print_row(table.name, table.globs.empty() ? files : files + ": " + list_briefly(table.globs));
    for (const auto& [key, value] : table.keys) print_row("", key + ": " + value);
    if (!table.left_out.empty())
      print_row("", "not loaded, as it lies beside the records: " + list_briefly(table.left_out));
  }
}

void print_refusals(Console& console, const std::vector<Error>& failures) {
  console.print("A sync would refuse these, and load the rest:");
  // The files of a Delta table, say, all have one failure.
  std::set<std::string> shown;
  for (const Error& failure : failures) {
    if (!shown.insert(failure.message()).second) continue;
    console.print("  " + printable(failure.message()));
    if (!failure.hint().empty()) console.print("    " + printable(failure.hint()));
  }
}

}  // namespace

void print_survey(Console& console, const Survey& survey) {
  if (!survey.tables.empty()) console.print(counted(survey.tables.size(), "table") + ':');
  print_surveyed_tables(console, survey.tables);
  if (survey.unopened_files > 0) {
    console.print(fmt::format("Placed {} by name alone. `skipprd discover` opens them all.",
                              counted(survey.unopened_files, "file")));
  }
  if (!survey.failures.empty()) print_refusals(console, survey.failures);
}

}  // namespace skippr::cli
