#pragma once

#include <string>
#include <vector>

#include <CLI/CLI.hpp>

namespace skippr::cli {

/// CLI11's layout, with a command's own flags apart from the global ones, and with the rules
/// between flags as sentences.
class HelpFormatter : public CLI::Formatter {
 public:
  /// `root` has the global flags, and must outlive the formatter.
  explicit HelpFormatter(const CLI::App& root);

  std::string make_usage(const CLI::App* app, std::string name) const override;
  std::string make_group(std::string group, bool is_positional,
                         std::vector<const CLI::Option*> opts) const override;
  std::string make_option_opts(const CLI::Option* option) const override;
  std::string make_option_desc(const CLI::Option* option) const override;

 private:
  const CLI::App* root_;
};

}  // namespace skippr::cli
