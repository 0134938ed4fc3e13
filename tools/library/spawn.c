/* Making a program's actor, and passing the runtime's events on to its callbacks. */
#include <stdlib.h>
#include <string.h>

#include "proto/reasons.h"
#include "runtime/base/text.h"
#include "tools/library/actor.h"

enum {
    MOST_MAILBOX = 1 << 30
};

struct berth_actor *library_actor_of(const struct actor *inner)
{
    return *(struct berth_actor **)actor_state(inner);
}

static void on_message(struct actor *inner, void *message)
{
    if (parcel_is(message))
        library_actor_receive(library_actor_of(inner), actor_keep(inner));
}

static void on_down(struct actor *inner, void *message)
{
    struct berth_actor *self = library_actor_of(inner);
    if (self->kind.down != NULL)
        self->kind.down(self, ((struct actor_down *)message)->actor.id);
}

static void start(struct actor *inner, const void *args)
{
    struct berth_actor *self = (struct berth_actor *)args;
    *(struct berth_actor **)actor_state(inner) = self;
    self->inner = inner;
    self->stopping = false;
    self->state = self->kind.state_size > 0 ? mem_zalloc(self->kind.state_size) : NULL;
    if (self->kind.start != NULL)
        self->kind.start(self, self->args);
}

static void stop(struct actor *inner)
{
    struct berth_actor *self = library_actor_of(inner);
    self->stopping = true;
    if (self->kind.stop != NULL)
        self->kind.stop(self);
    library_actor_abandon(self);
    mem_free(&self->state);
}

static void actor_free(void *args)
{
    struct berth_actor *self = args;
    if (self->free_args != NULL)
        self->free_args(self->args);
    free(self->kind_name);
    free(self);
}

static struct berth_actor *actor_new(struct berth_system *system, const struct berth_kind *kind,
                                     const struct berth_spawn_options *options)
{
    static const struct actor_handler handlers[] = {{&actor_down_type, on_down},
                                                    {NULL, on_message}};
    struct berth_actor *self = mem_zalloc(sizeof *self);
    self->system = system;
    self->kind = *kind;
    self->kind.name = self->kind_name = system_kind_name(system, kind->name);
    self->args = options->args;
    self->free_args = options->free_args;
    self->inner_kind = (struct actor_kind){
        .name = self->kind_name,
        .state_size = sizeof self,
        .mailbox_limit = (uint32_t)kind->mailbox_limit,
        .handlers = handlers,
        .start = start,
        .stop = stop,
    };
    return self;
}

/* A '/' would make KIND/NAME ambiguous. */
static int check_name(const char *what, const char *name, struct berth_error *err)
{
    AUTO(mem_free) char *shown = text_printable(name != NULL ? name : "", TEXT_ONE_LINE);
    if (shown[0] == '\0' || !text_equal(shown, name) || strchr(shown, '/') != NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "%s is \"%s\"; it must be printable, not empty, and have no '/'", what,
                          shown);
    return 0;
}

static int check(const struct berth_system *system, const struct berth_kind *kind,
                 const struct berth_spawn_options *options, struct berth_error *err)
{
    if (check_name("the kind's name", kind->name, err) < 0 ||
        (options->name != NULL && check_name("the actor's name", options->name, err) < 0))
        return -1;
    if (kind->mailbox_limit > MOST_MAILBOX)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "mailbox_limit must be at most %d",
                          MOST_MAILBOX);
    if ((options->flags & ~(uint64_t)BERTH_SUPERVISED) != 0)
        return berth_fail(err, BERTH_REASON_UNSUPPORTED,
                          "a flag is set that libberth " BERTH_VERSION " does not have");
    if (options->parent != NULL && options->parent->system != system)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "the parent lives in another system");
    if (options->parent != NULL && options->parent->stopping)
        return berth_fail(err, BERTH_REASON_GONE, "the parent is stopping");
    return 0;
}

static berth_address spawn(struct berth_system *system, const struct berth_kind *kind,
                           const struct berth_spawn_options *options, struct berth_error *err)
{
    if (options->name != NULL && berth_system_find(system, kind->name, options->name) != 0) {
        berth_fail(err, BERTH_REASON_CONFLICT, "there is an actor %s/%s already", kind->name,
                   options->name);
        return 0;
    }
    struct berth_actor *self = actor_new(system, kind, options);
    const struct actor_options inner = {
        .name = options->name,
        .placement = ACTOR_SPREAD,
        .supervised = (options->flags & BERTH_SUPERVISED) != 0,
        .child = options->parent != NULL,
        .args = self,
        .free_args = actor_free,
    };
    if (options->parent != NULL)
        return actor_spawn(options->parent->inner, &self->inner_kind, &inner).id;
    return actor_system_spawn(system->inner, &self->inner_kind, &inner).id;
}

berth_address berth_system_spawn(struct berth_system *system, const struct berth_kind *kind,
                                 const struct berth_spawn_options *options,
                                 struct berth_error **err)
{
    struct berth_error cause = {0};
    struct berth_kind known = {0};
    struct berth_spawn_options how = {0};
    berth_address address = 0;
    if (SIZED_READ(&known, kind, berth_kind, stop, &cause) == 0 &&
        (options == NULL ||
         SIZED_READ(&how, options, berth_spawn_options, free_args, &cause) == 0) &&
        check(system, &known, &how, &cause) == 0) {
        pthread_mutex_lock(&system->naming);
        address = spawn(system, &known, &how, &cause);
        pthread_mutex_unlock(&system->naming);
    }
    if (address == 0)
        library_fail(err, &cause);
    return address;
}
