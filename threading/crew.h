// The crew: helpers that each wait at a seat for a short while after a call, so that the next call reaches them with
// one store. A share goes to the same seat each time, and so finds its data in that core's cache.
//
// A seat is first filled by a plain thread, whose failure to start does no harm. Once it has been, oneTBB's workers
// fill it, and sleep in oneTBB between bursts of calls. Only helpers ever enter oneTBB, so its workers inherit their
// blocked signals and it keeps nothing for the host's threads. The helper at the first seat stays for a second, asleep.
// When it goes oneTBB has no user left and stops its workers, so nothing keeps the process alive.
#pragma once

#include "threading/job.h"

namespace bfblas {

// From then on only plain threads are safe.
bool crew_was_refused_a_thread();

// An executor's run(). The context is the OneTbb to take workers from, or null for plain threads alone.
int run_on_crew(Job& job, const void* context);

}  // namespace bfblas
