#include "formats/export/row_meta.h"

const char *ks_licence_in(json_t *meta, ks_export_row *item)
{
    const char *names = ks_stated_licence(meta, &item->arena);
    return *names ? names : item->manifest->licence;
}

bool ks_row_terms_of(ks_export_row *item, ks_row_terms *terms, ks_error *err)
{
    if (!(terms->text = ks_export_row_text(item, KS_TEXT_META, err)))
        return false;
    json_t *meta = *terms->text ? json_loads(terms->text, 0, NULL) : NULL;
    terms->licence = ks_licence_in(meta, item);
    json_decref(meta);
    return true;
}
