#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>

#include "engine/distributed/assignment.h"

namespace skippr {

/// The input of one task: whole files, or a part of one.
struct Portion {
  std::span<const SourceFile> files;
  std::optional<FilePart> part;

  std::int64_t bytes() const;
};

/// Cuts a run's files into portions, in source order. Large files are surveyed by the workers, a
/// few files ahead.
class Planner {
 public:
  /// All the arguments must outlive the planner.
  Planner(const WritingRun& run, std::span<const SourceFile> files,
          const SourcePositions& positions);

  /// Nothing at the end, and unless it may `wait`, while a survey is under way.
  std::optional<Portion> next(bool wait);

  /// Drops any further parts of `file`.
  void abandon(const SourceFile& file);

 private:
  bool is_large(const SourceFile& file) const { return file.size / 2 > portion_bytes_; }
  void survey_ahead();
  Portion take_small_files();

  const WritingRun& run_;
  const SourcePositions& positions_;
  std::span<const SourceFile> unplanned_;
  /// The end of those that no survey has been considered for.
  std::span<const SourceFile> unsurveyed_;
  std::int64_t portion_bytes_;
  /// Of the next large files, in order.
  std::deque<Assignment> surveys_;
  /// What is left of the last such file.
  std::deque<Portion> parts_;
};

}  // namespace skippr
