#pragma once

// All that a user of the kernel library needs.
#include "kernel/discovery.h"
#include "kernel/maths.h"
#include "kernel/maths_check.h"
#include "kernel/printer.h"
#include "kernel/typed.h"
