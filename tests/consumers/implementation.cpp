// Under separate compilation, the one file of a program that compiles the library.
#define EXPORTSERDE_IMPLEMENTATION
#include <exportserde.hpp>
