#include "name_list.h"

#define BLANKS " \t"
#define SEPARATORS ",\r\n"

struct pm_error *cli_names_add(struct pm_interner *names, const char *list)
{
	for (const char *at = list; *(at += strspn(at, SEPARATORS BLANKS));) {
		struct pm_bytes name = {(const uint8_t *)at, strcspn(at, SEPARATORS)};

		at += name.size;
		if (pm_bytes_start_with(name, "file://"))
			return pm_error_new(PM_ERROR_USAGE,
					    "give the names themselves, as in \"$(cat FILE)\"");
		while (strchr(BLANKS, name.data[name.size - 1]))
			name.size--;
		PM_TRY_ALLOC(pm_intern(names, name));
	}
	return names->atoms.count ? NULL : pm_error_new(PM_ERROR_USAGE, "the list is empty");
}
