/* Every table that a role may use accounts for every member of its struct, so that one which is
 * added to a message cannot silently stay behind. Only one that fits in padding could. */
#include <stdlib.h>
#include <string.h>

#include "actors/service/rights.h"
#include "tests/support/test.h"

enum {
    WORD = sizeof(void *)
};

static size_t alignment_of(size_t size)
{
    size_t lowest_bit = size & -size;
    return lowest_bit < WORD ? lowest_bit : WORD;
}

/* The offset of the first byte from `start` on that is neither a field's nor padding; or SIZE_MAX.
 */
static size_t find_hole(const struct wire_field *fields, size_t start, size_t size)
{
    /* At each offset, the size of the member that begins there. */
    AUTO(mem_free) size_t *members = mem_array(size + 1, sizeof *members);
    for (const struct wire_field *field = fields; field != NULL && field->name != NULL; field++) {
        members[field->offset] = field->size;
        if (field->kind == WIRE_KIND_ARRAY)
            members[field->count_offset] = sizeof(size_t);
    }
    members[size] = size;

    for (size_t end = start, next = start; end < size; end = next += members[next]) {
        while (members[next] == 0)
            next++;
        if (next - end >= alignment_of(members[next]))
            return end;
    }
    return SIZE_MAX;
}

static void check_fields(const char *name, const struct wire_field *fields, size_t start,
                         size_t size)
{
    size_t hole = find_hole(fields, start, size);
    if (hole != SIZE_MAX)
        fail_msg("the table of %s lacks the member at offset %zu", name, hole);
    for (const struct wire_field *field = fields; field != NULL && field->name != NULL; field++) {
        for (const struct wire_field *earlier = fields; earlier < field; earlier++)
            assert_string_not_equal(earlier->name, field->name);
        if (field->kind == WIRE_KIND_STRUCT)
            check_fields(field->name, field->inner, 0, field->size);
        else if (field->inner != NULL && field->inner->kind == WIRE_KIND_STRUCT)
            check_fields(field->name, field->inner->inner, 0, field->element_size);
    }
}

static void check_wire(const struct wire_type *wire)
{
    if (wire == NULL)
        return;
    check_fields(wire->type->name, wire->fields, sizeof(struct message), wire->type->size);
    check_wire(wire->answer);

    /* The answer to each value of each enum. */
    for (const struct wire_field *field = wire->fields;
         wire->answer_to != NULL && field->name != NULL; field++) {
        for (unsigned value = 0; value < field->values; value++) {
            AUTO(mem_free) char *request = mem_zalloc(wire->type->size);
            memcpy(request + field->offset, &value, sizeof value);
            check_wire(wire->answer_to(request));
        }
    }
}

static const struct joiner {
    const char *name;
    enum role role;
} joiners[] = {{"api", ROLE_API}, {"reaper", ROLE_REAPER}, {"proxy", ROLE_PROXY}};

static void test_tables_are_whole(void **state)
{
    const struct joiner *row = *state;
    AUTO(link_role_free) struct link_role rights = {0};
    rights_of_joiner(row->role, row->name, &rights);
    for (const struct wire_type *const *wire = rights.sends; *wire != NULL; wire++)
        check_wire(*wire);
    for (const struct wire_type *const *wire = rights.receives; *wire != NULL; wire++)
        check_wire(*wire);
}

static void test_a_missing_member_is_found(void **state UNUSED)
{
    struct sample {
        bool flag;
        char *middle;
        int64_t number;
        bool last;
    };
    const struct wire_field flag = {"flag", WIRE(struct sample, flag)};
    const struct wire_field middle = {"middle", WIRE_LOCAL(struct sample, middle)};
    const struct wire_field number = {"number", WIRE(struct sample, number)};
    const struct wire_field last = {"last", WIRE(struct sample, last)};
    const size_t size = sizeof(struct sample);
    assert_int_equal(find_hole((struct wire_field[]){flag, middle, number, last, {0}}, 0, size),
                     SIZE_MAX);
    assert_int_equal(find_hole((struct wire_field[]){flag, number, last, {0}}, 0, size), 1);
    assert_int_equal(find_hole((struct wire_field[]){flag, middle, number, {0}}, 0, size),
                     last.offset);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_missing_member_is_found)};
    return cmocka_run_group_tests(tests, NULL, NULL) + run_table(joiners, test_tables_are_whole);
}
