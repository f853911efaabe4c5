/*
 * Decodes raw Intel PT with libipt, as a check on our decoder and a peer in the benchmarks.
 *
 *   libipt_oracle packets TRACE        the address of every packet that has one
 *   libipt_oracle instructions TRACE MAP...   the address of every instruction
 *   libipt_oracle blocks TRACE MAP...  only the number of instructions, by the block decoder
 *
 * A MAP is ADDRESS:SIZE:OFFSET:FILE, with the numbers in hex. An error prints a line "error".
 */
#include <err.h>
#include <intel-pt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct pt_config load_trace(const char *path)
{
	struct pt_config config = {.size = sizeof(config)};
	FILE *file = fopen(path, "r");
	long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;

	config.begin = size > 0 ? malloc(size) : NULL;
	if (!config.begin || fseek(file, 0, SEEK_SET) || fread(config.begin, size, 1, file) != 1)
		err(1, "%s", path);
	config.end = config.begin + size;
	fclose(file);
	return config;
}

static void add_maps(struct pt_image *image, char **maps)
{
	struct pt_image_section_cache *cache = pt_iscache_alloc(NULL);

	pt_iscache_set_limit(cache, UINT64_MAX);
	for (char *at; (at = *maps); maps++) {
		uint64_t address = strtoull(at, &at, 16);
		uint64_t size = strtoull(at + 1, &at, 16);
		uint64_t offset = strtoull(at + 1, &at, 16);
		int section = pt_iscache_add_file(cache, at + 1, offset, size, address);

		if (section < 0 || pt_image_add_cached(image, cache, section, NULL) < 0)
			errx(1, "cannot map %s", *maps);
	}
}

static void list_addresses(const struct pt_config *config)
{
	struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(config);
	struct pt_packet packet;

	for (int status; pt_pkt_sync_forward(decoder) >= 0;) {
		while ((status = pt_pkt_next(decoder, &packet, sizeof(packet))) >= 0)
			if ((packet.type == ppt_tip || packet.type == ppt_tip_pge ||
			     packet.type == ppt_fup) &&
			    packet.payload.ip.ipc != pt_ipc_suppressed)
				printf("%04x\n", (unsigned)(packet.payload.ip.ip & UINT16_MAX));
		if (status == -pte_eos)
			break;
		puts("error");
	}
}

static void list_instructions(const struct pt_config *config, char **maps)
{
	struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(config);
	struct pt_event event;

	add_maps(pt_insn_get_image(decoder), maps);
	for (int status; (status = pt_insn_sync_forward(decoder)) >= 0;) {
		while (status >= 0) {
			struct pt_insn instruction = {0};

			if (status & pts_event_pending) {
				status = pt_insn_event(decoder, &event, sizeof(event));
				continue;
			}
			status = pt_insn_next(decoder, &instruction, sizeof(instruction));
			if (instruction.iclass != ptic_error)
				printf("%" PRIx64 "\n", instruction.ip);
		}
		if (status == -pte_eos)
			break;
		puts("error");
	}
}

static void count_by_blocks(const struct pt_config *config, char **maps)
{
	struct pt_block_decoder *decoder = pt_blk_alloc_decoder(config);
	struct pt_event event;
	uint64_t count = 0;

	add_maps(pt_blk_get_image(decoder), maps);
	for (int status; (status = pt_blk_sync_forward(decoder)) >= 0;) {
		while (status >= 0) {
			struct pt_block block = {0};

			status = status & pts_event_pending
					 ? pt_blk_event(decoder, &event, sizeof(event))
					 : pt_blk_next(decoder, &block, sizeof(block));
			count += block.ninsn;
		}
		if (status == -pte_eos)
			break;
		puts("error");
	}
	printf("%" PRIu64 "\n", count);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: libipt_oracle packets|instructions|blocks TRACE [MAP...]");
	struct pt_config config = load_trace(argv[2]);

	if (strcmp(argv[1], "packets") == 0)
		list_addresses(&config);
	else if (strcmp(argv[1], "instructions") == 0)
		list_instructions(&config, argv + 3);
	else
		count_by_blocks(&config, argv + 3);
	return 0;
}
