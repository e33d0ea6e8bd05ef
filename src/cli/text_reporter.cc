#include <algorithm>
#include <chrono>
#include <utility>

#include <unistd.h>

#include "base/text.h"
#include "cli/durations.h"
#include "cli/reporter.h"

namespace skippr::cli {
namespace {

using Clock = std::chrono::steady_clock;

std::string bar(double share) {
  constexpr int kCells = 16;
  std::string cells;
  for (int cell = 1; cell <= kCells; ++cell) cells += cell <= share * kCells ? "█" : "░";
  return cells;
}

class TextReporter final : public Reporter {
 public:
  TextReporter(std::string pipeline, Console& console, bool with_bar)
      : pipeline_(std::move(pipeline)), console_(console), with_bar_(with_bar) {}

  void started(std::string_view /*action*/) override { began_ = Clock::now(); }

  void progressed(const Progress& progress) override {
    const auto now = Clock::now();
    if (!with_bar_ || progress.bytes_done == 0 || now - drawn_ < std::chrono::milliseconds(100))
      return;
    drawn_ = now;
    const double seconds = std::chrono::duration<double>(now - began_).count();
    const double share =
        static_cast<double>(progress.bytes_done) / static_cast<double>(progress.bytes_total);
    const std::string line = fmt::format(
        "{} {} / {}  {} rows/s  {} left  {}", bar(share), human_bytes(progress.bytes_done),
        human_bytes(progress.bytes_total),
        with_commas(static_cast<std::uint64_t>(static_cast<double>(progress.records) / seconds)),
        duration_text(seconds * (1 - share) / share), printable(pipeline_));
    // A line that wrapped could not be erased.
    console_.show_status(abbreviate(line, terminal_width(STDERR_FILENO) - 1));
  }

  void schema_changed(const std::string& table, const std::vector<SchemaChange>& changes) override {
    constexpr std::size_t kShown = 20;
    std::size_t count = 0;
    for (const SchemaChange& change : changes) {
      // A sync gives those with advice as warnings.
      if (!change.advice.empty() || ++count > kShown) continue;
      console_.print(printable(fmt::format("{}.{}: {}", pipeline_, table, change.description)));
    }
    if (count > kShown)
      console_.print(fmt::format("{}.{}: and {} more", pipeline_, table, count - kShown));
  }

  void discovered(const std::vector<DiscoveredTable>& tables) override {
    for (const DiscoveredTable& table : tables) {
      write_output(fmt::format("{}.{}\n{}", printable(pipeline_), table.name,
                               render_tree(table.schema, table.examples)));
    }
    console_.print(
        fmt::format("{}: discovered {}", pipeline_, counted(tables.size(), "namespace")));
  }

  void synced(const SyncReport& report) override {
    console_.show_status("");
    if (report.output_closed) return;
    const RecordCounts& counts = report.counts;
    const RowChanges& changes = report.changes;
    const bool has_displaced = changes.replaced + changes.removed > 0;
    std::string summary = counts.read == 0 && !has_displaced
                              ? "nothing new"
                              : "loaded " + counted(counts.committed, "row");
    if (report.namespaces.size() > 1)
      summary += " into " + counted(report.namespaces.size(), "namespace");
    if (report.files > 0)
      summary +=
          fmt::format(" from {} ({})", counted(report.files, "file"), human_bytes(report.bytes));
    summary += " in " + duration_text(static_cast<double>(report.elapsed_ms) / 1000);
    if (has_displaced) {
      summary += fmt::format("; {} added, {} replaced, {} removed", with_commas(changes.added),
                             with_commas(changes.replaced), with_commas(changes.removed));
    }
    for (const auto& [count, label] :
         {std::pair{has_displaced ? changes.merged : 0, "merged"},
          std::pair{counts.deadlettered, "deadlettered"}, std::pair{counts.filtered, "filtered"},
          std::pair{report.delivered, "delivered"},
          std::pair{report.rejected, "rejected by the sink"},
          std::pair{report.pending, "waiting in the WAL"}}) {
      if (count > 0) summary += fmt::format("; {} {}", with_commas(count), label);
    }
    console_.print(fmt::format("{}: {}", pipeline_, summary));
  }

  void failed(const Error& /*error*/) override { console_.show_status(""); }

 private:
  std::string pipeline_;
  Console& console_;
  bool with_bar_;
  Clock::time_point began_;
  Clock::time_point drawn_;
};

}  // namespace

std::unique_ptr<Reporter> make_text_reporter(std::string pipeline, Console& console,
                                             bool with_bar) {
  return std::make_unique<TextReporter>(std::move(pipeline), console, with_bar);
}

}  // namespace skippr::cli
