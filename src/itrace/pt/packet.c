#include "itrace/pt/packet.h"

#define ESCAPE 0x02
#define LONGEST_CYC 10

static const uint8_t psb[PM_PT_PSB_SIZE] = {2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82,
					    2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82};

struct shape {
	uint8_t type;
	uint8_t header_size, value_size;
	bool has_fup;
};

/* By the byte after the escape. */
static const struct shape escaped_shapes[256] = {
	[0xa3] = {PM_PT_TNT, 2, 6, false},    [0x43] = {PM_PT_PIP, 2, 6, false},
	[0xc8] = {PM_PT_VMCS, 2, 5, false},   [0x73] = {PM_PT_TMA, 2, 5, false},
	[0x03] = {PM_PT_CBR, 2, 2, false},    [0x82] = {PM_PT_PSB, PM_PT_PSB_SIZE, 0, false},
	[0x23] = {PM_PT_PSBEND, 2, 0, false}, [0xf3] = {PM_PT_OVF, 2, 0, false},
	[0x83] = {PM_PT_STOP, 2, 0, false},   [0xc3] = {PM_PT_MNT, 3, 8, false},
	[0x12] = {PM_PT_PTW, 2, 4, false},    [0x92] = {PM_PT_PTW, 2, 4, true},
	[0x32] = {PM_PT_PTW, 2, 8, false},    [0xb2] = {PM_PT_PTW, 2, 8, true},
	[0x62] = {PM_PT_EXSTOP, 2, 0, false}, [0xe2] = {PM_PT_EXSTOP, 2, 0, true},
	[0xc2] = {PM_PT_MWAIT, 2, 8, true},   [0x22] = {PM_PT_PWRE, 2, 2, false},
	[0xa2] = {PM_PT_PWRX, 2, 5, false},   [0x63] = {PM_PT_BBP, 2, 1, false},
	[0x33] = {PM_PT_BEP, 2, 0, false},    [0xb3] = {PM_PT_BEP, 2, 0, true},
	[0x13] = {PM_PT_CFE, 2, 2, false},    [0x53] = {PM_PT_EVD, 3, 8, false},
};

static struct shape address_shape(enum pm_pt_packet_type type, uint8_t header)
{
	unsigned size = pm_pt_address_size(header >> 5);

	return (struct shape){size || header >> 5 == 0 ? type : PM_PT_BAD, 1, size, false};
}

static struct shape shape_of(const uint8_t *at, unsigned item_size)
{
	uint8_t header = at[0];

	if (item_size && (header & 7) == 4)
		return (struct shape){PM_PT_BIP, 1, item_size, false};
	if (pm_pt_is_short_tnt(header))
		return (struct shape){PM_PT_TNT, 1, 0, false};
	if (pm_pt_is_cyc(header))
		return (struct shape){PM_PT_CYC, 1, 0, false};
	switch (header) {
	case 0:
		return (struct shape){PM_PT_PAD, 1, 0, false};
	case ESCAPE:
		return escaped_shapes[at[1]];
	case 0x19:
		return (struct shape){PM_PT_TSC, 1, 7, false};
	case 0x59:
		return (struct shape){PM_PT_MTC, 1, 1, false};
	case 0x99:
		if (at[1] >> 6)
			return (struct shape){0};
		return (struct shape){at[1] >> 5 ? PM_PT_MODE_TSX : PM_PT_MODE_EXEC, 1, 1, false};
	case 0xd9:
		return (struct shape){PM_PT_TRIG, 2, at[1] & 0x40 ? 3 : 1, at[1] >> 7};
	}
	switch (header & PM_PT_IP_HEADER_MASK) {
	case PM_PT_TIP_HEADER:
		return address_shape(PM_PT_TIP, header);
	case 0x11:
		return address_shape(PM_PT_TIP_PGE, header);
	case 0x01:
		return address_shape(PM_PT_TIP_PGD, header);
	case 0x1d:
		return address_shape(PM_PT_FUP, header);
	}
	return (struct shape){0};
}

/* Gives the size, or 0 if the count does not end. */
static size_t read_cycles(const uint8_t *at, uint64_t *cycles)
{
	bool continues = at[0] & PM_PT_CYC_CONTINUES;
	size_t size = 1;

	*cycles = at[0] >> 3;
	for (; continues && size < LONGEST_CYC; size++) {
		*cycles |= (uint64_t)(at[size] >> 1) << (7 * size - 2);
		continues = at[size] & 1;
	}
	return continues ? 0 : size;
}

/* Completes the packets that their shape does not describe. Gives the size, or 0 if it is bad. */
static size_t refine(struct pm_pt_packets *packets, struct pm_pt_packet *packet, size_t size)
{
	const uint8_t *at = packets->at;

	switch (packet->type) {
	case PM_PT_BAD:
		return 0;
	case PM_PT_CYC:
		return read_cycles(at, &packet->value);
	case PM_PT_TNT:
		packet->value = size == 1 ? at[0] >> 1 : packet->value;
		return packet->value ? size : 0;
	case PM_PT_MNT:
		return at[2] == 0x88 ? size : 0;
	case PM_PT_CFE:
		packet->has_fup = at[2] >> 7;
		return size;
	case PM_PT_BBP:
		packets->item_size = at[2] >> 7 ? 4 : 8;
		return size;
	case PM_PT_PSB:
		packets->item_size = 0;
		return memcmp(at, psb, PM_MIN(size, (size_t)(packets->end - at))) == 0 ? size : 0;
	case PM_PT_BEP:
	case PM_PT_OVF:
		packets->item_size = 0;
		return size;
	default:
		return size;
	}
}

struct pm_pt_packet pm_pt_packet_next(struct pm_pt_packets *packets)
{
	const uint8_t *at = packets->at;
	size_t left = packets->end - at;
	struct shape shape = shape_of(at, packets->item_size);
	struct pm_pt_packet packet = {shape.type, at[0] >> 5, shape.has_fup, 0};

	if (shape.value_size)
		packet.value = pm_pt_load(at + shape.header_size) &
			       UINT64_MAX >> (64 - 8 * shape.value_size);
	size_t size = refine(packets, &packet, shape.header_size + shape.value_size);

	if (size > left || (!size && left < 3))
		return (struct pm_pt_packet){.type = PM_PT_CUT};
	if (!size)
		return (struct pm_pt_packet){.type = PM_PT_BAD};
	packets->at += size;
	return packet;
}

const uint8_t *pm_pt_find_psb(const uint8_t *at, const uint8_t *end)
{
	const uint8_t *found = at < end ? memmem(at, end - at, psb, sizeof(psb)) : NULL;

	/* The packet before a PSB can end in the same two bytes; no packet after it starts so. */
	while (found && end - found >= PM_PT_PSB_SIZE + 2 &&
	       memcmp(found + PM_PT_PSB_SIZE, psb, 2) == 0)
		found += 2;
	return found;
}

bool pm_pt_is_status(enum pm_pt_packet_type type)
{
	return type == PM_PT_PAD || type == PM_PT_MNT || (type >= PM_PT_FUP && type <= PM_PT_CBR);
}

struct pm_pt_status pm_pt_status_peek(struct pm_pt_packets packets)
{
	struct pm_pt_status status = {0};
	struct pm_pt_packet packet;

	while (pm_pt_is_status((packet = pm_pt_packet_next(&packets)).type)) {
		if (packet.type == PM_PT_FUP)
			status.ip = pm_pt_address(0, packet.compression, packet.value);
		else if (packet.type == PM_PT_TSC)
			status.tsc = packet.value;
	}
	/* Some processors send a FUP although tracing is off, which a TIP.PGE next gives away. */
	for (int i = 0; i < 8 && (packet.type == PM_PT_PSBEND || pm_pt_is_status(packet.type)) &&
			packet.type != PM_PT_FUP;
	     i++)
		packet = pm_pt_packet_next(&packets);
	status.is_tracing = status.ip && packet.type != PM_PT_TIP_PGE;
	return status;
}
