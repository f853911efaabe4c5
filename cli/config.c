#include "config.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/intern.h"
#include "base/user_text.h"

#define SYSTEM_CONFIG "/etc/perfconfig"
#define CONFIG_SIZE_LIMIT PM_MIB

struct setting {
	const char *value;
	const char *path;
	unsigned line;
};

struct cli_config {
	struct pm_interner keys; /* each points to its last setting */
	struct pm_arena arena;
};

/* The syntax is git's: [section], key = value, quotes, escapes and comments. */
struct parser {
	struct pm_cursor text;
	unsigned line;
	struct pm_buffer key; /* starts with "section." */
	size_t section_size;
	struct pm_buffer value;
};

static void parser_free(struct parser *parser)
{
	pm_buffer_free(&parser->key);
	pm_buffer_free(&parser->value);
}

/* Every kind of line end, and the end of the text, reads as '\n'. */
static int peek(const struct parser *parser)
{
	return !pm_cursor_left(&parser->text) || *parser->text.at == '\r' ? '\n' : *parser->text.at;
}

static int take(struct parser *parser)
{
	int character = peek(parser);

	if (pm_bytes_start_with((struct pm_bytes){parser->text.at, pm_cursor_left(&parser->text)},
				"\r\n"))
		pm_cursor_u8(&parser->text);
	pm_cursor_u8(&parser->text);
	parser->line += character == '\n';
	return character;
}

static bool take_if(struct parser *parser, int wanted)
{
	return peek(parser) == wanted && take(parser);
}

static void skip_blanks(struct parser *parser)
{
	while (peek(parser) != '\n' && isspace(peek(parser)))
		take(parser);
}

/* Whether the line has no more than a comment left. */
static bool at_line_end(const struct parser *parser)
{
	return peek(parser) == '\n' || peek(parser) == '#' || peek(parser) == ';';
}

static bool take_name(struct parser *parser)
{
	size_t start = parser->key.size;

	while (isalnum(peek(parser)) || (peek(parser) && strchr("-_.", peek(parser))))
		pm_buffer_char(&parser->key, tolower(take(parser)));
	skip_blanks(parser);
	return parser->key.size > start;
}

/* The three parsers give NULL, or what is wrong. */
static const char *parse_section(struct parser *parser)
{
	parser->key.size = 0;
	skip_blanks(parser);
	if (!take_name(parser))
		return "expected a section's name after '['";
	if (take_if(parser, '"')) {
		pm_buffer_char(&parser->key, '.');
		while (!take_if(parser, '"')) {
			take_if(parser, '\\');
			if (peek(parser) == '\n')
				return "a quote is not closed";
			pm_buffer_char(&parser->key, take(parser));
		}
		skip_blanks(parser);
	}
	pm_buffer_char(&parser->key, '.');
	parser->section_size = parser->key.size;
	return take_if(parser, ']') ? NULL : "expected ']' after the section's name";
}

static const char *parse_value(struct parser *parser)
{
	static const char escapes[] = "tbn\\\"", escaped[] = "\t\b\n\\\"";
	bool quoted = false;
	bool gap = false;

	while (quoted ? peek(parser) != '\n' : !at_line_end(parser)) {
		int character = take(parser);

		if (!quoted && isspace(character)) {
			gap = parser->value.size;
			continue;
		}
		if (gap)
			pm_buffer_char(&parser->value, ' ');
		gap = false;
		if (character == '"') {
			quoted = !quoted;
		} else if (character != '\\') {
			pm_buffer_char(&parser->value, character);
		} else if (!take_if(parser, '\n')) {
			const char *escape = strchr(escapes, take(parser));

			if (!escape)
				return "unknown escape: write a backslash as \\\\";
			pm_buffer_char(&parser->value, escaped[escape - escapes]);
		}
	}
	return quoted ? "a quote is not closed" : NULL;
}

static const char *parse_setting(struct parser *parser)
{
	parser->key.size = parser->section_size;
	parser->value.size = 0;
	if (!take_name(parser))
		return "expected '[section]' or 'key = value'";
	if (at_line_end(parser))
		pm_buffer_text(&parser->value, "true"); /* a key alone turns a switch on */
	else if (!take_if(parser, '='))
		return "expected '=' after the key";
	/* A whole key, as `perf config --list` prints it, needs no section. */
	if (!strchr(pm_buffer_string(&parser->key), '.'))
		return "the key is in no [section]";
	return parse_value(parser);
}

static struct pm_error *store(struct cli_config *config, const struct parser *parser,
			      const char *path, unsigned line)
{
	PM_TRY(pm_buffer_check(&parser->key));
	PM_TRY(pm_buffer_check(&parser->value));
	struct pm_atom *key = pm_intern(&config->keys, pm_buffer_view(&parser->key));
	struct setting *setting = pm_arena_alloc(&config->arena, sizeof(*setting));
	const char *value = pm_arena_copy(&config->arena, pm_buffer_view(&parser->value));

	PM_TRY_ALLOC(key && setting && value);
	*setting = (struct setting){value, path, line};
	key->value.pointer = setting;
	return NULL;
}

struct pm_error *cli_config_parse(struct cli_config *config, const char *name, struct pm_bytes text)
{
	PM_AUTO(parser_free)
	struct parser parser = {.line = 1};
	const char *path = pm_arena_copy(&config->arena, pm_bytes_of(name));

	PM_TRY_ALLOC(path);
	PM_TRY(pm_user_text_open(name, text, &parser.text));
	for (skip_blanks(&parser); pm_cursor_left(&parser.text); skip_blanks(&parser)) {
		unsigned line = parser.line;
		const char *fault = NULL;

		if (at_line_end(&parser)) {
			while (take(&parser) != '\n')
				continue;
		} else if (take_if(&parser, '[')) {
			fault = parse_section(&parser);
		} else {
			fault = parse_setting(&parser);
			PM_TRY(fault ? NULL : store(config, &parser, path, line));
		}
		if (fault)
			return pm_error_new(PM_ERROR_USAGE, "%s: line %u: %s", path, line, fault);
	}
	return NULL;
}

/* Not pm_file_read_whole(): $PERF_CONFIG is often /dev/null, and may be a pipe. */
static struct pm_error *read_config(struct cli_config *config, const char *path)
{
	FILE *file = fopen(path, "re");

	if (!file)
		return errno == ENOENT ? NULL : pm_error_system("cannot open '%s'", path);
	PM_AUTO_FREE uint8_t *text = malloc(CONFIG_SIZE_LIMIT + 1);
	size_t size = text ? fread(text, 1, CONFIG_SIZE_LIMIT + 1, file) : 0;
	struct pm_error *error = ferror(file) ? pm_error_system("cannot read '%s'", path) : NULL;

	fclose(file);
	PM_TRY(error);
	PM_TRY_ALLOC(text);
	if (size > CONFIG_SIZE_LIMIT)
		return pm_error_new(PM_ERROR_UNSUPPORTED,
				    "'%s' is larger than a config file's limit of 1 MiB", path);
	return cli_config_parse(config, path, (struct pm_bytes){text, size});
}

bool cli_config_is_off(const char *value)
{
	static const char *const off[] = {"", "0", "false", "no", "off"};

	for (size_t i = 0; i < PM_COUNT_OF(off); i++) {
		if (pm_user_word_is(value, off[i]))
			return true;
	}
	return false;
}

static bool is_switched_on(const char *variable)
{
	return !cli_config_is_off(getenv(variable) ?: "");
}

static struct pm_error *read_user_config(struct cli_config *config)
{
	PM_AUTO(pm_buffer_free) struct pm_buffer buffer = {0};
	const char *home = getenv("HOME");
	struct stat status;

	if (!home || !*home || is_switched_on("PERF_CONFIG_NOGLOBAL"))
		return NULL;
	pm_buffer_printf(&buffer, "%s/.perfconfig", home);
	PM_TRY(pm_buffer_check(&buffer));
	const char *path = pm_buffer_string(&buffer);

	if (access(path, R_OK) < 0 || stat(path, &status) < 0)
		return NULL;
	/* Under sudo, HOME can be another user's, who must not steer root's commands. */
	if (status.st_uid && status.st_uid != geteuid()) {
		fputs("perfmill: ignoring ~/.perfconfig, which belongs to neither you nor root\n",
		      stderr);
		return NULL;
	}
	return read_config(config, path);
}

static struct pm_error *read_configs(struct cli_config *config)
{
	const char *only = getenv("PERF_CONFIG");

	if (only)
		return read_config(config, only);
	if (!is_switched_on("PERF_CONFIG_NOSYSTEM") && access(SYSTEM_CONFIG, R_OK) == 0)
		PM_TRY(read_config(config, SYSTEM_CONFIG));
	return read_user_config(config);
}

struct cli_config *cli_config_create(void)
{
	return calloc(1, sizeof(struct cli_config));
}

struct pm_error *cli_config_load(struct cli_config **ret)
{
	PM_AUTO(cli_config_destroyp) struct cli_config *config = cli_config_create();

	PM_TRY_ALLOC(config);
	PM_TRY(read_configs(config));
	*ret = PM_TAKE(config);
	return NULL;
}

void cli_config_destroy(struct cli_config *config)
{
	if (!config)
		return;
	pm_interner_free(&config->keys);
	pm_arena_free(&config->arena);
	free(config);
}

static const struct setting *find(const struct cli_config *config, const char *key)
{
	const struct pm_atom *atom = pm_interner_find(&config->keys, pm_bytes_of(key));

	return atom ? atom->value.pointer : NULL;
}

const char *cli_config_text(const struct cli_config *config, const char *key)
{
	const struct setting *setting = find(config, key);

	return setting ? setting->value : NULL;
}

struct pm_error *cli_config_blame(const struct cli_config *config, const char *key,
				  struct pm_error *error)
{
	const struct setting *setting = find(config, key);

	return pm_error_wrap(error, "%s: line %u: %s", setting->path, setting->line, key);
}

/* The power of 1024 that "", "k", "MB", "GiB" and the like stand for, or -1. */
static int unit_power(const char *unit)
{
	static const char prefixes[] = "kmgt";
	const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;

	unit += prefix != NULL;
	if (*unit && strcasecmp(unit, "b") != 0 && (!prefix || strcasecmp(unit, "ib") != 0))
		return -1;
	return prefix ? prefix - prefixes + 1 : 0;
}

struct pm_error *cli_config_size(const struct cli_config *config, const char *key, uint64_t *value)
{
	const struct setting *setting = find(config, key);
	char *unit;

	if (!setting)
		return NULL;
	errno = 0;
	uint64_t count = strtoull(setting->value, &unit, 0);
	int power = unit_power(unit + (*unit == ' '));

	if (!isdigit((unsigned char)*setting->value) || errno || power < 0 ||
	    count > UINT64_MAX >> 10 * power)
		return cli_config_blame(
			config, key,
			pm_error_new(PM_ERROR_USAGE,
				     "'%s' is not a size such as 65536, 512K or 64M",
				     setting->value));
	*value = count << 10 * power;
	return NULL;
}
