#include "itrace/pt/skim.h"

/* The states between these two are the bytes of an address that are still to come. */
#define AT_HEADER 0
#define IN_CYC (PM_PT_SKIM_STATES - 1)

/* A move is the next state times 8, which is where a word has that state's move, and these. */
#define STATE_MASK 0x3f
#define ENDS_CYC 0x40
#define STOPS 0x80

static unsigned move_at_header(uint8_t header)
{
	unsigned address_size = pm_pt_address_size(header >> 5);

	if (pm_pt_is_cyc(header))
		return header & PM_PT_CYC_CONTINUES ? 8 * IN_CYC : ENDS_CYC;
	if ((header & PM_PT_IP_HEADER_MASK) == PM_PT_TIP_HEADER)
		return address_size && address_size < IN_CYC ? 8 * address_size : STOPS;
	return pm_pt_is_short_tnt(header) ? AT_HEADER : STOPS;
}

void pm_pt_skimmer_init(struct pm_pt_skimmer *skimmer)
{
	*skimmer = (struct pm_pt_skimmer){0};
	for (unsigned byte = 0; byte < PM_COUNT_OF(skimmer->moves); byte++) {
		uint64_t moves = move_at_header(byte);

		for (uint64_t left = 1; left < IN_CYC; left++)
			moves |= 8 * (left - 1) << 8 * left;
		skimmer->moves[byte] = moves | (uint64_t)(byte & 1 ? STOPS : ENDS_CYC)
						       << 8 * IN_CYC;
		skimmer->cycles[byte][AT_HEADER] = pm_pt_is_cyc(byte) ? byte >> 3 : 0;
		skimmer->cycles[byte][IN_CYC] = byte >> 1 << 5;
	}
}

uint64_t pm_pt_skim(const struct pm_pt_skimmer *skimmer, struct pm_pt_packets *packets,
		    bool *follows_cycles)
{
	const uint8_t *at = packets->at;
	uint64_t cycles = 0, move = AT_HEADER;

	if (packets->item_size || packets->end - at <= (ptrdiff_t)sizeof(uint64_t))
		return 0;
	for (const uint8_t *end = packets->end - sizeof(uint64_t);
	     PM_LIKELY(at < end) || move & STATE_MASK; at++) {
		uint64_t next = skimmer->moves[*at] >> (move & STATE_MASK);

		if (PM_UNLIKELY(next & STOPS))
			break;
		cycles += skimmer->cycles[*at][(move & STATE_MASK) / 8];
		move = next;
	}
	/* Only a long CYC stops after its header. */
	if (move & STATE_MASK)
		cycles -= skimmer->cycles[*--at][AT_HEADER];
	if (at != packets->at)
		*follows_cycles = move & ENDS_CYC;
	packets->at = at;
	return cycles;
}
