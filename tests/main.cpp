// Catch2 v2 has no library that supplies main.
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
