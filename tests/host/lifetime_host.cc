// Succeeds if the calls that lifetime_plugin.cc makes around main are right.
extern "C" bool constructor_ran();

int main() { return constructor_ran() ? 0 : 1; }
