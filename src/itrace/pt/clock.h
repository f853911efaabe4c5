/* The time in a trace, in ticks of the time stamp counter (TSC), from its timing packets. */
#pragma once

#include "format/trace.h"
#include "itrace/pt/skim.h"

struct pm_pt_clock {
	const struct pm_trace_info *info;
	const struct pm_pt_skimmer *skimmer;
	unsigned mtc_shift; /* an MTC comes every 2^this ticks of the crystal */
	uint64_t now;	    /* 0 until the first TSC */
	uint64_t reference; /* a time near the trace's, for the byte that a TSC packet lacks */
	uint64_t last_tsc;

	bool has_crystal; /* a TMA has tied the crystal to the TSC */
	bool mtc_is_partial;
	uint8_t last_mtc;
	uint64_t crystal_start, crystal_ticks;

	unsigned bus_ratio;
	bool follows_cycles;	    /* the packet before was a CYC */
	bool has_cycle;		    /* the next two are known, so a CYC tells the time */
	double cycles_start, cycle; /* in TSC ticks */
	double measured_cycle;	    /* negative if unknown; then the bus ratio gives `cycle` */
	uint64_t cycles;
};

/*
 * Takes every packet but PAD; `rest` is what follows it. Gives true if the packet tells the time,
 * even if that has not moved.
 */
bool pm_pt_clock_apply(struct pm_pt_clock *clock, const struct pm_pt_packet *packet,
		       const struct pm_pt_packets *rest);

/* The time once this many more cycles are counted. The clock must have a cycle. */
PM_INLINE uint64_t pm_pt_clock_after(const struct pm_pt_clock *clock, uint64_t cycles)
{
	double time = clock->cycles_start + (double)(clock->cycles + cycles) * clock->cycle;

	if (PM_UNLIKELY(time >= (double)INT64_MAX))
		return clock->now;
	return PM_MAX(clock->now, (uint64_t)(int64_t)time);
}

/* Applies the trace before a PSB for its timing alone. */
void pm_pt_clock_lead_in(struct pm_pt_clock *clock, struct pm_bytes trace);

/* The likely time after more instructions, which are taken to last two cycles each. */
uint64_t pm_pt_clock_estimate(const struct pm_pt_clock *clock, uint64_t instructions);

/* The time nearest to `reference` with the 56 bits of a TSC packet. */
PM_INLINE uint64_t pm_pt_widen_tsc(uint64_t tsc, uint64_t reference)
{
	return reference + pm_sign_extend(tsc - reference, 56);
}
