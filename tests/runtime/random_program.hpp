#pragma once

/// Runs a random program on up to three threads, over queues of every kind, and expects the results
/// of a serial model.
void run_random_program(unsigned seed, bool with_failures);
