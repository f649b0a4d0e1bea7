// The garbage collector: background, foreground and orphaning deletion, a little after the cause.
#pragma once

#include "model/world.h"

void collector_start(Sim *sim);
