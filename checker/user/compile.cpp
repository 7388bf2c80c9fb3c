#include "prim/checker/user/compile.h"

#include <fcntl.h>
#include <wordexp.h>

#include <cstdlib>
#include <filesystem>

#include "prim/checker/embedded.h"
#include "prim/checker/request.h"
#include "prim/checker/user/files.h"
#include "prim/checker/user/process.h"
#include "prim/ir/text.h"

namespace prim {
namespace {

namespace fs = std::filesystem;

void append_words(std::vector<std::string>& words, const std::string& text, std::string_view what) {
  wordexp_t split;
  if (wordexp(text.c_str(), &split, WRDE_NOCMD) != 0) {
    fail("{} cannot be split into words: {}; balance its quotes, and put any of |&;<>(){{}}` inside them",
         what, prim::quoted(text));
  }
  words.insert(words.end(), split.we_wordv, split.we_wordv + split.we_wordc);
  wordfree(&split);
}

class ScratchFolder {
 public:
  ScratchFolder() : path((fs::temp_directory_path() / "prim-XXXXXX").string()) {
    if (mkdtemp(path.data()) == nullptr)
      fail("cannot make a folder in {}; set TMPDIR", fs::temp_directory_path().string());
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  void add(const std::string& name, std::string_view text) const {
    fs::create_directories(fs::path(path + "/" + name).parent_path());
    write_file(path + "/" + name, text);
  }

  std::string path;
};

}  // namespace

std::optional<Language> language_of(const std::string& path) {
  const std::string extension = fs::path(path).extension().string();
  const std::string plain = lowercase(extension);
  if (extension == ".c") return Language::c;
  if (plain == ".c" || plain == ".cpp" || plain == ".cc" || plain == ".cxx") return Language::cpp;
  return plain == ".cu" ? std::optional(Language::cuda) : std::nullopt;
}

Compiled compile(const std::string& source, Language language, const std::string& cflags,
                 const std::string& ldflags) {
  struct Toolchain {
    const char* variable;
    const char* compiler;
    const char* flags;
  };
  constexpr std::array<Toolchain, 3> toolchains{{{"CC", "cc", "-O2 -shared -fPIC"},
                                                 {"CXX", "c++", "-O2 -shared -fPIC -std=gnu++20"},
                                                 {"NVCC", "nvcc", "-O2 -shared -Xcompiler=-fPIC"}}};
  const Toolchain& toolchain = toolchains.at(static_cast<size_t>(language));
  const char* chosen = std::getenv(toolchain.variable);
  std::vector<std::string> command;
  append_words(command, chosen != nullptr && !trim(chosen).empty() ? chosen : toolchain.compiler,
               toolchain.variable);
  append_words(command, toolchain.flags, "");
  if (language == Language::cuda && cflags.find("-arch") == std::string::npos &&
      cflags.find("code") == std::string::npos) {
    command.emplace_back("-arch=native");
  }
  append_words(command, cflags, "--cflags");
  // The compiler would take a name that starts with - or @ for an option.
  command.push_back(source.starts_with('-') || source.starts_with('@') ? "./" + source : source);
  append_words(command, ldflags, "--ldflags");
  command.emplace_back("-lm");
  std::vector<std::string> shown;
  shown.reserve(command.size());
  for (const std::string& word : command) shown.push_back(shell_word(word));
  const std::string line = join(shown, " ");

  const DeferredSignals deferred;
  const ScratchFolder scratch;
  scratch.add("prim/plugin.h", embedded::plugin_header);
  scratch.add("dlpack/dlpack.h", embedded::dlpack_header);
  const std::string library = scratch.path + "/kernel.so";
  command.insert(command.end(), {"-I", scratch.path, "-o", library});
  const Descriptor messages = memory_file();
  if (const std::string failure = Process(command, messages.get()).wait(); !failure.empty()) {
    fail("{} does not compile ({}):\n{}\n{}", prim::quoted(source), failure, line,
         trim(read_file(fmt::format("/proc/self/fd/{}", messages.get()), SIZE_MAX)));
  }
  return {{open(library.c_str(), O_RDONLY | O_CLOEXEC), "the compiled kernel"}, line};
}

}  // namespace prim
