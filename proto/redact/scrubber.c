#include "proto/redact/scrubber.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "proto/redact/redactor.h"
#include "proto/redact/spellings.h"
#include "proto/redact/unescape.h"

#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define TOKEN_CHARACTERS LETTERS DIGITS "-_"

enum {
    LONGEST_SHORT = 512,
    MATCHER_COST = 26, /* Bytes for each byte of a pattern, with the pattern. */
    PIECE = 16,
    PIECE_STEP = 4,
    LONGEST_TOKEN = 2048, /* A longer run is data, such as an image. */
};

/* Runs of Latin, Greek and Cyrillic capitals. Each takes two bytes, as its small letter does. */
static const struct capitals {
    uint16_t first, last, step, to_small;
} capitals[] = {
    {0xc0, 0xde, 1, 0x20},   {0x100, 0x136, 2, 1},    {0x139, 0x147, 2, 1},
    {0x14a, 0x176, 2, 1},    {0x179, 0x17d, 2, 1},    {0x391, 0x3ab, 1, 0x20},
    {0x400, 0x40f, 1, 0x50}, {0x410, 0x42f, 1, 0x20},
};

static bool begins_pair(char c)
{
    return (c & 0xe0) == 0xc0;
}

static bool ends_pair(char c)
{
    return (c & 0xc0) == 0x80;
}

static void fold_pair(char *pair)
{
    unsigned point = (unsigned)((pair[0] & 0x1f) << 6 | (pair[1] & 0x3f));
    for (const struct capitals *run = capitals; run < capitals + COUNT(capitals); run++) {
        if (point >= run->first && point <= run->last && (point - run->first) % run->step == 0) {
            pair[0] = (char)(0xc0 | (point + run->to_small) >> 6);
            pair[1] = (char)(0x80 | ((point + run->to_small) & 0x3f));
        }
    }
}

/* Makes equal what differs by letter case, by Base64's alphabet, or by a form's + for a space. */
static char *folded(const char *text)
{
    char *copy = mem_strdup(text);
    for (char *c = copy; *c != '\0'; c++) {
        if (*c == '-' || *c == ' ')
            *c = '+';
        else if (*c == '_')
            *c = '/';
        else if (begins_pair(c[0]) && ends_pair(c[1]))
            fold_pair(c);
        else
            *c = (char)tolower((unsigned char)*c);
    }
    return copy;
}

/* A text with some of its escapes undone. */
struct reading {
    struct buf text;
    size_t *origins; /* Where each byte, and then the end, lies in the text as it was. */
};

static struct reading reading_of(const char *text)
{
    struct reading reading = {0};
    buf_add_text(&reading.text, text);
    reading.origins = mem_array(reading.text.length + 1, sizeof *reading.origins);
    for (size_t i = 0; i <= reading.text.length; i++)
        reading.origins[i] = i;
    return reading;
}

static void reading_free(struct reading *reading)
{
    buf_free(&reading->text);
    mem_free(&reading->origins);
}

/* Undoes one layer. False if there was none. */
static bool reading_unescape(struct reading *reading)
{
    AUTO(buf_free) struct buf escaped = reading->text;
    struct buf *plain = &reading->text;
    *plain = (struct buf){0};
    for (size_t at = 0; at < escaped.length;) {
        size_t first = plain->length, origin = reading->origins[at];
        size_t used = unescape_one(escaped.data + at, plain);
        if (used == 0)
            buf_add_char(plain, escaped.data[at++]);
        at += used;
        while (first < plain->length)
            reading->origins[first++] = origin;
    }
    reading->origins[plain->length] = reading->origins[escaped.length];
    return plain->length < escaped.length;
}

/* Learning. */

static void add_pattern(struct scrubber *self, const char *text)
{
    AUTO(mem_free) char *pattern = folded(text);
    size_t length = strlen(pattern);
    bool is_short = length <= LONGEST_SHORT;
    strlist_add(is_short ? &self->short_patterns : &self->long_patterns, pattern);
    self->memory += is_short ? MATCHER_COST * length : length;
    if (is_short)
        matcher_drop(&self->matcher);
}

/* Half a character at either end of a value joins the byte beside it in a text, and is folded with
 * that. What lies between the halves is folded alike anywhere. */
static void add_without_halves(struct scrubber *self, const char *value, size_t length)
{
    size_t start = ends_pair(value[0]) ? 1 : 0;
    size_t end = begins_pair(value[length - 1]) ? length - 1 : length;
    if (end - start == length)
        return;
    AUTO(mem_free) char *between = mem_strndup(value + start, end - start);
    add_pattern(self, between);
}

static void add_spellings(struct scrubber *self, const char *bytes, size_t length)
{
    if (length < SCRUBBER_SHORTEST)
        return;
    AUTO(mem_free) char *value = mem_strndup(bytes, length);
    AUTO(strlist_free) struct strlist spellings = {0};
    strlist_add(&spellings, value);
    spellings_add_base64(&spellings, value);
    for (size_t i = 0; i < spellings.count; i++)
        add_pattern(self, spellings.items[i]);
    add_without_halves(self, value, length);
}

/* A cookie's quotes, and those of a string that is stored as JSON, are dropped by its reader. */
static void add_value(struct scrubber *self, const char *value, size_t length)
{
    add_spellings(self, value, length);
    if (length > 2 && value[0] == '"' && value[length - 1] == '"')
        add_spellings(self, value + 1, length - 2);
}

static void add_jwt_parts(struct scrubber *self, const char *value)
{
    for (const char *part = value; (part = strstr(part, JWT_START)) != NULL;) {
        size_t length = strspn(part, TOKEN_CHARACTERS);
        bool is_jwt = part[length] == '.';
        for (; is_jwt && part[length] == '.'; length = strspn(part, TOKEN_CHARACTERS)) {
            add_spellings(self, part, length);
            part += length + 1;
        }
        if (is_jwt)
            add_spellings(self, part, length);
        part += length;
    }
}

/* Only a piece that mixes letters and digits, since a value may also hold a page's own words. */
static void add_piece(struct scrubber *self, const char *bytes)
{
    AUTO(mem_free) char *piece = mem_strndup(bytes, PIECE);
    if (strpbrk(piece, DIGITS) != NULL && strpbrk(piece, LETTERS) != NULL)
        add_pattern(self, piece);
}

/* For a token that is shown without the JSON around it, or cut short, or over several lines. */
static void add_token_pieces(struct scrubber *self, const char *value)
{
    while ((value = strpbrk(value, TOKEN_CHARACTERS)) != NULL) {
        size_t length = strspn(value, TOKEN_CHARACTERS);
        if (length >= PIECE && length <= LONGEST_TOKEN) {
            for (size_t at = 0; at < length - PIECE; at += PIECE_STEP)
                add_piece(self, value + at);
            add_piece(self, value + length - PIECE);
        }
        value += length;
    }
}

int scrubber_add(struct scrubber *scrubber, const char *value, struct berth_error *err)
{
    if (strlen(value) < SCRUBBER_SHORTEST || map_get(&scrubber->values, value) != NULL)
        return 0;
    if (scrubber->memory > SCRUBBER_MEMORY_LIMIT)
        return berth_fail(err, BERTH_REASON_TOO_LARGE,
                          "the values that must be hidden take more than %d MiB to look for",
                          SCRUBBER_MEMORY_LIMIT >> 20);
    map_put(&scrubber->values, value, scrubber);

    /* A value's own escapes are undone with those of the text around it, or by the page. */
    AUTO(reading_free) struct reading reading = reading_of(value);
    int depth = 0;
    do {
        add_value(scrubber, reading.text.data, reading.text.length);
    } while (depth++ < SCRUBBER_DEPTH && reading_unescape(&reading));
    add_jwt_parts(scrubber, reading.text.data);
    add_token_pieces(scrubber, reading.text.data);
    return 0;
}

/* Hiding. `reach` has, for each byte of the text, the furthest end of a match that begins there. */

static void mark(const struct reading *reading, size_t start, size_t end, size_t *reach)
{
    size_t *furthest = &reach[reading->origins[start]];
    if (*furthest < reading->origins[end])
        *furthest = reading->origins[end];
}

static void find_all(const struct scrubber *self, const struct reading *reading, size_t *reach)
{
    AUTO(mem_free) char *text = folded(buf_text(&reading->text));
    size_t length = reading->text.length;
    uint32_t state = 0;
    for (size_t at = 0, found; at < length;) {
        at += matcher_scan(self->matcher, &state, text + at, length - at, &found);
        mark(reading, at - found, at, reach);
    }
    for (size_t i = 0; i < self->long_patterns.count; i++) {
        const char *pattern = self->long_patterns.items[i];
        size_t size = strnlen(pattern, length + 1);
        for (const char *at = text; size <= length && (at = strstr(at, pattern)) != NULL;
             at += size)
            mark(reading, (size_t)(at - text), (size_t)(at - text) + size, reach);
    }
}

char *scrubber_apply(struct scrubber *scrubber, const char *text)
{
    if (scrubber->values.entries.count == 0)
        return mem_strdup(text);
    if (scrubber->matcher == NULL)
        scrubber->matcher = matcher_new(&scrubber->short_patterns, MATCHER_EXACT);

    AUTO(reading_free) struct reading reading = reading_of(text);
    AUTO(mem_free) size_t *reach = mem_array(reading.text.length + 1, sizeof *reach);
    int depth = 0;
    do {
        find_all(scrubber, &reading, reach);
    } while (depth++ < SCRUBBER_DEPTH && reading_unescape(&reading));

    struct buf out = {0};
    bool hiding = false;
    for (size_t at = 0, end = 0; text[at] != '\0'; hiding = at++ < end) {
        end = reach[at] > end ? reach[at] : end;
        if (at >= end)
            buf_add_char(&out, text[at]);
        else if (!hiding)
            buf_add_text(&out, REDACTOR_MARK);
    }
    return buf_take(&out);
}

void scrubber_free(struct scrubber *scrubber)
{
    map_free(&scrubber->values);
    strlist_free(&scrubber->short_patterns);
    strlist_free(&scrubber->long_patterns);
    matcher_drop(&scrubber->matcher);
    scrubber->memory = 0;
}
