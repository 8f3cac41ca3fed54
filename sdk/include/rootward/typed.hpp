// Custom resources as C++ types, with the rest of rootward's public API.
#pragma once

#include "rootward/rootward.hpp"
#include "rootward/sdk/typed/resource.hpp"
#include "rootward/sdk/typed/versions.hpp"
