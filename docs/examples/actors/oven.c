/* Actors alone: an oven that bakes to order, and is started again when it catches fire.
 *
 *     cc oven.c $(pkg-config --cflags --libs berth) -o oven
 *     ./oven [DEBUG_SOCKET] */
#include <berth/berth.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct order {
    const char *dish;
    int number; /* The oven fills it in, and sends the order back. */
};
static const struct berth_type order_type = BERTH_TYPE("order", struct order, NULL);

struct oven {
    int served;
};

/* On another thread, so the oven takes further orders meanwhile. */
static void bake(void *order)
{
    (void)order;
    usleep(10 * 1000);
}

static void serve(struct berth_actor *self, void *message)
{
    struct oven *oven = berth_actor_state(self);
    struct order *order = message;
    order->number = ++oven->served;
    berth_actor_reply(self, order, order);
}

static void take_order(struct berth_actor *self, void *message)
{
    struct order *order = message;
    if (strcmp(order->dish, "fireworks") == 0) {
        berth_actor_refuse(self, order, "OnFire", "that was a bad idea");
        berth_actor_fail(self, "it caught fire");
    } else if (strcmp(order->dish, "stew") == 0) {
        berth_actor_after(self, 3600 * 1000, serve, order);
    } else {
        berth_actor_work(self, bake, serve, order);
    }
}

static const struct berth_kind oven_kind = {
    .struct_size = sizeof oven_kind,
    .name = "oven",
    .state_size = sizeof(struct oven),
    .mailbox_limit = 16,
    .receive = take_order,
};

static void ask_for(struct berth_system *system, berth_address oven, const char *dish,
                    uint32_t patience_ms)
{
    struct order *order = berth_message_new(&order_type);
    order->dish = dish;

    void *served = NULL;
    struct berth_error *err = NULL;
    if (berth_system_call(system, oven, order, patience_ms, &served, &err) == 0)
        printf("%s: number %d\n", dish, ((struct order *)served)->number);
    else
        printf("%s: %s: %s\n", dish, berth_error_reason(err), berth_error_message(err));
    berth_message_free(served);
    berth_error_free(err);
}

int main(int argc, char **argv)
{
    const struct berth_system_options options = {
        .struct_size = sizeof options,
        .debug_socket = argc > 1 ? argv[1] : NULL,
    };
    struct berth_error *err = NULL;
    struct berth_system *system = berth_system_open(&options, &err);
    if (system == NULL) {
        fprintf(stderr, "oven: %s\n", berth_error_message(err));
        berth_error_free(err);
        return 1;
    }

    const struct berth_spawn_options how = {
        .struct_size = sizeof how,
        .name = "left",
        .flags = BERTH_SUPERVISED,
    };
    berth_address oven = berth_system_spawn(system, &oven_kind, &how, NULL);
    ask_for(system, oven, "bread", 60 * 1000);
    ask_for(system, oven, "pie", 60 * 1000);
    ask_for(system, oven, "fireworks", 60 * 1000);
    ask_for(system, oven, "cake", 60 * 1000);
    ask_for(system, oven, "stew", 50);

    puts("press Enter to close");
    fflush(stdout);
    getchar();
    return berth_system_close(system, NULL);
}
