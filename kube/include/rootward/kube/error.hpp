// Error and ErrorCode. They are in base, since every layer uses them.
#pragma once

#include "rootward/base/error.hpp"
