// What a plugin looks like that was built for an interface which this Runnel does not have.
#include <cstdint>
#include <cstdlib>

extern "C" std::uint32_t runnel_plugin_interface_version() { return 0; }
extern "C" void runnel_make_plugin() { std::abort(); }
