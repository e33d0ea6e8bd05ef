#include <optional>
#include <string>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/text.h"
#include "config/config.h"
#include "config/sections.h"
#include "engine/registry.h"
#include "python/bindings.h"

namespace skippr::python {
namespace {

namespace nb = nanobind;

/// Lone surrogates pass as invalid UTF-8, which Config refuses by name.
std::string text_of(nb::handle text) {
  const nb::bytes bytes(nb::str(text).attr("encode")("utf-8", "surrogatepass"));
  return {bytes.c_str(), bytes.size()};
}

/// `object` is made of None, bool, int, float, str, list and dict.
ConfigValue value_of(nb::handle object) {
  if (object.is_none()) return {};
  if (nb::isinstance<nb::bool_>(object)) return ConfigValue::boolean(nb::cast<bool>(object));
  if (nb::isinstance<nb::float_>(object)) return ConfigValue::real(nb::cast<double>(object));
  if (nb::isinstance<nb::list>(object)) {
    ConfigValue list = ConfigValue::list();
    for (const nb::handle item : object) list.children.push_back(value_of(item));
    return list;
  }
  if (nb::isinstance<nb::dict>(object)) {
    ConfigValue map = ConfigValue::map();
    for (const auto [key, member] : nb::borrow<nb::dict>(object))
      map.set(text_of(key), value_of(member));
    return map;
  }
  ConfigValue scalar = text_of(object);  // An int stays digits, since it may not fit 64 bits.
  if (nb::isinstance<nb::int_>(object)) scalar.kind = ConfigValue::Kind::kInteger;
  return scalar;
}

void bind_enums(nb::module_& module) {
  nb::enum_<ConnectorRole> roles(module, "Role");
  for (const ConnectorRole role : kConnectorRoles) roles.value(role_key(role).c_str(), role);
  nb::enum_<OptionType>(module, "OptionType")
      .value("text", OptionType::kText)
      .value("integer", OptionType::kInteger)
      .value("boolean", OptionType::kBoolean)
      .value("size", OptionType::kByteSize)
      .value("path", OptionType::kPath)
      .value("list", OptionType::kList)
      .value("exact_list", OptionType::kExactList)
      .value("text_map", OptionType::kTextMap)
      .value("scalar_map", OptionType::kScalarMap)
      .value("object", OptionType::kObject)
      .value("object_map", OptionType::kObjectMap);
}

/// What `./dev generate` writes classes, the JSON Schema and the reference page from.
void bind_declarations(nb::module_& module) {
  nb::class_<Option>(module, "Option")
      .def_ro("name", &Option::name)
      .def_ro("type", &Option::type)
      .def_ro("help", &Option::help)
      .def_ro("default", &Option::default_value)
      .def_ro("required", &Option::required)
      .def_ro("secret", &Option::secret)
      .def_ro("env", &Option::env)
      .def_ro("choices", &Option::choices)
      .def_ro("min", &Option::min)
      .def_ro("max", &Option::max)
      .def_ro("members", &Option::members);
  nb::class_<ConnectorSpec>(module, "Connector")
      .def_ro("plugin", &ConnectorSpec::plugin)
      .def_ro("role", &ConnectorSpec::role)
      .def_ro("help", &ConnectorSpec::help)
      .def_ro("options", &ConnectorSpec::options)
      .def_ro("paired", &ConnectorSpec::paired)
      .def("plays", plays);
  module.def("connectors", connector_specs)
      .def("skippr_options", [] { return std::vector(std::from_range, skippr_options()); })
      .def("pipeline_options", [] { return std::vector(std::from_range, pipeline_options()); })
      .def("version_option", version_option);
}

}  // namespace

void bind_config(nb::module_& module) {
  bind_enums(module);
  bind_declarations(module);
  module.def("suggest", [](const std::string& name, const std::vector<std::string>& known) {
    return suggest(name, known);
  });
  nb::class_<Config>(module, "Config")
      .def_static("empty", [] { return Config(connector_specs()); })
      .def_static("discover", [] { return Config::discover(std::nullopt, connector_specs()); })
      .def_static(
          "load",
          [](const std::filesystem::path& file) { return Config::load(file, connector_specs()); })
      .def("require_pipeline", [](const Config& config,
                                  const nb::str& name) { config.require_pipeline(text_of(name)); })
      .def("require_connector",
           [](const Config& config, ConnectorRole role, const nb::str& name) {
             config.require_connector(role, text_of(name));
           })
      .def("set_skippr",
           [](Config& config, nb::handle fields) { config.set_skippr(value_of(fields)); })
      .def("set_pipeline",
           [](Config& config, const nb::str& name, nb::handle fields) {
             config.set_pipeline(text_of(name), value_of(fields));
           })
      .def("set_connector",
           [](Config& config, ConnectorRole role, const nb::str& name, const std::string& plugin,
              nb::handle fields, const std::optional<std::string>& schema_sink) {
             config.set_connector(role, text_of(name), plugin, value_of(fields), schema_sink);
           })
      .def("to_yaml", &Config::to_yaml)
      .def("save", [](Config& config) { config.save(); })
      .def("save", [](Config& config, const std::filesystem::path& file) { config.save(file); });
}

}  // namespace skippr::python
