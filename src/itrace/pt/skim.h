/*
 * Adds up the cycle counts in a stretch of short CYCs, TNTs and TIPs, which are nearly all of a
 * trace that has them. Their order is hard to predict, so a state machine takes a byte at a time.
 */
#pragma once

#include "itrace/pt/packet.h"

#define PM_PT_SKIM_STATES 8

/* What each byte does in each state. */
struct pm_pt_skimmer {
	uint64_t moves[256]; /* a byte for each state, so the next state waits only for a shift */
	uint16_t cycles[256][PM_PT_SKIM_STATES];
};

void pm_pt_skimmer_init(struct pm_pt_skimmer *skimmer);

/* Moves past such packets, and gives their cycles. If there are any, tells if the last is a CYC. */
uint64_t pm_pt_skim(const struct pm_pt_skimmer *skimmer, struct pm_pt_packets *packets,
		    bool *follows_cycles);
