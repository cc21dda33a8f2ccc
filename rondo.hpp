#pragma once
#include <rondo/runtime/error.hpp>
