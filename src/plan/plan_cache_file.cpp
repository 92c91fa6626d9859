#include "plan/plan_cache_file.hpp"

#include <nlohmann/json.hpp>

#include "plan/released_keys.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

namespace einloom::detail {
namespace {

using Json = nlohmann::json;

constexpr const char* kFormat = "einloom plan cache";
constexpr int kVersion = 1;
constexpr int kDeepestNesting = 16;

// Only what differs from the default is named, so that a preference which a later release adds
// leaves the entries of earlier ones in use.
Json request_fields(const PlanRequest& request) {
  const PlanPreference& given = request.preference;
  const PlanPreference plain;
  Json preference = Json::object();
  const auto add = [&](const char* name, auto getter) {
    if (const auto value = (given.*getter)(); value != (plain.*getter)()) {
      if constexpr (TabledEnum<std::remove_const_t<decltype(value)>>) {
        preference[name] = to_string(value);
      } else {
        preference[name] = value;
      }
    }
  };
  add("autotune_mode", &PlanPreference::autotune_mode);
  add("incremental_count", &PlanPreference::incremental_count);
  add("algorithm", &PlanPreference::algorithm);
  add("kernel_rank", &PlanPreference::kernel_rank);
  add("jit_mode", &PlanPreference::jit_mode);
  add("gpu_arch", &PlanPreference::gpu_arch);
  add("math_mode", &PlanPreference::math_mode);
  add("deterministic_mode", &PlanPreference::deterministic_mode);
  add("emulation_strategy", &PlanPreference::emulation_strategy);
  add("mantissa_bits", &PlanPreference::mantissa_bits);
  const bool limited = request.workspace_limit != kNoWorkspaceLimit;
  return {{"operation", request.task->signature},
          {"preference", preference},
          {"workspace_limit", limited ? Json(request.workspace_limit) : Json()}};
}

std::string text_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string key_of(const Json& entry) {
  return concat(entry.at("operation").get<std::string>(), text_of(entry.at("preference")),
                text_of(entry.at("workspace_limit")));
}

KernelKey kernel_key_of(const Json& json) {
  return {json.at("family").get<std::string>(),
          json.at("fields").get<decltype(KernelKey::fields)>()};
}

StoredPlan plan_of(const Json& entry) {
  StoredPlan plan{entry.at("device").get<std::string>(), key_of(entry), {}, text_of(entry)};
  if (entry.at("tuned").get<bool>()) {
    const auto rank = static_cast<int>(std::clamp(entry.at("rank").get<double>(), 0.0, 1e9));
    const auto kernel = entry.at("kernel").get<std::string>();
    plan.tuned = {rank,
                  entry.contains("key") ? kernel_key_of(entry.at("key")) : key_of_released(kernel),
                  kernel};
  }
  return plan;
}

bool nests_deeper_than(const Json& json, int depth) {
  return json.is_structured() &&
         (depth == 0 || std::any_of(json.begin(), json.end(), [&](const Json& part) {
            return nests_deeper_than(part, depth - 1);
          }));
}

// Parsing does not recurse, but printing and copying do. The parser's own callback could check the
// depth too, in time that grows with the square of an array's length.
Json parse(const std::filesystem::path& path) {
  Json document = Json::parse(read_file(path));
  if (nests_deeper_than(document, kDeepestNesting)) {
    fail(Status::IoError, path.string(), " is no plan cache: it nests too deeply");
  }
  return document;
}

}  // namespace

std::string stored_key(const PlanRequest& request) { return key_of(request_fields(request)); }

StoredPlan stored_plan(const std::string& device, const PlanRequest& request,
                       const std::optional<KernelChoice>& tuned, const std::string& kernel) {
  Json entry = request_fields(request);
  entry["device"] = device;
  entry["release"] = version();
  entry["tuned"] = tuned.has_value();
  entry["rank"] = tuned ? tuned->rank : request.preference.kernel_rank();
  entry["kernel"] = tuned ? tuned->kernel : kernel;
  if (tuned) {
    entry["key"] = {{"family", tuned->key.family}, {"fields", tuned->key.fields}};
  }
  return plan_of(entry);
}

std::vector<StoredPlan> read_plans(const std::filesystem::path& path) {
  std::vector<StoredPlan> plans;
  std::string place;
  try {
    const Json document = parse(path);
    if (!document.contains("format") || document.at("format") != kFormat) {
      fail(Status::IoError, path.string(), " is no plan cache: its format is not \"", kFormat, '"');
    }
    if (document.at("version") != kVersion) {
      fail(Status::NotSupported, path.string(), " has format version ",
           text_of(document.at("version")), ", and this release reads version ", kVersion);
    }
    for (const Json& entry : document.at("entries").get_ref<const Json::array_t&>()) {
      place = concat(", entry ", plans.size() + 1, ',');
      plans.push_back(plan_of(entry));
    }
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();
    fail(Status::IoError, path.string(), place,
         " is damaged or no plan cache: ", reason.substr(reason.find(' ') + 1, 200));
  }
  return plans;
}

void write_plans(const std::filesystem::path& path, const std::vector<StoredPlan>& plans) {
  std::string text =
      concat(R"({"format": ")", kFormat, R"(", "version": )", kVersion, R"(, "entries": [)");
  for (const StoredPlan& plan : plans) {
    append_all(text, &plan == plans.data() ? "\n" : ",\n", plan.text);
  }
  replace_file(path, text + "\n]}\n");
}

}  // namespace einloom::detail
