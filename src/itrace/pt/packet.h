/* Intel PT packets, as the chapter on Processor Trace in Intel's manual defines them. */
#pragma once

#include "base/bytes.h"

#define PM_PT_PSB_SIZE 16
/* A trace in memory is followed by this many readable bytes, so that a field is one load. */
#define PM_PT_SLACK 16

enum pm_pt_packet_type {
	PM_PT_BAD,
	PM_PT_CUT, /* the trace ends inside the packet */
	PM_PT_PAD,
	PM_PT_TNT, /* value: the bits, oldest highest, below a leading 1 */
	PM_PT_TIP, /* these four have an address: see pm_pt_address() */
	PM_PT_TIP_PGE,
	PM_PT_TIP_PGD,
	PM_PT_FUP,
	PM_PT_MODE_EXEC,
	PM_PT_MODE_TSX,
	PM_PT_PIP,
	PM_PT_VMCS,
	PM_PT_TSC,
	PM_PT_TMA,
	PM_PT_MTC,
	PM_PT_CYC,
	PM_PT_CBR,
	PM_PT_PSB,
	PM_PT_PSBEND,
	PM_PT_OVF,
	PM_PT_STOP,
	PM_PT_MNT,
	PM_PT_PTW,
	PM_PT_EXSTOP,
	PM_PT_MWAIT,
	PM_PT_PWRE,
	PM_PT_PWRX,
	PM_PT_BBP,
	PM_PT_BIP,
	PM_PT_BEP,
	PM_PT_CFE,
	PM_PT_EVD,
	PM_PT_TRIG,
};

struct pm_pt_packet {
	enum pm_pt_packet_type type;
	uint8_t compression; /* of an address; 0 if it is suppressed */
	bool has_fup;	     /* a FUP follows that only says where this happened */
	uint64_t value;	     /* the bytes after the header, unless the type says otherwise */
};

struct pm_pt_packets {
	const uint8_t *at, *end;
	uint8_t item_size; /* of BIP packets, in a block; elsewhere their headers are TNTs */
};

PM_INLINE struct pm_pt_packets pm_pt_packets_of(struct pm_bytes trace)
{
	return (struct pm_pt_packets){trace.data, trace.size ? trace.data + trace.size : trace.data,
				      0};
}

/* Moves past the next packet, unless it is bad or cut. */
struct pm_pt_packet pm_pt_packet_next(struct pm_pt_packets *packets);

/* The first PSB in the bytes, or NULL. */
const uint8_t *pm_pt_find_psb(const uint8_t *at, const uint8_t *end);

/* What the status packets after a PSB say. */
struct pm_pt_status {
	uint64_t ip; /* 0 if absent */
	bool is_tracing;
	uint64_t tsc; /* its low 56 bits; 0 if absent */
};

/* `packets` is just past the PSB. */
struct pm_pt_status pm_pt_status_peek(struct pm_pt_packets packets);

/* Whether the packet can stand between PSB and PSBEND. */
bool pm_pt_is_status(enum pm_pt_packet_type type);

/* The header bytes that matter most for speed. */
#define PM_PT_IP_HEADER_MASK 0x1f
#define PM_PT_TIP_HEADER 0x0d
#define PM_PT_CYC_CONTINUES 4

PM_INLINE bool pm_pt_is_short_tnt(uint8_t header)
{
	return !(header & 1) && header > 2;
}

PM_INLINE bool pm_pt_is_cyc(uint8_t header)
{
	return (header & 3) == 3;
}

/* A CYC of one or two bytes, as nearly all are. */
PM_INLINE bool pm_pt_is_short_cyc(const uint8_t *at)
{
	return pm_pt_is_cyc(at[0]) && !(at[0] >> 2 & at[1] & 1);
}

/* Moves past it, and gives its count. */
PM_INLINE unsigned pm_pt_take_short_cyc(const uint8_t **at)
{
	unsigned header = (*at)[0], continues = header >> 2 & 1;
	unsigned cycles = header >> 3 | ((*at)[1] << 4 & -continues);

	*at += 1 + continues;
	return cycles;
}

/* The bytes of address for a compression; 0 also for the two that are reserved. */
PM_INLINE unsigned pm_pt_address_size(unsigned compression)
{
	return 0x08066420 >> 4 * compression & 15;
}

/* Applies the bytes of an address, and any that follow them, to the last address. */
PM_INLINE uint64_t pm_pt_address(uint64_t last, unsigned compression, uint64_t bytes)
{
	static const uint64_t masks[8] = {
		0, 0xffff, 0xffffffff, 0xffffffffffff, 0xffffffffffff, 0, UINT64_MAX, 0,
	};
	uint64_t address = (last & ~masks[compression]) | (bytes & masks[compression]);

	return compression == 3 ? (uint64_t)pm_sign_extend(address, 48) : address;
}

PM_INLINE uint64_t pm_pt_load(const uint8_t *at)
{
	return pm_load64(at, PM_HOST_IS_BIG_ENDIAN);
}
