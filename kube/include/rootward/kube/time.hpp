// Time and Duration, and their spellings. They are in base, since every layer uses them.
#pragma once

#include "rootward/base/time.hpp"
