// printable() and truncated(). They are in base, since every layer uses them.
#pragma once

#include "rootward/base/text.hpp"
