// A planted violation: the lowest layer calls a function that a higher one defines.
extern "C" int planted_in_queue();

extern "C" int planted_in_core() { return planted_in_queue(); }
