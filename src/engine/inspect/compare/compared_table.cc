#include "engine/inspect/compare/compared_table.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/text.h"

namespace skippr {

void ComparedTable::differs(std::string message, std::string hint, Cure least) {
  verdict = TableVerdict::kDiffers;
  faults.emplace_back(ErrorKind::kSource, std::move(message), std::move(hint));
  cure = cure == Cure::kSync || least == Cure::kSync ? Cure::kSync : std::max(cure, least);
}

void ComparedTable::count_wrong_rows(Cure least, std::string hint) {
  if (counts.wrong() == 0) return;
  differs(fmt::format("{} differs from its source in {}: {} changed, {} missing, {} extra", name,
                      counted(counts.wrong(), "row"), with_commas(counts.changed),
                      with_commas(counts.missing), with_commas(counts.extra)),
          std::move(hint), least);
}

void ComparedTable::cannot_check(const Error& cause) {
  if (verdict == TableVerdict::kEqual) verdict = TableVerdict::kUnchecked;
  faults.push_back(cause.at(name + " was not compared with its source"));
}

void ComparedTable::allow_for_rejected(std::int64_t rejected) {
  if (counts.missing == 0 || counts.missing > rejected) return;
  if (counts.missing == rejected) {
    counts.deadlettered += std::exchange(counts.missing, 0);
    return;
  }
  cannot_check({ErrorKind::kSource,
                fmt::format("{} that it lacks may be among the {} that the sink has rejected",
                            counted(counts.missing, "row"), with_commas(rejected)),
                "A full refresh counts them anew."});
  counts.unchecked += std::exchange(counts.missing, 0);
}

std::string_view name_of(RowFinding finding) {
  constexpr std::array kNames = {"changed", "missing", "extra"};
  return kNames[std::to_underlying(finding)];
}

std::string_view name_of(FileFinding finding) {
  constexpr std::array kNames = {"differs", "not_loaded", "modified", "unreadable", "gone"};
  return kNames[std::to_underlying(finding)];
}

std::string_view name_of(TableVerdict verdict) {
  constexpr std::array kNames = {"equal", "differs", "unchecked", "left_over"};
  return kNames[std::to_underlying(verdict)];
}

}  // namespace skippr
