// Writes what a library of custom operators needs besides its own sources: aclnn headers and functions, and for each
// kernel a source that includes it with the dtypes and tiling structs that it expects.
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <set>

#include "executor/rules.h"
#include "src/custom/prototype.h"

namespace opapi::custom {
namespace {

namespace fs = std::filesystem;

constexpr const char* kNotice = "/* Generated from an OpDef. Do not edit. */\n";

struct Request {
  std::string soc;
  fs::path output;
  std::vector<fs::path> kernel_folders;
  std::vector<fs::path> include_folders;
  std::map<std::string, fs::path> kernel_files;  // By operator, where the file has another name than the operator's.
  std::map<std::string, std::string> macros;     // By operator, as lines of #define.
};

// What opapi-cc is to compile, and the user's files that it will read.
struct KernelSources {
  std::string arguments;
  std::set<fs::path> dependencies;
};

std::string read_file(const fs::path& path) {
  std::string text(fs::file_size(path), '\0');
  std::ifstream(path).read(text.data(), std::ssize(text));
  return text;
}

void write_file(const fs::path& path, const std::string& text) {
  fs::create_directories(path.parent_path());
  require(static_cast<bool>(std::ofstream(path) << text << std::flush), "cannot write ", path.string());
}

std::string snake_case(const std::string& name) {
  std::string text;
  for (size_t at = 0; at < name.size(); ++at) {
    const bool starts_word = at > 0 && std::isupper(name[at]) != 0 && name[at - 1] != '_' &&
                             (std::isupper(name[at - 1]) == 0 || std::islower(name[at + 1]) != 0);
    if (starts_word) text += '_';
    text += static_cast<char>(std::tolower(name[at]));
  }
  return text;
}

std::string upper_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::toupper(letter));
  return text;
}

std::string kernel_type(ge::DataType dtype) {
  switch (dtype) {
    case ge::DT_FLOAT: return "float";
    case ge::DT_FLOAT16: return "half";
    case ge::DT_BF16: return "bfloat16_t";
    case ge::DT_DOUBLE: return "double";
    case ge::DT_BOOL: return "bool";
    case ge::DT_INT4: return "int4b_t";
    default: break;
  }
  // The other integers, and names such as complex64 that fail to compile only if the kernel uses them.
  const std::string name = snake_case(ge::TypeUtils::DataTypeToSerialString(dtype).substr(3));
  return is_integer(static_cast<DType>(dtype)) ? name + "_t" : name;
}

// A source and the headers of the user's that it includes.
struct Closure {
  std::set<fs::path> files;
  std::string text;

  bool mentions(const std::string& words) const { return text.find(words) != std::string::npos; }

  void add(const fs::path& path, const std::vector<fs::path>& include_folders) {
    if (!fs::is_regular_file(path) || !files.insert(fs::canonical(path)).second) return;
    const std::string own = read_file(path);
    text += own;
    for (size_t at = own.find("include"); at != std::string::npos; at = own.find("include", at + 1)) {
      const size_t begin = own.find_first_not_of(" \t", at + std::strlen("include"));
      if (begin == std::string::npos || (own[begin] != '"' && own[begin] != '<')) continue;
      const std::string name = own.substr(begin + 1, own.find_first_of("\">\n", begin + 1) - begin - 1);
      add(path.parent_path() / name, include_folders);
      for (const fs::path& folder : include_folders) add(folder / name, include_folders);
    }
  }
};

std::string setting(const Prototype& prototype, const char* key) {
  const auto found = prototype.settings.find(key);
  return found != prototype.settings.end() ? found->second : snake_case(prototype.type);
}

fs::path find_kernel(const Request& request, const Prototype& prototype) {
  if (const auto named = request.kernel_files.find(prototype.type); named != request.kernel_files.end()) {
    require(fs::is_regular_file(named->second), "the kernel of ", prototype.type, " must be a file, got ",
            named->second.string());
    return named->second;
  }
  const std::string stem = setting(prototype, "opFile.value");
  for (const char* ending : {".cpp", "_kernel.cpp", ".asc"}) {
    for (const fs::path& folder : request.kernel_folders) {
      for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
        if (entry.path().filename() == stem + ending) return entry.path();
      }
    }
  }
  fail(ACLNN_ERR_PARAM_INVALID, "the kernel of ", prototype.type, " must be in op_kernel/", stem, ".cpp");
}

// Those of a row's macros that the kernel mentions. Rows that agree in them share a compilation.
std::string row_macros(const Prototype& prototype, const Prototype::Row& row, const Closure& kernel) {
  std::string text;
  for (size_t index = 0; index < row.size(); ++index) {
    if (prototype.origin_of(index) != index) continue;
    const std::string name = upper_case(prototype.parameters[index].name);
    if (kernel.mentions("DTYPE_" + name)) {
      text += concat("#define DTYPE_", name, " ", kernel_type(row[index].dtype), "\n#define ORIG_DTYPE_", name, " ",
                     static_cast<int>(row[index].dtype), "\n");
    }
    if (kernel.mentions("FORMAT_" + name)) {
      text += concat("#define FORMAT_", name, " ", static_cast<int>(row[index].format), "\n");
    }
  }
  return text;
}

// Macros, because kernels compare them in #if. They would spoil the enums of the host's headers.
std::string constant_macros(const Closure& kernel) {
  if (kernel.mentions("\"register/") && !kernel.mentions("ORIG_DTYPE_")) return "";
#define OPAPI_DTYPE_MACRO(name, number) "#define DT_" #name " " #number "\n"
#define OPAPI_FORMAT_MACRO(name, number) "#define FORMAT_" #name " " #number "\n"
  return OPAPI_GE_DATA_TYPES(OPAPI_DTYPE_MACRO) OPAPI_GE_FORMATS(OPAPI_FORMAT_MACRO);
}

// The operator's own struct is the default. Others are registered under its type and a tiling key.
std::string tiling_structs(const Registry& registry, const std::string& type, const Closure& kernel) {
  if (kernel.mentions("REGISTER_TILING_DEFAULT")) return "";
  std::string text;
  std::string default_name;
  std::set<std::string> declared;
  for (const auto& [name, op] : registry.operators) {
    if ((name != type && !name.starts_with(type + "_")) || op.tiling_structs.empty()) continue;
    for (const TilingStruct& each : op.tiling_structs) text += declared.insert(each.name).second ? each.text : "";
    if (default_name.empty()) default_name = op.tiling_structs.back().name;
  }
  return text.empty() ? "" : concat(text, "using AscendCDefaultTiling = ", default_name, ";\n");
}

std::string kernel_entries(const Registry& registry, const Prototype& prototype, const Closure& kernel) {
  const auto entry = [&](uint64_t key, const std::string& arguments) {
    return concat("  {", key, "U, opapi::custom::launch_kernel<", setting(prototype, "opInterface.value"), arguments,
                  ", ", prototype.parameters.size(), ">},\n");
  };
  const auto declared = std::ranges::find_if(registry.templates, [&](const KernelTemplate& each) {
    return kernel.files.contains(fs::weakly_canonical(each.file));
  });
  if (declared == registry.templates.end()) return entry(KernelEntry::kAnyKey, "");
  std::string text;
  for (const std::vector<uint64_t>& values : instantiations(*declared)) {
    std::string arguments;
    for (size_t index = 0; index < values.size(); ++index) {
      const bool is_type = declared->parameters[index].kind == TemplateValues::Kind::kType;
      arguments += index == 0 ? "<" : ", ";
      arguments += is_type ? kernel_type(static_cast<ge::DataType>(values[index])) : concat(values[index]);
    }
    const uint64_t key = tiling_key(*declared, values);
    require(key != UINT64_MAX, "ASCENDC_TPL_SEL of ", declared->name, " selects ", arguments,
            ">, which is not declared");
    text += entry(key, arguments + ">");
  }
  return text;
}

// Writes the kernel's sources, and gives the code that hands their kernels to the operator.
std::string write_kernels(const Request& request, const Registry& registry, const Prototype& prototype,
                          KernelSources& sources) {
  const fs::path path = find_kernel(request, prototype);
  Closure kernel;
  kernel.add(path, request.include_folders);
  sources.dependencies.insert(kernel.files.begin(), kernel.files.end());
  const std::string macros = request.macros.contains(prototype.type) ? request.macros.at(prototype.type) : "";
  std::map<std::string, std::string> tables;
  std::string declarations;
  std::string by_row;
  for (const Prototype::Row& row : prototype.rows) {
    const std::string name = concat("opapi_kernels_", prototype.type, "_", tables.size());
    const auto [table, is_new] = tables.try_emplace(row_macros(prototype, row, kernel), name);
    by_row += table->second + ", ";
    if (!is_new) continue;
    const std::string declaration = concat("extern const opapi::custom::KernelEntry ", name, "[]");
    const std::string function = setting(prototype, "opInterface.value");
    const fs::path source = request.output / "kernels" / (name + ".asc");
    write_file(source, concat(kNotice, macros, "#include <opapi/operator_kernel.h>\n", constant_macros(kernel),
                              table->first, tiling_structs(registry, prototype.type, kernel), "#define ", function, " ",
                              function, "_", tables.size(), "\n#include \"", path.string(), "\"\n", declaration,
                              " = {\n", kernel_entries(registry, prototype, kernel), "  {}};\n"));
    sources.arguments += concat("\"", source.string(), "\"\n");
    declarations += declaration + ";\n";
  }
  return concat(declarations, "static const auto& k", prototype.type, " = opapi::custom::add_kernels(\"",
                prototype.type, "\", \"", request.soc, "\", {", by_row, "});\n");
}

const char* c_type(const ::ops::OpParamDef& parameter) {
  if (parameter.option == ::ops::DYNAMIC) return "const aclTensorList*";
  if (parameter.is_scalar) return "const aclScalar*";
  if (!parameter.is_array || parameter.dtypes.empty()) return "const aclTensor*";
  const auto dtype = static_cast<DType>(parameter.dtypes[0]);
  return is_float(dtype)         ? "const aclFloatArray*"
         : dtype == DType::kBool ? "const aclBoolArray*"
                                 : "const aclIntArray*";
}

const char* c_type(const ::ops::OpAttrDef& attribute) {
  // In the order of Attribute::Type.
  constexpr const char* kTypes[] = {
      "bool", "int64_t", "double", "const char*", "const aclBoolArray*", "const aclIntArray*", "const aclFloatArray*"};
  return kTypes[static_cast<int>(attribute.fallback.type)];
}

// Writes the header and gives the functions. They are weak, so that hand-written ones of the same names win.
std::string write_interface(const Request& request, const Prototype& prototype) {
  std::string parameters;
  const auto add = [&](const auto& each, const char* suffix, bool is_declared) {
    const std::string name = each.name + suffix;
    if (is_declared) parameters += concat(c_type(each), " ", name, ", ");
    return name + ", ";
  };
  std::string inputs;
  std::string attributes;
  std::string outputs;
  for (size_t index = 0; index < prototype.input_count; ++index) inputs += add(prototype.parameters[index], "In", true);
  for (const auto& each : prototype.attributes) attributes += add(each, "Attr", true);
  for (size_t index = prototype.input_count; index < prototype.parameters.size(); ++index) {
    const bool is_input = prototype.origin_of(index) != index;
    outputs += add(prototype.parameters[index], is_input ? "In" : "Out", !is_input);
  }
  const std::string name = "aclnn" + prototype.type;
  const std::string first = concat("aclnnStatus ", name, "GetWorkspaceSize(", parameters,
                                   "uint64_t* workspaceSize, aclOpExecutor** executor)");
  const std::string second = concat(
      "aclnnStatus ", name, "(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream)");
  write_file(request.output / "include" / concat("aclnn_", snake_case(prototype.type), ".h"),
             concat(kNotice,
                    "#pragma once\n\n#include \"aclnn/aclnn_base.h\"\n\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n",
                    first, ";\n", second, ";\n\n#ifdef __cplusplus\n}\n#endif\n"));
  constexpr const char* kLinkage = "extern \"C\" __attribute__((weak, visibility(\"default\"))) ";
  return concat(kLinkage, first, " {\n  return opapi::custom::first_phase(k", prototype.type, ", \"", name, "\", {{",
                inputs, "}, {", outputs, "}, {", attributes, "}}, workspaceSize, executor);\n}\n", kLinkage, second,
                " {\n  return opapi::custom::second_phase(\"", name,
                "\", workspace, workspaceSize, executor, stream);\n}\n");
}

std::string dependency_rule(const fs::path& target, const std::set<fs::path>& files) {
  const auto escaped = [](const fs::path& path) {
    std::string text;
    for (const char letter : path.string()) {
      if (letter == ' ' || letter == '#') text += '\\';
      text += letter;
    }
    return text;
  };
  std::string rule = escaped(target) + ":";
  for (const fs::path& file : files) rule += " " + escaped(file);
  return rule + "\n";
}

// SOC OUTPUT [KERNEL_FOLDER | -IFOLDER | -KOPERATOR:FILE | -DOPERATOR:NAME[=VALUE]]...
Request read_request(std::span<char*> words) {
  require(words.size() >= 2, "the arguments must start with a chip and a folder");
  Request request{words[0], words[1]};
  require(npu_arch_of(request.soc) != 0,
          "SOC must be ascend910b, ascend910_93, ascend950, ascend310p or ascend310b, got ", request.soc);
  for (const std::string_view word : words.subspan(2)) {
    if (word.starts_with("-I")) {
      request.include_folders.emplace_back(word.substr(2));
    } else if (word.starts_with("-K") || word.starts_with("-D")) {
      const std::string type(word.substr(2, word.find(':') - 2));
      const std::string_view value = word.substr(word.find(':') + 1);
      const size_t equals = value.find('=');
      if (word.starts_with("-K")) {
        request.kernel_files[type] = value;
      } else {
        request.macros[type] += concat("#define ", value.substr(0, equals), " ",
                                       equals == std::string_view::npos ? "1" : value.substr(equals + 1), "\n");
      }
    } else {
      request.kernel_folders.emplace_back(word);
    }
  }
  return request;
}

}  // namespace

int generate(const Registry& registry, int argc, char** argv) try {
  const Request request = read_request({argv + 1, argv + argc});
  std::string functions = concat(kNotice, "#include <opapi/custom_call.h>\n");
  const fs::path nothing = request.output / "kernels" / "nothing.asc";  // So that there is always a source to compile.
  KernelSources sources;
  for (const auto& [type, op] : registry.operators) {
    if (!op.define) continue;
    const Prototype prototype = resolve(op, request.soc);
    if (prototype.rows.empty()) {
      std::fprintf(stderr, "warning: %s is left out: its OpDef has no AddConfig(\"%s\")\n", type.c_str(),
                   request.soc.c_str());
      continue;
    }
    functions += write_kernels(request, registry, prototype, sources);
    functions += write_interface(request, prototype);
  }
  if (sources.arguments.empty()) {
    write_file(nothing, kNotice);
    sources.arguments = concat("\"", nothing.string(), "\"\n");
  }
  write_file(request.output / "operators.cpp", functions);
  write_file(request.output / "kernels.txt",
             concat("--cce-aicore-only\n--npu-arch=dav-", npu_arch_of(request.soc), "\n", sources.arguments));
  write_file(request.output / "operators.d", dependency_rule(request.output / "operators.cpp", sources.dependencies));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}

}  // namespace opapi::custom
