// The other half of core/planted.cpp. Its own call goes down the layers, which is allowed.
extern "C" int planted_in_core();

extern "C" int planted_in_queue() { return 0; }
extern "C" int planted_caller() { return planted_in_core(); }
