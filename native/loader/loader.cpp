// An audit module (rtld-audit(7)) that serves CUDA's libraries from the folders in ZDNN_REDIRECT.
//
// The dynamic linker shows it every library name before opening anything, so it wins against RPATH, against
// dlopen by absolute path and against the hashed names that auditwheel gives to bundled copies. Unlike
// LD_PRELOAD, it loads nothing into a process that never asks for cuDNN. Audit modules run in the order of
// LD_AUDIT and the last one decides, which is how it overrules ZLUDA's.
//
// The linker holds its lock during these calls, so the static buffers need none.

#include <link.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

constexpr int kUnversioned = -1;
constexpr int kHighestMajor = 20;
constexpr size_t kHashLength = 8;

// Copied at start, because programs overwrite their environment (setproctitle).
char* folders = nullptr;
bool wants_cudnn_8 = false;

// The parts of a file name such as "libcudnn-74a4c495.so.9.1.0".
struct LibraryName {
  char stem[NAME_MAX + 1];
  int major;
};

bool parse(const char* path, LibraryName& name) {
  const char* slash = std::strrchr(path, '/');
  const char* file = slash ? slash + 1 : path;
  // zdnn's folder also holds oneDNN, of which a program may have its own.
  if (std::strncmp(file, "libcu", 5) != 0) return false;

  const size_t stem_length = std::strcspn(file, "-.");
  if (stem_length > NAME_MAX) return false;
  std::memcpy(name.stem, file, stem_length);
  name.stem[stem_length] = '\0';

  const char* rest = file + stem_length;
  while (*rest == '-' && std::strspn(rest + 1, "0123456789abcdef") == kHashLength) rest += 1 + kHashLength;
  if (std::strcmp(rest, ".so") == 0) {
    name.major = wants_cudnn_8 && std::strcmp(name.stem, "libcudnn") == 0 ? 8 : kUnversioned;
    return true;
  }
  if (std::strncmp(rest, ".so.", 4) != 0) return false;
  const char* version = rest + 4;
  name.major = std::atoi(version);
  return name.major > 0 && version[std::strspn(version, "0123456789.")] == '\0';
}

// The result is valid until the next call. An unversioned name gets the highest version.
const char* find_replacement(const LibraryName& name) {
  static char path[PATH_MAX];
  const int highest = name.major == kUnversioned ? kHighestMajor : name.major;
  const int lowest = name.major == kUnversioned ? 1 : name.major;
  for (const char* folder = folders; *folder != '\0';) {
    const int length = static_cast<int>(std::strcspn(folder, ":"));
    for (int major = highest; length > 0 && major >= lowest; --major) {
      const int written = std::snprintf(path, sizeof path, "%.*s/%s.so.%d", length, folder, name.stem, major);
      if (written < PATH_MAX && access(path, R_OK) == 0) return path;
    }
    folder += length + (folder[length] == ':');
  }
  return nullptr;
}

bool is_loaded(const link_map* neighbour, const char* path) {
  while (neighbour->l_prev) neighbour = neighbour->l_prev;
  for (; neighbour; neighbour = neighbour->l_next) {
    if (std::strcmp(neighbour->l_name, path) == 0) return true;
  }
  return false;
}

}  // namespace

unsigned la_version(unsigned version) {
  const char* redirect = std::getenv("ZDNN_REDIRECT");
  const char* cudnn_version = std::getenv("ZDNN_CUDNN_VERSION");
  folders = strdup(redirect ? redirect : "");
  wants_cudnn_8 = cudnn_version && cudnn_version[0] == '8';
  // la_objsearch is the same in every version of the interface.
  return version;
}

char* la_objsearch(const char* requested, uintptr_t* requester, unsigned stage) {
  LibraryName name;
  const char* replacement = folders && parse(requested, name) ? find_replacement(name) : nullptr;
  // When a redirected name leads to a library that is already loaded, glibc forgets the original name, and
  // then aborts on the symbol versions that are filed under it. It keeps the name if the redirection waits
  // for the search of the first folder.
  const bool must_wait = replacement && stage == LA_SER_ORIG && !std::strchr(requested, '/') &&
                         is_loaded(reinterpret_cast<const link_map*>(*requester), replacement);
  return const_cast<char*>(replacement && !must_wait ? replacement : requested);
}
