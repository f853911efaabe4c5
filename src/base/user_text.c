#include "base/user_text.h"

#include <strings.h>

#include "base/file.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
/* A search for LF goes no further at once, or a file of CRs alone would take quadratic time. */
#define LINE_WINDOW 128
#define NAME_FILE_PREFIX "file://"
#define NAME_FILE_SIZE_LIMIT PM_MIB

typedef bool name_adder(struct pm_interner *names, struct pm_bytes typed);

struct pm_cursor pm_user_text_lines(struct pm_bytes contents)
{
	struct pm_cursor text = pm_cursor_over(contents, false);

	if (pm_bytes_start_with(contents, BYTE_ORDER_MARK))
		pm_cursor_bytes(&text, strlen(BYTE_ORDER_MARK));
	return text;
}

static const uint8_t *find_line_end(const uint8_t *at, const uint8_t *end)
{
	for (size_t size; (size = PM_MIN(end - at, LINE_WINDOW)); at += size) {
		const uint8_t *feed = memchr(at, '\n', size);
		const uint8_t *first = memchr(at, '\r', feed ? (size_t)(feed - at) : size) ?: feed;

		if (first)
			return first;
	}
	return end;
}

struct pm_bytes pm_user_text_line(struct pm_cursor *text)
{
	struct pm_bytes line = pm_cursor_bytes(text, find_line_end(text->at, text->end) - text->at);

	text->at += text->at < text->end && *text->at == '\r';
	text->at += text->at < text->end && *text->at == '\n';
	return line;
}

struct pm_error *pm_user_text_open(const char *name, struct pm_bytes contents,
				   struct pm_cursor *text)
{
	*text = pm_user_text_lines(contents);
	if (!memchr(text->at, '\0', pm_cursor_left(text)))
		return NULL;
	return pm_error_new(PM_ERROR_USAGE,
			    "%s: it has NUL bytes, as UTF-16 does; save it as UTF-8", name);
}

static const char *past_mark(const char *typed)
{
	return (const char *)pm_user_text_lines(pm_bytes_of(typed)).at;
}

const char *pm_user_text_start(const char *typed)
{
	typed = past_mark(typed);
	return typed + strspn(typed, PM_BLANKS);
}

struct pm_bytes pm_user_text_trim(struct pm_bytes text)
{
	while (text.size && strchr(PM_BLANKS, text.data[0]))
		text = (struct pm_bytes){text.data + 1, text.size - 1};
	while (text.size && strchr(PM_BLANKS, text.data[text.size - 1]))
		text.size--;
	return text;
}

bool pm_user_word_is(const char *typed, const char *word)
{
	struct pm_bytes bare = pm_user_text_trim(pm_bytes_of(pm_user_text_start(typed)));

	return bare.size == strlen(word) &&
	       strncasecmp((const char *)bare.data, word, bare.size) == 0;
}

static struct pm_error *add_file(struct pm_interner *names, struct pm_bytes item, name_adder *add)
{
	PM_AUTO_FREE char *url = strndup((const char *)item.data, item.size);
	PM_AUTO(pm_buffer_free) struct pm_buffer contents = {0};
	struct pm_cursor lines;

	PM_TRY_ALLOC(url);
	const char *path = url + strlen(NAME_FILE_PREFIX);

	PM_TRY(pm_file_read_whole(path, NAME_FILE_SIZE_LIMIT, &contents));
	PM_TRY(pm_user_text_open(path, pm_buffer_view(&contents), &lines));
	while (pm_cursor_left(&lines)) {
		struct pm_bytes line = pm_user_text_line(&lines);

		PM_TRY_ALLOC(!pm_user_text_trim(line).size || add(names, line));
	}
	return NULL;
}

struct pm_error *pm_user_names_add(struct pm_interner *names, const char *list, name_adder *add)
{
	for (const char *at = past_mark(list); *at; at += *at != '\0') {
		struct pm_bytes item = {(const uint8_t *)at, strcspn(at, ",\r\n")};
		struct pm_bytes bare = pm_user_text_trim(item);

		at += item.size;
		if (pm_bytes_start_with(bare, NAME_FILE_PREFIX))
			PM_TRY(add_file(names, bare, add));
		else
			PM_TRY_ALLOC(!bare.size || add(names, item));
	}
	return NULL;
}
