#include "cli/dbt_command.h"

#include <string>

#include "engine/dbt.h"

namespace skippr::cli {

void show_dbt(Invocation& invocation, DbtFiles files) {
  const Config config = invocation.load_config();
  const std::string pipeline = invocation.session().pipeline();
  switch (files) {
    case DbtFiles::kSources: write_output(dbt_sources(config, pipeline)); break;
    case DbtFiles::kProfiles: write_output(dbt_profiles(config, pipeline)); break;
    case DbtFiles::kBoth:
      write_output("# models/sources.yml\n" + dbt_sources(config, pipeline) +
                   "---\n# profiles.yml\n" + dbt_profiles(config, pipeline));
  }
}

}  // namespace skippr::cli
