#include "cli/help_formatter.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include <fmt/ranges.h>

namespace skippr::cli {
namespace {

/// A sentence such as " Needs --source.", or nothing if there are no `others`.
std::string flag_rule(std::string_view rule, const std::set<CLI::Option*>& others) {
  if (others.empty()) return "";
  std::set<std::string> names;
  for (const CLI::Option* other : others) names.insert(other->get_name());
  return fmt::format(" {} {}.", rule, fmt::join(names, " or "));
}

}  // namespace

HelpFormatter::HelpFormatter(const CLI::App& root) : root_(&root) {
  enable_footer_formatting(false);  // It would run the examples together.
}

std::string HelpFormatter::make_usage(const CLI::App* app, std::string name) const {
  std::string usage = Formatter::make_usage(app, std::move(name));
  std::erase(usage, '\n');
  return fmt::format("Usage: {}\n", usage);
}

std::string HelpFormatter::make_group(std::string group, bool is_positional,
                                      std::vector<const CLI::Option*> opts) const {
  const auto global = std::ranges::stable_partition(opts, [this](const CLI::Option* option) {
    return root_->get_option_no_throw(option->get_name()) != option;
  });
  std::string text;
  if (global.begin() != opts.begin()) {
    text += Formatter::make_group(std::move(group), is_positional, {opts.begin(), global.begin()});
  }
  if (!global.empty()) {
    text += Formatter::make_group("GLOBAL OPTIONS", is_positional, {global.begin(), global.end()});
  }
  return text;
}

std::string HelpFormatter::make_option_opts(const CLI::Option* option) const {
  if (option->get_positional() || option->get_items_expected_max() == 0) return "";
  const std::string value = option->get_type_name();
  return option->get_expected_min() == 0 ? fmt::format(" [{}]", value) : " " + value;
}

std::string HelpFormatter::make_option_desc(const CLI::Option* option) const {
  std::string text = option->get_description();
  if (!text.empty() && !text.ends_with('.')) text += '.';
  return text + flag_rule("Needs", option->get_needs()) +
         flag_rule("Cannot be used with", option->get_excludes());
}

}  // namespace skippr::cli
