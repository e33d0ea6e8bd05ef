#include "parquet/pages/effort.h"

#include <algorithm>

namespace skippr::pages {
namespace {

/// Haste may cost a page this much more room.
constexpr double kMostPageGrowth = 1.125;
/// The shares of all that is written, in thousandths, which all columns may waste, and which one
/// may.
constexpr std::int64_t kMostWaste = 60;
constexpr std::int64_t kMostColumnWaste = 33;
/// A column may spend what so many bytes would earn before they are written.
constexpr std::int64_t kAdvanceBytes = 16 << 20;

constexpr int kPagesPerTrial = 32;
/// A smaller page says little of those to come.
constexpr std::size_t kLeastTrialBytes = 8 << 10;

}  // namespace

bool WasteBudget::allows(std::int64_t column_waste) const {
  return !is_overspent_ && column_waste * 1000 <= (written_ + kAdvanceBytes) * kMostColumnWaste;
}

void WasteBudget::earn(std::int64_t group_bytes) {
  written_ += group_bytes;
  is_overspent_ = wasted_ * 1000 > written_ * kMostWaste;
}

std::optional<std::string> EffortChooser::try_out(std::string_view page) {
  if (page.size() < kLeastTrialBytes || pages_until_trial_-- > 0) return std::nullopt;
  pages_until_trial_ = kPagesPerTrial;
  std::string usual = compressor_.compress(page, Effort::kUsual);
  const auto usual_size = static_cast<double>(usual.size());
  const auto hasty_size = static_cast<double>(compressor_.compress(page, Effort::kHasty).size());
  waste_rate_.reset();
  if (hasty_size <= usual_size * kMostPageGrowth) {
    waste_rate_ = std::max(hasty_size - usual_size, 0.0) / static_cast<double>(page.size());
  }
  return usual;
}

Effort EffortChooser::choose(std::string_view page) {
  // So little is not worth the time that it would take to save it.
  constexpr double kNegligibleRate = 0.002;
  if (!waste_rate_ || (*waste_rate_ > kNegligibleRate && !budget_.allows(wasted_)))
    return Effort::kUsual;
  const auto waste = static_cast<std::int64_t>(*waste_rate_ * static_cast<double>(page.size()));
  wasted_ += waste;
  budget_.spend(waste);
  return Effort::kHasty;
}

}  // namespace skippr::pages
