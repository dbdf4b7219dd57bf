// Runs the consumer twice in one program: as built with each of two releases, its `main` renamed.
extern "C" int main_of_first(int argc, char** argv);
extern "C" int main_of_second(int argc, char** argv);

int main(int argc, char** argv) {
  const int status = main_of_first(argc, argv);
  return status != 0 ? status : main_of_second(argc, argv);
}
