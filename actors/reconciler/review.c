#include "actors/reconciler/review.h"

static void review_clear(struct message *message)
{
    struct review *review = (struct review *)message;
    object_drop(&review->object);
    class_set_drop(&review->classes);
}

static void reviewed_clear(struct message *message)
{
    struct reviewed *reviewed = (struct reviewed *)message;
    class_drop(&reviewed->class);
    catalog_drop(&reviewed->catalog);
}

const struct message_type review_type = {"review", sizeof(struct review), .clear = review_clear};
const struct message_type reviewed_type = {"reviewed", sizeof(struct reviewed),
                                           .clear = reviewed_clear};
