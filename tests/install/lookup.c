/* lookup LIBRARY NAME...: loads the library at run time, as torch_npu does, and prints the names that it resolves. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
  void* library = dlopen(argv[1], RTLD_NOW);
  if (library == NULL) {
    fprintf(stderr, "%s\n", dlerror());
    return 1;
  }
  for (int i = 2; i < argc; ++i) {
    if (dlsym(library, argv[i]) != NULL) puts(argv[i]);
  }
  return dlclose(library);
}
