#include "plugin/library.h"

#include <cstdint>
#include <span>
#include <string_view>

#include <dlfcn.h>
#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "config/conform.h"
#include "config/external.h"
#include "plugin/skippr_plugin.h"

namespace skippr::plugin {
namespace {

[[noreturn]] void fail(std::string_view message, std::string_view hint) {
  throw Error(ErrorKind::kConfig, printable(message), std::string(hint));
}

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

const SkipprPlugin& find_declaration(const std::filesystem::path& file) {
  void* handle = ::dlopen(std::filesystem::absolute(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    fail(fmt::format("cannot be loaded: {}", ::dlerror()),
         "It must be a shared library, and the libraries that it needs must be installed.");
  }
  const auto entry = reinterpret_cast<decltype(&skippr_plugin)>(::dlsym(handle, "skippr_plugin"));
  const SkipprPlugin* plugin = entry != nullptr ? entry() : nullptr;
  if (plugin == nullptr) fail("is not a Skippr plugin", "A plugin defines skippr_plugin().");
  if (plugin->abi != SKIPPR_PLUGIN_ABI) {
    fail(fmt::format("was built for plugin ABI {}, but this Skippr has ABI {}", plugin->abi,
                     SKIPPR_PLUGIN_ABI),
         "Build it against the skippr_plugin.h of this release of Skippr.");
  }
  return *plugin;
}

OptionType type_of(const SkipprOption& option) {
  switch (option.type) {
    case SKIPPR_OPTION_TEXT:
    case SKIPPR_OPTION_SECRET: return OptionType::kText;
    case SKIPPR_OPTION_INTEGER: return OptionType::kInteger;
    case SKIPPR_OPTION_BOOLEAN: return OptionType::kBoolean;
    case SKIPPR_OPTION_PATH: return OptionType::kPath;
  }
  fail(fmt::format("declares the option '{}' with an unknown type", text_of(option.name)),
       "Use a SkipprOptionType.");
}

Option read_option(const SkipprOption& declared, std::span<const Option> earlier) {
  Option option{.name = text_of(declared.name),
                .type = type_of(declared),
                .help = text_of(declared.help),
                .required = declared.required != 0,
                .secret = declared.type == SKIPPR_OPTION_SECRET};
  const std::string fault = fmt::format("cannot call an option '{}'", option.name);
  if (!is_option_name(option.name) || option.name == "version" ||
      find_option(earlier, option.name) != nullptr) {
    fail(fault, "Use small letters, digits and underscores, each name once, and not `version`.");
  }
  if (option.secret != names_a_secret(option.name) ||
      (option.type == OptionType::kPath) != names_a_path(option.name)) {
    fail(fault, kOptionNameHint);
  }
  if (declared.default_value != nullptr) {
    option.default_value = declared.default_value;
    conform(option, declared.default_value, {.path = "the default of " + option.name},
            ValueStage::kExpanded);
  }
  return option;
}

Library read_declaration(const SkipprPlugin& plugin) {
  const std::string name = text_of(plugin.name);
  if (!is_plugin_name(name)) fail(fmt::format("cannot be called '{}'", name), kPluginNameHint);
  const auto version = Version::parse(text_of(plugin.version));
  if (!version) {
    fail(fmt::format("cannot have the version '{}'", text_of(plugin.version)), kVersionHint);
  }
  const SkipprSink* sink = plugin.sink;
  if (sink == nullptr || sink->open == nullptr || sink->read_marker == nullptr ||
      sink->apply == nullptr || sink->close == nullptr || (sink->policies & SKIPPR_APPEND) == 0) {
    fail("declares no complete sink", "A sink has all four functions, and takes SKIPPR_APPEND.");
  }
  Library library{.spec = ConnectorSpec{.plugin = name, .role = ConnectorRole::kDataSink},
                  .version = *version,
                  .sink = sink};
  for (std::int32_t index = 0; plugin.options != nullptr && index < plugin.option_count; ++index) {
    library.spec.options.push_back(read_option(plugin.options[index], library.spec.options));
  }
  return library;
}

}  // namespace

Library load_library(const std::filesystem::path& file) {
  try {
    return read_declaration(find_declaration(file));
  } catch (const Error& error) {
    throw error.at(file.native());
  }
}

}  // namespace skippr::plugin
