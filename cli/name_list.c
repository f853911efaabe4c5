#include "name_list.h"

#include "base/user_text.h"

static bool add_name(struct pm_interner *names, struct pm_bytes typed)
{
	return pm_intern(names, pm_user_text_trim(typed));
}

struct pm_error *cli_names_add(struct pm_interner *names, const char *list)
{
	PM_TRY(pm_user_names_add(names, list, add_name));
	return names->atoms.count ? NULL : pm_error_new(PM_ERROR_USAGE, "the list is empty");
}
